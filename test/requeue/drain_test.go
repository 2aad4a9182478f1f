package requeue

import (
	"slices"
	"strings"
	"testing"
	"time"

	"redeliver/redelivery/drain"
	"redeliver/test/rig"
)

// retire leaves 20 retries in the schedule and 10 failures in the intake, with the sidecar gone.
func (s env) retire(redis *rig.Redis) {
	s.Judge.Consume(s, rig.ConsumerOptions{Queue: s.Queue}).Stop()
	sidecar := rig.StartSidecar(s, s.config(redis, s.Queue, "delays: [1h], jitter: none"))
	s.fail(20, rig.Text(""))
	s.Broker.AwaitCount(s, s.Intake(), 0)
	sidecar.Stop()
	s.fail(10, rig.Text(""))
}

func (s env) drain(exit int, config string, args ...string) report[drain.Plan, drain.Result] {
	s.Helper()
	args = append([]string{"drain", "--yes", "--json", "-c", rig.WriteConfig(s, config)}, args...)
	return decode[drain.Plan, drain.Result](s, s.RunCLI(exit, args...))
}

func TestDrainReturnsScheduleAndIntake(t *testing.T) {
	onBoth(t, func(s env) {
		redis := rig.StartRedis(s)
		s.retire(redis)
		config := s.config(redis, s.Queue, "delays: [1h]")
		want(s, "the plan's retries", s.drain(0, config, s.Queue, "--dry-run").Plan.Schedules[0].Retries, 20)
		s.wantCount(s.Queue, 0)

		want(s, "returned", s.drain(0, config, s.Queue).Result.Returned, 30)
		s.wantNumbers(slices.Sorted(slices.Values(s.take(s.Queue))), span(0, 30))
		s.wantCount(s.Intake(), 0)
		want(s, "the retries left", s.drain(0, config, s.Queue, "--dry-run").Plan.Schedules[0].Retries, 0)
	})
}

func TestDrainDeadLettersWhatNoPolicyCovers(t *testing.T) {
	onClassic(t, func(s env) {
		redis := rig.StartRedis(s)
		s.retire(redis)
		want(s, "dead-lettered", s.drain(0, s.config(redis, "another"+s.Queue, ""), "--all").Result.DeadLettered, 30)
		for _, letter := range s.Judge.Receive(s, s.Dead(), 30) {
			want(s, "the reason", letter.Property("DeadLetterReason"), "no-policy")
		}
		s.wantCount(s.Queue, 0)
	})
}

func TestDrainOfAPatternFailsWhileAnythingStays(t *testing.T) {
	onClassicWithLimits(t, func(s env) {
		pattern := s.Queue + ".>"
		s.Queue += ".eu"
		redis := rig.StartRedis(s)
		s.retire(redis)
		s.Judge.Send(s, s.Intake(), rig.Message{Body: rig.NoBody})
		result := s.drain(1, s.config(redis, pattern, ""), "--all", "--dead-letter").Result
		want(s, "dead-lettered", result.DeadLettered, 30)
		s.wantText(strings.Join(result.Problems, "\n"), "1 message stays intact")
		s.wantCount(s.Dead(), 30)
		s.wantCount(s.Intake(), 1)
	})
}

func TestDrainDeadLettersRetriesPastTheirAge(t *testing.T) {
	onClassic(t, func(s env) {
		redis := rig.StartRedis(s)
		sidecar := rig.StartSidecar(s, s.config(redis, s.Queue, "delays: [1h], jitter: none"))
		s.fail(1, rig.Text("").With("OriginalQueue", rig.String(s.Queue)).With("RetryAttempt", rig.Int(1)).
			With("RetryFirstFailure", rig.Long(time.Now().Add(-time.Hour).UnixMilli())))
		s.Broker.AwaitCount(s, s.Intake(), 0)
		sidecar.Stop()
		want(s, "dead-lettered", s.drain(0, s.config(redis, s.Queue, "max_age: 30m"), s.Queue).Result.DeadLettered, 1)
		want(s, "the reason", s.Judge.Receive(s, s.Dead(), 1)[0].Property("DeadLetterReason"), "stuck")
	})
}
