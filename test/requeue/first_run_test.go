package requeue

import (
	"slices"
	"testing"

	"redeliver/test/rig"
)

// onSharedIntake has a broker for each product, as a shared intake is taken over whole.
func onSharedIntake(t *testing.T, test func(s env, config string, fail func())) {
	t.Parallel()
	for kind, protocols := range map[rig.Kind][]string{rig.Classic6: {"stomp", "openwire"}, rig.Artemis: rig.Protocols(rig.Artemis)} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			rig.RequireServers(t)
			intake, option := "ActiveMQ.DLQ", rig.StockDeadLettering()
			if kind == rig.Artemis {
				intake, option = "DLQ", rig.ReplaceXML("</address-settings>", `<address-setting match="unwired.#">
					<max-delivery-attempts>1</max-delivery-attempts></address-setting></address-settings>`)
			}
			broker := rig.StartBroker(t, kind, option)
			for _, protocol := range protocols {
				t.Run(protocol, func(t *testing.T) {
					s := newEnv(t, protocol, broker)
					s.Queue = "unwired." + s.Queue
					config := s.config(rig.StartRedis(s), s.Queue, "delays: [20ms]") + "shared_intake: " + intake + "\n"
					test(s, config, func() { s.failAllInto(intake) })
				})
			}
		})
	}
}

// failAllInto has every message of the env's queue fail once.
func (s env) failAllInto(intake string) {
	total := s.Broker.Stats(s, intake).Enqueued + s.Broker.Count(s, s.Queue)
	consumer := s.Judge.Consume(s, rig.ConsumerOptions{Queue: s.Queue, Down: true, Lean: true})
	defer consumer.Stop()
	rig.Eventually(s, "the failures", func() bool { return s.Broker.Stats(s, intake).Enqueued == total })
}

func TestOnlyWhatLayInASharedIntakeIsStale(t *testing.T) {
	onSharedIntake(t, func(s env, config string, fail func()) {
		// Together they are more than Classic shows a browser.
		const old, live = 250, 300
		s.fill(s.Queue, 0, old, rig.Text(""))
		fail()
		s.fill(s.Queue, old, live, rig.Text(""))
		// The first run, which leaves the old failures where they are.
		s.drain(0, config, "unwired.other")
		fail()

		result := s.drain(0, config, "--all").Result
		want(s, "returned", result.Returned, live)
		want(s, "dead-lettered", result.DeadLettered, old)
		for _, letter := range s.Judge.Receive(s, s.Dead(), old) {
			want(s, "the reason", letter.Property("DeadLetterReason"), "stale")
		}
		s.wantNumbers(slices.Sorted(slices.Values(s.take(s.Queue))), span(old, live))
	})
}
