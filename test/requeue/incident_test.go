package requeue

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"redeliver/test/rig"
)

// The incident has its true size over OpenWire and STOMP. Over AMQP, which syncs the disk for each message, it has an eighth.
func (s env) threads() int { return s.messages() * 256 / 5000 }
func (s env) messages() int {
	return map[string]int{"openwire": 5000, "stomp": 5000, "amqp": 625}[s.Protocol]
}

// incident leaves every thread of a Camel route asleep in a back-off, with the downstream back again.
func (s env) incident(options rig.ConsumerOptions) *rig.Consumer {
	options.Queue, options.Kind, options.Threads, options.Prefetch = s.Queue, rig.CamelRollback, s.threads(), 1
	options.Down, options.Lean = true, true
	consumer := s.Judge.Consume(s, options)
	s.fill(s.Queue, 0, s.messages(), rig.Text(""))
	consumer.Await(s.threads())
	rig.Eventually(s, "the consumers to hold all they can", func() bool { return s.Broker.Stats(s, s.Queue).InFlight >= s.threads() })
	consumer.SetDown(false)
	return consumer
}

func (s env) wantAllProcessed(consumer *rig.Consumer) {
	s.Helper()
	s.Broker.AwaitCount(s, s.Queue, 0)
	s.wantNumbers(slices.Sorted(slices.Values(s.numbers(consumer.AwaitProcessed(s.messages())))), span(0, s.messages()))
	s.wantCount(s.Hold(), 0)
	s.wantCount(s.Intake(), 0)
}

func TestIncidentWithTheClientsBackoff(t *testing.T) {
	onClassic(t, func(s env) {
		consumer := s.incident(rig.ConsumerOptions{ClientBackoff: time.Hour})
		got := s.requeue(0, "--release-held", s.management())
		if holders := got.Plan.Holders; len(holders) != 1 || holders[0].Consumers != s.threads() || holders[0].Held < s.threads() {
			s.Errorf("the plan names %+v", holders)
		}
		want(s, "moved", got.Result.Moved, s.messages())
		s.wantAllProcessed(consumer)
	})
}

func TestIncidentWithThreadsThatSleepOn(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		protocol string
		options  rig.ConsumerOptions
		remedy   string
	}{
		"camel-stomp":          {"stomp", rig.ConsumerOptions{CamelBackoff: time.Hour}, "Restart them"},
		"camel-failover-amqp":  {"amqp", rig.ConsumerOptions{CamelBackoff: time.Hour, Failover: true}, "run this again"},
		"client-failover-amqp": {"amqp", rig.ConsumerOptions{ClientBackoff: time.Hour, Failover: true}, "run this again"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newEnv(t, c.protocol, rig.SharedBroker(t, rig.Classic6))
			consumer := s.incident(c.options)
			result := s.requeue(1, "--release-held", s.management()).Result
			want(s, "moved", result.Moved, s.messages())
			s.wantText(result.Problems[0], "need a restart", c.remedy)
			processed, _ := consumer.Counts()
			want(s, "what the sleeping threads processed", processed, 0)
			if consumer.Stop(); c.options.Failover {
				s.requeue(0)
			}
			consumer.Start()
			s.wantAllProcessed(consumer)
		})
	}
}

// assigned counts the messages that Classic has given to the queue's consumers. Its in-flight count can be
// lower: a rollback narrows a consumer's window, and a message assigned at that moment stays pending.
func (s env) assigned() (count int) {
	s.Helper()
	const consumers = "/read/org.apache.activemq:endpoint=Consumer,destinationName=%s,*/DispatchedQueueSize,PendingQueueSize"
	request, err := http.NewRequestWithContext(s.Context(), http.MethodGet, s.Broker.JolokiaURL+fmt.Sprintf(consumers, s.Queue), nil)
	s.Must(err)
	request.SetBasicAuth(rig.AdminUser, rig.AdminPassword)
	request.Header.Set("Origin", "http://localhost")
	response, err := http.DefaultClient.Do(request)
	s.Must(err)
	defer response.Body.Close()
	var answer struct {
		Value map[string]struct{ DispatchedQueueSize, PendingQueueSize int }
	}
	s.Must(json.NewDecoder(response.Body).Decode(&answer))
	for _, consumer := range answer.Value {
		count += consumer.DispatchedQueueSize + consumer.PendingQueueSize
	}
	return count
}

func TestIncidentWithoutManagement(t *testing.T) {
	onClassic(t, func(s env) {
		consumer := s.incident(rig.ConsumerOptions{ClientBackoff: time.Hour})
		result := s.requeue(1).Result
		held := s.assigned()
		want(s, "held", *result.Held, held)
		want(s, "moved", result.Moved, s.messages()-held)
		s.wantText(result.Problems[0], "still held", "Stop them")

		consumer.Stop()
		want(s, "moved once they are stopped", s.requeue(0).Result.Moved, s.messages())
		consumer.Start()
		s.wantAllProcessed(consumer)
	})
}

func TestIncidentOnAStockBroker(t *testing.T) {
	t.Parallel()
	rig.RequireServers(t)
	s := newEnv(t, "openwire", rig.StartBroker(t, rig.Classic6, rig.StockClassic(), rig.WithJolokia()))
	consumer := s.incident(rig.ConsumerOptions{ClientBackoff: time.Hour})
	result := s.requeue(1).Result
	want(s, "moved or held", result.Moved+*result.Held, s.messages())
	want(s, "moved with the held ones", s.requeue(0, "--release-held", s.management()).Result.Moved, s.messages())
	s.wantAllProcessed(consumer)
}

func TestReleasedMessagesKeepTheirPlace(t *testing.T) {
	onClassic(t, func(s env) {
		// Each of these connections is dealt every fourth message, and hands back its own.
		sleepers := s.Judge.Consume(s, rig.ConsumerOptions{Queue: s.Queue, Threads: 4, Prefetch: 150, Down: true, ClientBackoff: time.Hour, Lean: true})
		s.fill(s.Queue, 0, 800, rig.Text(""))
		sleepers.Await(4)
		result := s.requeue(0, "--release-held", s.management(), "--to", "sandbox."+s.Queue).Result
		want(s, "the connections closed", len(result.Closed), 4)
		s.wantNumbers(s.take("sandbox."+s.Queue), span(0, 800))
	})
}

func TestHeldMessagesOnArtemis(t *testing.T) {
	onArtemis(t, func(s env) {
		s.Queue = "unwired." + s.Queue
		s.fill(s.Queue, 0, 50, rig.Text(""))
		sleepers := s.Judge.Consume(s, rig.ConsumerOptions{Queue: s.Queue, Kind: rig.CamelRollback, Threads: 3, Prefetch: 1, Down: true, CamelBackoff: time.Hour, Lean: true})
		sleepers.Await(3)
		result := s.RunCLI(1, "requeue", s.Queue, "--yes", "--accept-stomp-limits", "--broker", s.BrokerURL())
		s.wantText(result.Stdout, "47 messages", "is unknown")
		want(s, "held", *s.requeue(1).Result.Held, 3)

		want(s, "moved after a release", s.requeue(0, "--release-held", "--to", "sandbox."+s.Queue).Result.Moved, 50)
		s.wantNumbers(s.take("sandbox."+s.Queue), span(0, 50))
	})
}
