package inspect

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"redeliver/broker"
	"redeliver/broker/amqp"
	"redeliver/broker/drivers"
	"redeliver/broker/jolokia"
	"redeliver/redelivery/report"
	"redeliver/redelivery/status"
	"redeliver/test/rig"
)

func statusOf(t *testing.T, s setUp, queue string) status.QueueStatus {
	t.Helper()
	return decode[status.Report](t, s.run(t, "status", "--json", queue).Stdout).Queues[0]
}

func shown(figure *int) string {
	if figure == nil {
		return "unknown"
	}
	return fmt.Sprint(*figure)
}

func TestStatusAndPause(t *testing.T) {
	onEach(t, func(t *testing.T, b *rig.Broker, protocol string) {
		queue := rig.NewQueue()
		s := setUp{url: b.URL(protocol), management: rig.AsAdmin(b.JolokiaURL), redis: rig.StartRedis(t), queues: "{" + queue + ": {delays: [10ms]}}"}
		consumer := b.Judge().Consume(t, rig.ConsumerOptions{Queue: queue, FailFirst: 1})
		b.Judge().SendNumbered(t, queue, rig.Numbered{Count: 3})
		b.Judge().SendNumbered(t, "DEAD."+queue, rig.Numbered{Count: 2})
		b.AwaitCount(t, "RETRY."+queue, 3)
		expect(t, s.run(t, "status"), 1, "3 failures wait in RETRY."+queue+", and no sidecar reads it")

		expect(t, s.run(t, "pause", "odrers"), 2, "no policy covers")
		expect(t, s.run(t, "pause", queue), 0, "is paused")
		rig.StartSidecar(t, s.yaml())
		b.AwaitCount(t, "RETRY."+queue, 0)
		q := statusOf(t, s, queue)
		if got := fmt.Sprintln(shown(q.Waiting), shown(q.Dead), shown(q.Depth), shown(q.InFlight), shown(q.Consumers), *q.Paused, *q.Stalled); got != "3 2 0 0 1 true false\n" || q.NextDue.IsZero() {
			t.Errorf("with management: %s, next due %v", got, q.NextDue)
		}

		blind := s
		blind.management = ""
		want := "3 2 0 unknown\n"
		if b.Kind == rig.Artemis {
			want = map[string]string{"amqp": "3 2 unknown unknown\n", "stomp": "3 unknown unknown unknown\n"}[protocol]
		}
		if q := statusOf(t, blind, queue); fmt.Sprintln(shown(q.Waiting), shown(q.Dead), shown(q.Depth), shown(q.InFlight)) != want || q.Stalled != nil {
			t.Errorf("without management: %+v, want %s", q, want)
		}

		retired := s
		retired.queues = "{other: {}}"
		expect(t, retired.run(t, "status"), 1, "3 retries wait in Redis, but no policy", "redeliver drain "+queue)

		expect(t, s.run(t, "resume", queue), 0, "is resumed")
		consumer.AwaitProcessed(3)
	})
}

func TestAStalledQueueAndItsHoldersAreNamed(t *testing.T) {
	t.Parallel()
	for _, kind := range rig.Kinds {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			b, queue := rig.SharedBroker(t, kind), rig.NewQueue()+` "a=b' é`
			b.Judge().Consume(t, rig.ConsumerOptions{Queue: queue, Kind: rig.CamelRollback, Threads: 2, Prefetch: 1, Down: true, CamelBackoff: time.Hour})
			b.Judge().SendNumbered(t, queue, rig.Numbered{Count: 10})
			rig.Eventually(t, "both consumers to hold a message", func() bool { return b.Stats(t, queue).InFlight >= 2 })
			expect(t, rig.RunCLI(t, "status", queue, "--stall-after", "300ms", "--broker", b.AMQPURL, "--management", rig.AsAdmin(b.JolokiaURL)),
				1, "stalled: ", "redeliver requeue --release-held "+report.ShellWord(queue))

			jmx := management(t, b)
			holders, err := jmx.Connections(t.Context(), queue)
			if err != nil || len(holders) != 1 || holders[0].Consumers != 2 || holders[0].Held < 2 || !strings.Contains(holders[0].RemoteAddress, "127.0.0.1") {
				t.Fatalf("got %+v, %v", holders, err)
			}
			if err := jmx.Disconnect(t.Context(), holders[0]); err != nil {
				t.Fatal(err)
			}
			rig.Eventually(t, "the connection to go", func() bool {
				now, err := jmx.Connections(t.Context(), queue)
				return err == nil && !slices.ContainsFunc(now, func(c broker.Connection) bool { return c.RemoteAddress == holders[0].RemoteAddress })
			})
		})
	}
}

func TestAServerThatIsAwayIsUnknownNotZero(t *testing.T) {
	rig.RequireServers(t)
	t.Parallel()
	closed := rig.Loopback(rig.FreePort(t))
	s := setUp{url: "amqp://" + closed, management: "http://" + closed, redis: rig.StartRedis(t), queues: "{orders: {}}"}
	s.redis.Kill()
	result := s.run(t, "status")
	if expect(t, result, 1, "cannot read Redis", "cannot read management", "cannot read the broker"); strings.Count(result.Stdout, "unknown") != 9 {
		t.Errorf("not every figure is unknown: %s", result)
	}
}

