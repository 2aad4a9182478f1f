package inspect

import (
	"fmt"
	"strings"
	"testing"

	"redeliver/broker/check"
	"redeliver/test/rig"
)

// installation is one Redis and one queue, which a test points at different brokers.
type installation struct {
	*testing.T
	redis *rig.Redis
	queue string
}

func newInstallation(t *testing.T) installation {
	rig.RequireServers(t)
	t.Parallel()
	return installation{t, rig.StartRedis(t), rig.NewQueue()}
}

func (i installation) config(brokerURL string) string {
	return rig.Config(brokerURL, i.redis.URL(), fmt.Sprintf("queues: {%s: {delays: [1h]}}\n", i.queue))
}

func (i installation) start(brokerURL string) *rig.Sidecar {
	return rig.StartSidecar(i, i.config(brokerURL))
}

func (i installation) run(brokerURL string, args ...string) rig.Result {
	return rig.RunCLI(i, append(args, "-c", rig.WriteConfig(i, i.config(brokerURL)))...)
}

func (i installation) wantRefused(brokerURL string, texts ...string) {
	i.Helper()
	sidecar := rig.LaunchSidecar(i, i.config(brokerURL))
	rig.Eventually(i, "the sidecar to start or end", func() bool { return !sidecar.Running() || sidecar.Ready() })
	if sidecar.Running() {
		i.Fatalf("the sidecar of %s was not refused", brokerURL)
	}
	expect(i.T, rig.Result{Exit: sidecar.Wait(), Stderr: sidecar.Output()}, 2, texts...)
}

// storeRetry has a running sidecar store one retry, which waits for an hour.
func (i installation) storeRetry(b *rig.Broker) {
	i.Helper()
	b.Judge().Send(i, "RETRY."+i.queue, rig.Text("order"))
	b.AwaitCount(i, "RETRY."+i.queue, 0)
}

func (i installation) markerQueue() string {
	return fmt.Sprint("HOLD.redeliver-marker.", i.redis.Do("HGET", "{shop}:broker", "token"))
}

func TestANameIsRefusedOnASecondBrokerUntilItIsMoved(t *testing.T) {
	i := newInstallation(t)
	first, second := rig.SharedBroker(t, rig.Classic6), rig.SharedBroker(t, rig.Classic5)
	sidecar := i.start(first.AMQPURL)
	i.wantRefused(second.STOMPURL, "whose sidecars are running", "a name of its own")
	expect(t, i.run(second.AMQPURL, "bind", "--yes"), 2, "stop those sidecars")

	i.storeRetry(first)
	sidecar.Kill()
	i.wantRefused(second.AMQPURL, "waiting retries (1)", "redeliver bind")
	expect(t, i.run(second.AMQPURL, "bind", "--dry-run"), 0, "In place of", "1 message")
	expect(t, i.run(second.AMQPURL, "drain", "--all", "--yes"), 2, "belongs to another broker")
	if count := second.Count(t, i.queue); count != 0 {
		t.Fatalf("%d retries went to the wrong broker", count)
	}

	expect(t, i.run(second.AMQPURL, "bind", "--yes"), 0, "is bound to this broker")
	i.wantRefused(first.AMQPURL, "belongs to another broker")
	expect(t, i.run(second.AMQPURL, "drain", "--all", "--yes"), 0)
	second.AwaitCount(t, i.queue, 1)
}

func TestDoctorAndRequeueKnowAnotherBrokersSchedule(t *testing.T) {
	i := newInstallation(t)
	first, second := rig.SharedBroker(t, rig.Classic6), rig.SharedBroker(t, rig.Artemis)
	i.start(first.AMQPURL)
	i.storeRetry(first)
	own := setUp{url: first.AMQPURL, redis: i.redis, queues: "{" + i.queue + ": {}}"}
	diagnose(t, own, 0).has("broker", "name", check.OK)
	own.url = second.AMQPURL
	diagnose(t, own, 1).has("broker", "name", check.Failed, "belongs to another broker", "redeliver bind")

	second.Judge().Send(t, i.queue, rig.Text("backlog"))
	expect(t, i.run(second.AMQPURL, "requeue", i.queue, "--yes"), 1, "were not made due", "belongs to another broker")
	if count := first.Count(t, i.queue); count != 0 {
		t.Errorf("%d retries of the other broker were made due", count)
	}
}

