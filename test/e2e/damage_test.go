package e2e

import (
	"fmt"
	"testing"

	"redeliver/test/rig"
)

func TestADamagedKeyLosesNothingAndStopsNoOtherQueue(t *testing.T) {
	eachProtocol(t, func(s site) {
		const each = 50
		other, key := rig.NewQueue(), "{shop}:records:"+s.queue
		s.redis.Do("SET", key, "not a hash")
		s.judge.SendNumbered(s, s.intake(), rig.Numbered{Count: each})
		s.judge.SendNumbered(s, "RETRY."+other, rig.Numbered{Count: each})
		settings := fmt.Sprintf("defaults: {initial_delay: 10ms}\nqueues: {%s: {}, %s: {}}\n", s.queue, other)
		sidecar := rig.LaunchSidecar(s, s.configWith(settings))

		s.broker.AwaitCount(s, other, each)
		sidecar.WaitForLog("storing a queue's failures in Redis fails")
		s.judge.Send(s, "RETRY."+other, rig.Text("later"))
		s.broker.AwaitCount(s, other, each+1)
		if left := s.broker.Count(s, s.intake()); left != each || sidecar.Ready() {
			s.Errorf("%d are in the intake, and ready is %v", left, sidecar.Ready())
		}

		s.redis.Do("DEL", key)
		s.awaitTaken(each)
		seen := map[string]bool{}
		for _, message := range s.judge.Receive(s, s.queue, each) {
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
	s := newSite(t, "amqp", rig.SharedBroker(t, rig.Classic6))
	other, key := rig.NewQueue(), "{shop}:records:"+s.queue
	settings := fmt.Sprintf("queues: {%s: {initial_delay: 1m}, %s: {initial_delay: 10ms}}\n", s.queue, other)
	sidecar := rig.StartSidecar(s, s.configWith(settings))
	s.judge.Send(s, s.intake(), rig.Text("kept"))
	s.awaitTaken(1)
	s.redis.Do("RENAME", key, "backup")
	s.redis.Do("SET", key, "not a hash")
	s.redis.Do("ZUNIONSTORE", "{shop}:due:"+s.queue, 1, "{shop}:due:"+s.queue, "WEIGHTS", 0)
	s.redis.Do("ZADD", "{shop}:wake", 0, s.queue)

	sidecar.WaitForLog("reading a queue's retries from Redis fails")
	s.judge.Send(s, "RETRY."+other, rig.Text("other"))
	s.broker.AwaitCount(s, other, 1)
	if sidecar.Ready() {
		t.Error("the sidecar is ready")
	}

	s.redis.Do("RENAME", "backup", key)
	if got := s.judge.Receive(s, s.queue, 1)[0]; got.Text != "kept" {
		t.Errorf("got %q", got.Text)
	}
	rig.Eventually(s, "the sidecar to be ready", sidecar.Ready)
}
