package redelivery

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"redeliver/redelivery/policy"
	"redeliver/redelivery/schedule"
	"redeliver/redelivery/wait"
)

const (
	upkeepEvery = 2 * time.Second
	repairEvery = time.Minute
)

func (s *Sidecar) runUpkeep(stop context.Context, wake func(queue string, in time.Duration)) {
	var repairs sync.WaitGroup
	defer repairs.Wait()
	repairs.Go(func() { s.runRepairs(stop) })
	for ok := true; ok; ok = wait.For(stop, upkeepEvery) {
		_ = s.redisHealth.note(s.upkeep(stop, wake))
		if s.sendHealth.err() != nil {
			_, err := s.broker.Connect(stop)
			_ = s.sendHealth.note(err)
		}
	}
}

// runRepairs puts back the records that no index points to. The search of all keys is costly in a large database,
// so it is made only at the start and after an error.
func (s *Sidecar) runRepairs(stop context.Context) {
	var reported string
	for search := true; ; {
		err := s.repair(stop, search)
		if err != nil && stop.Err() == nil && err.Error() != reported {
			reported = err.Error()
			s.log.Error("the schedule cannot be checked for retries that no index points to", zap.Error(err))
		}
		if err == nil {
			reported = ""
		}
		search = err != nil
		if !wait.For(stop, repairEvery) {
			return
		}
	}
}

func (s *Sidecar) repair(ctx context.Context, search bool) error {
	queues, err := s.schedule.Queues(ctx)
	if err == nil && search {
		var found []string
		found, err = s.schedule.FindQueues(ctx)
		queues = slices.Compact(slices.Sorted(slices.Values(append(queues, found...))))
	}
	restored, repairErr := s.schedule.Repair(ctx, queues...)
	for queue, count := range restored {
		s.log.Warn("retries that no index pointed to were put back",
			zap.String("queue", queue), zap.Int("retries", count))
	}
	return errors.Join(err, repairErr)
}

// upkeep finds what no message announces: a lease that a dead sidecar left, a clock that drifted,
// a Redis that lost its data.
func (s *Sidecar) upkeep(ctx context.Context, wake func(queue string, in time.Duration)) error {
	if err := s.clock.set(ctx, s.schedule); err != nil {
		return err
	}
	loss, err := s.schedule.CheckContinuity(ctx)
	if err != nil {
		return err
	}
	if loss != nil {
		s.metrics.scheduleLosses.Inc()
		s.log.Error("REDIS HAS LOST RETRIES THAT IT HAD CONFIRMED; restore it from a backup, and check its durability", zap.Stringer("loss", loss))
	}
	upcoming, err := s.schedule.Upcoming(ctx)
	if err != nil {
		return err
	}
	for queue, in := range upcoming {
		wake(queue, in)
	}
	return s.tighten(ctx, slices.AppendSeq(slices.DeleteFunc(slices.Clone(s.rules.Queues.Patterns()), policy.IsWildcard), maps.Keys(upcoming)))
}

// tighten pulls in what an earlier policy scheduled beyond this one's bounds. It is repeated, because
// during a rolling restart the earlier policy is still at work.
func (s *Sidecar) tighten(ctx context.Context, queues []string) error {
	longest := make(map[string]time.Duration, len(queues))
	for _, queue := range queues {
		if p, _, covered := s.rules.Queues.Match(queue); covered {
			for _, one := range withRules(p) {
				longest[queue] = max(longest[queue], p.Clamp(one.LongestDelay()))
			}
		}
	}
	pulledIn, err := s.schedule.Tighten(ctx, longest)
	for queue, count := range pulledIn {
		if count > 0 {
			s.log.Info("the policy is tighter than before; waiting retries were pulled in", zap.String("queue", queue), zap.Int("retries", count))
		}
	}
	if errors.Is(err, schedule.ErrFull) {
		// The intake reports that, and releases go on.
		return nil
	}
	return err
}

// leaveBounds records this policy's bounds after its last store, so that a successor with a tighter one pulls that in.
func (s *Sidecar) leaveBounds(work context.Context) {
	ctx, cancel := context.WithTimeout(work, time.Second)
	defer cancel()
	_ = s.upkeep(ctx, func(string, time.Duration) {})
}