func TestAScheduleKnowsItsBrokerByAnyAddressAndProtocol(t *testing.T) {
	for _, kind := range []rig.Kind{rig.Classic6, rig.Artemis} {
		t.Run(string(kind), func(t *testing.T) {
			i := newInstallation(t)
			b := rig.SharedBroker(t, kind)
			var together []*rig.Sidecar
			for _, url := range []string{b.AMQPURL, b.STOMPURL, b.AMQPURL} {
				together = append(together, rig.LaunchSidecar(t, i.config(url)))
			}
			for _, sidecar := range together {
				rig.Eventually(t, "sidecars that start at once to be ready", sidecar.Ready)
			}
			i.storeRetry(b)
			for _, sidecar := range together {
				sidecar.Kill()
			}
			i.start(rig.StartLink(t, b.STOMPURL).URL).Stop()
			i.start(b.AMQPURL).Stop()

			// A schedule that has retries and no binding is taken as it is.
			i.redis.Do("DEL", "{shop}:broker")
			i.start(b.STOMPURL)
			b.AwaitCount(t, i.markerQueue(), 1)
			if status := i.run(b.AMQPURL, "status"); status.Exit != 0 || strings.Contains(status.Stdout, "HOLD") {
				t.Errorf("status: %s", status)
			}
		})
	}
}

func TestARunningSidecarReplacesAPurgedMarker(t *testing.T) {
	i := newInstallation(t)
	b := rig.SharedBroker(t, rig.Classic6)
	purge := func() {
		rig.Eventually(t, "the markers to be purged", func() bool {
			b.Judge().ReceiveWithin(t, i.markerQueue(), 1, rig.Patience/1000)
			return b.Count(t, i.markerQueue()) == 0
		})
	}
	first := i.start(b.AMQPURL)
	i.storeRetry(b)
	purge()
	i.start(b.STOMPURL).Kill()
	purge()
	first.Stop()
	i.start(b.AMQPURL)
}

func TestAnEmptyScheduleAndAFailoverListPass(t *testing.T) {
	i := newInstallation(t)
	first, second := rig.SharedBroker(t, rig.Classic6), rig.SharedBroker(t, rig.Classic5)
	i.start(second.AMQPURL).Stop()
	sidecar := i.start(first.AMQPURL + "," + second.AMQPURL)
	i.storeRetry(first)
	sidecar.Stop()
	i.start(second.AMQPURL + "," + first.AMQPURL)
}

func TestASidecarThatLostItsScheduleWhileCutOffStops(t *testing.T) {
	i := newInstallation(t)
	first, second := rig.SharedBroker(t, rig.Classic6), rig.SharedBroker(t, rig.Classic5)
	link := rig.StartLink(t, i.redis.URL())
	cutOff := rig.StartSidecar(t, strings.Replace(i.config(first.AMQPURL), i.redis.URL(), link.URL, 1))
	link.Cut()
	i.start(second.AMQPURL)
	link.Mend()
	cutOff.WaitForLog("belongs to another broker")
	rig.Eventually(t, "the sidecar to stop working", func() bool { return !cutOff.Ready() })
}

func TestANetworkAndASharedStoreAreOneBroker(t *testing.T) {
	i := newInstallation(t)
	sharedStore := rig.ReplaceXML("${activemq.data:data}/kahadb", t.TempDir())
	primary := rig.StartBroker(t, rig.Classic6, sharedStore)
	network := fmt.Sprintf(`<networkConnectors><networkConnector uri="static:(%s)" duplex="true"/></networkConnectors>`,
		primary.JMSURL)
	neighbour := rig.StartBroker(t, rig.Classic6, rig.ReplaceXML(`brokerName="localhost"`, `brokerName="neighbour"`),
		rig.ReplaceXML("<persistenceAdapter>", network+"<persistenceAdapter>"))

	sidecar := i.start(primary.AMQPURL)
	i.storeRetry(primary)
	sidecar.Stop()
	i.start(neighbour.STOMPURL).Stop()
	i.start(primary.AMQPURL).Stop()

	neighbour.Kill()
	primary.Kill()
	i.start(rig.StartBroker(t, rig.Classic6, sharedStore).AMQPURL)
}

func TestTwoNamesOnOneIntakeAreCalledOut(t *testing.T) {
	for kind, protocol := range map[rig.Kind]string{rig.Classic6: "amqp", rig.Artemis: "stomp"} {
		t.Run(string(kind), func(t *testing.T) {
			i := newInstallation(t)
			url := rig.SharedBroker(t, kind).URL(protocol)
			sidecar := i.start(url)
			expect(t, i.run(url, "pause", i.queue), 0)

			rig.StartSidecar(t, strings.Replace(i.config(url), "name: shop", "name: other", 1))
			sidecar.WaitForLog("also read RETRY." + i.queue)
			rig.Eventually(t, "the report to reach Redis", func() bool { return i.run(url, "pause", i.queue).Exit != 0 })
			for _, command := range [][]string{{"pause", i.queue}, {"status"}, {"doctor"}} {
				expect(t, i.run(url, command...), 1, `named "other"`, "only a share")
			}
		})
	}
}
