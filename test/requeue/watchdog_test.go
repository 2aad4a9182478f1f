package requeue

import (
	"slices"
	"testing"
	"time"

	"redeliver/test/rig"
	"redeliver/test/rig/stored"
)

func TestWatchdogsTakeOnlyWhatHasWaitedTooLong(t *testing.T) {
	onBoth(t, func(s env) {
		const stuckAfter = 3 * time.Second
		redis := rig.StartRedis(s)
		waiting := stored.Schedule(s, redis)
		s.Must(waiting.Pause(s.Context(), s.Queue))
		// A message with no timestamp is never old.
		s.fill(s.Queue, 1000, 5, rig.Message{NoTimestamp: true})
		s.fill(s.Queue, 0, 700, rig.Text(""))
		control := newEnv(s.T, s.Protocol, s.Broker)
		control.fill(control.Queue, 0, 1, rig.Text(""))
		config := s.config(redis, s.Queue, "stuck_after: 3s") + "  " + control.Queue + ": {stuck_after: 3s}\n"
		sidecars := []*rig.Sidecar{rig.StartSidecar(s, config), rig.StartSidecar(s, config)}

		s.Broker.AwaitCount(s, control.Dead(), 1)
		sent := control.Judge.Send(s, control.Queue, rig.Text("young"))[0]
		s.Broker.AwaitCount(s, control.Dead(), 2)
		letter := s.Judge.Browse(s, control.Dead())[1]
		if waited := time.Duration(letter.Timestamp-sent.Timestamp) * time.Millisecond; waited < stuckAfter {
			s.Errorf("a message was dead-lettered after %s", waited)
		}
		want(s, "the reason", letter.Property("DeadLetterReason"), "unconsumed")
		s.wantCount(s.Dead(), 0)

		s.Must(waiting.Resume(s.Context(), s.Queue))
		s.Broker.AwaitCount(s, s.Queue, 5)
		for _, sidecar := range sidecars {
			want(s, "a sidecar's exit code", sidecar.Stop(), 0)
		}
		s.wantNumbers(slices.Sorted(slices.Values(s.take(s.Dead()))), span(0, 700))
		s.wantUntouched(s.Queue, span(1000, 5))
	})
}
