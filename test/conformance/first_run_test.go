package conformance

import (
	"testing"

	"redeliver/test/rig"
)

func TestABacklogThatFailsAfterTheFirstRunIsNotStale(t *testing.T) {
	onArtemis(t, func(s site) {
		s = s.on(firstRun + s.protocol + ".orders")
		intake := "RETRY.first." + s.protocol
		consumer := s.failing(1)
		s.Send(s, s.queue, rig.Text("settled by hand"))
		s.broker.AwaitCount(s, intake, 1)
		consumer.Stop()
		s.Send(s, s.queue, rig.Text("backlog"))

		sidecar := s.startShared(intake, s.queue)
		if got := s.deadOf(s.queue).wantDead("stale"); got.Text != "settled by hand" {
			s.Errorf("%q is stale", got.Text)
		}
		// The backlog fails while no sidecar runs, so the next one finds it in the intake.
		sidecar.Stop()
		consumer.Start()
		s.broker.AwaitCount(s, intake, 1)
		s.startShared(intake, s.queue)
		if got := consumer.AwaitProcessed(1)[0]; got.Message.Text != "backlog" || got.Attempt != 1 {
			s.Errorf("processed %+v", got.Message)
		}
	})
}
