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
	rig.EachProtocol(t, rig.Classic6, func(t *testing.T, protocol string) {
		s := newEnv(t, protocol, b)
		sidecar := s.start(quickly)
		consumer := s.failing(rig.Always)
		s.Send(s, s.Queue, order())
		b.AwaitCount(s, s.Dead(), 1)
		consumer.Stop()
		if letter := s.Browse(s, s.Dead())[0]; letter.Expiration != 0 {
			s.Errorf("the dead letter expires at %d", letter.Expiration)
		}

		s.Send(s, s.Intake(), order())
		if retry := s.Receive(s, s.Queue, 1)[0]; retry.Timestamp == 0 || retry.Expiration == 0 {
			s.Errorf("the plugin did not stamp a retry: %+v", retry)
		}

		result := rig.RunCLI(s, "requeue", s.Queue, "--from", "dead", "--yes", "-c", sidecar.ConfigPath)
		if result.Exit != 0 || b.Count(s, s.Dead()) != 0 || b.Count(s, s.Queue) != 1 {
			s.Errorf("a dead letter with no timestamp was not requeued: %v", result)
		}
		// The backlog passes through the hold queue, where an expiry would stay with it.
		result = rig.RunCLI(s, "requeue", s.Queue, "--yes", "-c", sidecar.ConfigPath)
		if result.Exit != 0 || b.Stats(s, "HOLD."+s.Queue).Enqueued != 1 {
			s.Errorf("the backlog was not held: %v", result)
		}
		if held := s.Receive(s, s.Queue, 1)[0]; held.Expiration != 0 {
			s.Errorf("a message was given an expiry on its way through the hold queue: %+v", held)
		}
	})
}
