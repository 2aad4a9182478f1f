package conformance

import (
	"testing"

	"redeliver/test/rig"
)

func TestABacklogThatFailsAfterTheFirstRunIsNotStale(t *testing.T) {
	onArtemis(t, func(s env) {
		s = s.on(firstRun + s.Protocol + ".orders")
		intake := "RETRY.first." + s.Protocol
		consumer := s.failing(1)
		s.Send(s, s.Queue, rig.Text("settled by hand"))
		s.Broker.AwaitCount(s, intake, 1)
		consumer.Stop()
		s.Send(s, s.Queue, rig.Text("backlog"))

		sidecar := s.startShared(intake, s.Queue)
		if got := s.deadOf(s.Queue).wantDead("stale"); got.Text != "settled by hand" {
			s.Errorf("%q is stale", got.Text)
		}
		// The backlog fails while no sidecar runs, so the next one finds it in the intake.
		sidecar.Stop()
		consumer.Start()
		s.Broker.AwaitCount(s, intake, 1)
		s.startShared(intake, s.Queue)
		if got := consumer.AwaitProcessed(1)[0]; got.Message.Text != "backlog" || got.Attempt != 1 {
			s.Errorf("processed %+v", got.Message)
		}
	})
}