func TestWhatCannotBeCarriedIsShownThenMovedWhole(t *testing.T) {
	onEach(t, func(t *testing.T, b *rig.Broker, protocol string) {
		queue := rig.NewQueue()
		awkward := rig.Message{Body: rig.ObjectBody, Object: rig.Long(7)}
		if protocol != "stomp" {
			awkward = rig.Text("too many properties")
			for i := range 1000 {
				awkward = awkward.With(fmt.Sprint("p", i), rig.Int(1))
			}
		}
		s := setUp{url: b.URL(protocol), redis: rig.StartRedis(t), queues: "{" + queue + ": {delays: [10ms]}}"}
		consumer := b.Judge().Consume(t, rig.ConsumerOptions{Queue: queue, FailFirst: 1, Lean: true})
		sent := b.Judge().Send(t, queue, slices.Repeat([]rig.Message{awkward}, 30)...)
		sidecar := rig.StartSidecar(t, s.yaml())
		rig.Eventually(t, "status to count them", func() bool { return shown(statusOf(t, s, queue).Left) == "30" })
		expect(t, s.run(t, "status"), 1, "30 failures are left intact in RETRY."+queue, "set broker.management")
		sidecar.Stop()

		s.management = rig.AsAdmin(b.JolokiaURL)
		rig.StartSidecar(t, s.yaml())
		b.AwaitCount(t, "DEAD."+queue, 30)
		b.Judge().Send(t, queue, rig.Text("ordinary"))
		consumer.AwaitProcessed(1)
		b.AwaitCount(t, "RETRY."+queue, 0)
		rig.Eventually(t, "status to be clear", func() bool { return s.run(t, "status", queue).Exit == 0 })
		for _, got := range b.Judge().Receive(t, "DEAD."+queue, 30) {
			var brokers []string
			for name := range got.Properties {
				if _, own := awkward.Properties[name]; !own {
					brokers = append(brokers, name)
				}
			}
			if diff := rig.Diff(sent[0], got, brokers...); len(diff) > 0 {
				t.Fatalf("moving changed it: %v", diff)
			}
		}
	})
}

func TestWhatClassicFailsToShowIsCalledOut(t *testing.T) {
	t.Parallel()
	b, queue := rig.SharedBroker(t, rig.Classic6), rig.NewQueue()
	s := setUp{url: b.AMQPURL, management: rig.AsAdmin(b.JolokiaURL), redis: rig.StartRedis(t), queues: "{" + queue + ": {delays: [10ms]}}"}
	b.Judge().Send(t, "RETRY."+queue, rig.Message{Body: rig.StreamBody, Stream: []rig.Value{rig.Bytes([]byte{1})}}, rig.Text("ordinary"))
	rig.StartSidecar(t, s.yaml())
	b.Judge().Receive(t, queue, 1)
	b.AwaitCount(t, "RETRY."+queue, 1)
	expect(t, s.run(t, "status", "--stall-after", "500ms"), 1, "unseen", "1 message has lain in RETRY."+queue)
}

func TestManagementFailsOverToTheNextURL(t *testing.T) {
	t.Parallel()
	b := rig.SharedBroker(t, rig.Artemis)
	urls := []string{"http://" + rig.Loopback(rig.FreePort(t)), b.JolokiaURL}
	findAdmin := drivers.Management(jolokia.Options{URLs: urls, Username: rig.AdminUser, Password: rig.AdminPassword})
	queue, err := broker.NewClient(broker.Options{FindAdmin: findAdmin}).Admin(t.Context()).Queue(t.Context(), "orders")
	if err != nil || queue.Address != "orders" {
		t.Errorf("got %+v, %v", queue, err)
	}
}

func TestAnAMQPProducersMessageIsMovedByTheIDThatSTOMPShows(t *testing.T) {
	t.Parallel()
	for _, kind := range []rig.Kind{rig.Classic6, rig.Artemis} {
		b, queue := rig.SharedBroker(t, kind), rig.NewQueue()
		_, address, _ := strings.Cut(b.AMQPURL, "://")
		producer := broker.NewClient(broker.Options{Driver: amqp.NewDriver(), Endpoints: []broker.Endpoint{{Address: address}}})
		defer producer.Close()
		emptyText := &broker.Message{Body: broker.Body{Kind: broker.TextBody}}
		if err := producer.Send(t.Context(), "RETRY."+queue, []*broker.Message{emptyText})[0]; err != nil {
			t.Fatal(err)
		}
		sidecar := rig.StartSidecar(t, setUp{url: b.STOMPURL, management: rig.AsAdmin(b.JolokiaURL), redis: rig.StartRedis(t), queues: "{" + queue + ": {}}"}.yaml())
		sidecar.WaitForLog("moved by the broker")
		b.AwaitCount(t, "DEAD."+queue, 1)
	}
}
