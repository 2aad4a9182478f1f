package requeue

import (
	"testing"

	"redeliver/test/rig"
)

// onSharedIntake has a broker for each product, as a shared intake is taken over whole.
func onSharedIntake(t *testing.T, test func(s site, config string, fail func())) {
	t.Parallel()
	for kind, protocols := range map[rig.Kind][]string{rig.Classic6: {"stomp"}, rig.Artemis: rig.Protocols} {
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
					s := newSite(t, protocol, broker)
					s.queue = "unwired." + s.queue
					config := s.config(rig.StartRedis(s), s.queue, "delays: [20ms]") + "shared_intake: " + intake + "\n"
					test(s, config, func() { s.failAllInto(intake) })
				})
			}
		})
	}
}

// failAllInto has every message of the site's queue fail once.
func (s site) failAllInto(intake string) {
	total := s.broker.Stats(s, intake).Enqueued + s.broker.Count(s, s.queue)
	consumer := s.judge.Consume(s, rig.ConsumerOptions{Queue: s.queue, Down: true, Lean: true})
	defer consumer.Stop()
	rig.Eventually(s, "the failures", func() bool { return s.broker.Stats(s, intake).Enqueued == total })
}

func TestOnlyWhatLayInASharedIntakeIsStale(t *testing.T) {
	onSharedIntake(t, func(s site, config string, fail func()) {
		s.fill(s.queue, 0, 3, rig.Text(""))
		fail()
		s.fill(s.queue, 3, 5, rig.Text(""))
		// The first run, which leaves the old failures where they are.
		s.drain(0, config, "unwired.other")
		fail()

		result := s.drain(0, config, "--all").Result
		want(s, "returned", result.Returned, 5)
		want(s, "dead-lettered", result.DeadLettered, 3)
		for _, letter := range s.judge.Receive(s, s.dead(), 3) {
			want(s, "the reason", letter.Property("DeadLetterReason"), "stale")
		}
		s.wantNumbers(s.take(s.queue), span(3, 5))
	})
}
