package conformance

import (
	"testing"

	"redeliver/test/rig"
)

func TestDeadLettersNeverExpireUnderTheTimeStampingPlugin(t *testing.T) {
	rig.RequireServers(t)
	t.Parallel()
	b := rig.StartBroker(t, rig.Classic6,
		rig.WithPlugin(`<timeStampingBrokerPlugin zeroExpirationOverride="7200000" ttlCeiling="3600000"/>`))
	for _, protocol := range rig.Protocols {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			queue := rig.NewQueue()
			s := site{T: t, Judge: b.Judge(), broker: b, protocol: protocol, queue: queue, name: queue, login: admin}
			sidecar := s.start(quickly)
			consumer := s.failing(rig.Always)
			s.Send(s, s.queue, order())
			b.AwaitCount(s, s.dead(), 1)
			consumer.Stop()
			if letter := s.Browse(s, s.dead())[0]; letter.Expiration != 0 {
				s.Errorf("the dead letter expires at %d", letter.Expiration)
			}

			s.Send(s, s.intake(), order())
			if retry := s.Receive(s, s.queue, 1)[0]; retry.Timestamp == 0 || retry.Expiration == 0 {
				s.Errorf("the plugin did not stamp a retry: %+v", retry)
			}

			result := rig.RunCLI(s, "requeue", s.queue, "--from", "dead", "--yes", "-c", sidecar.ConfigPath)
			if result.Exit != 0 || b.Count(s, s.dead()) != 0 || b.Count(s, s.queue) != 1 {
				s.Errorf("a dead letter with no timestamp was not requeued: %v", result)
			}
			// The backlog passes through the hold queue, where an expiry would stay with it.
			result = rig.RunCLI(s, "requeue", s.queue, "--yes", "-c", sidecar.ConfigPath)
			if result.Exit != 0 || b.Stats(s, "HOLD."+s.queue).Enqueued != 1 {
				s.Errorf("the backlog was not held: %v", result)
			}
			if held := s.Receive(s, s.queue, 1)[0]; held.Expiration != 0 {
				s.Errorf("a message was given an expiry on its way through the hold queue: %+v", held)
			}
		})
	}
}
