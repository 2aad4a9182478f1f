package e2e

import (
	"fmt"
	"testing"

	"redeliver/test/rig"
)

func TestADamagedKeyLosesNothingAndStopsNoOtherQueue(t *testing.T) {
	eachProtocol(t, func(s env) {
		const each = 50
		other, key := rig.NewQueue(), "{shop}:records:"+s.Queue
		s.Redis.Do("SET", key, "not a hash")
		s.Judge.SendNumbered(s, s.Intake(), rig.Numbered{Count: each})
		s.Judge.SendNumbered(s, "RETRY."+other, rig.Numbered{Count: each})
		settings := fmt.Sprintf("defaults: {initial_delay: 10ms}\nqueues: {%s: {}, %s: {}}\n", s.Queue, other)
		sidecar := rig.LaunchSidecar(s, s.Config(settings))

		s.Broker.AwaitCount(s, other, each)
		sidecar.WaitForLog("storing a queue's failures in Redis fails")
		s.Judge.Send(s, "RETRY."+other, rig.Text("later"))
		s.Broker.AwaitCount(s, other, each+1)
		if left := s.Broker.Count(s, s.Intake()); left != each || sidecar.Ready() {
			s.Errorf("%d are in the intake, and ready is %v", left, sidecar.Ready())
		}

		s.Redis.Do("DEL", key)
		s.awaitTaken(each)
		seen := map[string]bool{}
		for _, message := range s.Judge.Receive(s, s.Queue, each) {
			seen[message.Text] = true
		}
		if len(seen) != each {
			s.Errorf("%d different messages came back", len(seen))
		}
		rig.Eventually(s, "the sidecar to be ready", sidecar.Ready)
	})
}

func TestADamagedKeyStopsNoOtherQueuesRelease(t *testing.T) {
	t.Parallel()
	s := newEnv(t, "amqp", rig.SharedBroker(t, rig.Classic6))
	other, key := rig.NewQueue(), "{shop}:records:"+s.Queue
	settings := fmt.Sprintf("queues: {%s: {initial_delay: 1m}, %s: {initial_delay: 10ms}}\n", s.Queue, other)
	sidecar := rig.StartSidecar(s, s.Config(settings))
	s.Judge.Send(s, s.Intake(), rig.Text("kept"))
	s.awaitTaken(1)
	s.Redis.Do("RENAME", key, "backup")
	s.Redis.Do("SET", key, "not a hash")
	s.Redis.Do("ZUNIONSTORE", "{shop}:due:"+s.Queue, 1, "{shop}:due:"+s.Queue, "WEIGHTS", 0)
	s.Redis.Do("ZADD", "{shop}:wake", 0, s.Queue)

	sidecar.WaitForLog("reading a queue's retries from Redis fails")
	s.Judge.Send(s, "RETRY."+other, rig.Text("other"))
	s.Broker.AwaitCount(s, other, 1)
	if sidecar.Ready() {
		t.Error("the sidecar is ready")
	}

	s.Redis.Do("RENAME", "backup", key)
	if got := s.Judge.Receive(s, s.Queue, 1)[0]; got.Text != "kept" {
		t.Errorf("got %q", got.Text)
	}
	rig.Eventually(s, "the sidecar to be ready", sidecar.Ready)
}
