package redelivery

import (
	"context"
	"errors"
	"maps"
	"slices"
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

type upkeepSchedule interface {
	Now(context.Context) (time.Time, error)
	CheckContinuity(context.Context) (*schedule.Loss, error)
	Upcoming(context.Context) (map[string]time.Duration, error)
	Tighten(ctx context.Context, longest map[string]time.Duration) (map[string]int, error)
	Queues(context.Context) ([]string, error)
	FindQueues(context.Context) ([]string, error)
	Repair(ctx context.Context, queues ...string) (map[string]int, error)
}

// upkeep finds what no message announces: a lease that a dead sidecar left, a clock that drifted,
// a Redis that lost its data.
type upkeep struct {
	*shared
	schedule upkeepSchedule
}

func (u upkeep) run(stop context.Context, wake func(queue string, in time.Duration)) {
	for range wait.Every(stop, upkeepEvery) {
		_ = u.health.redis.note(u.pass(stop, wake))
		if u.health.send.err() != nil {
			_, err := u.broker.Connect(stop)
			_ = u.health.send.note(err)
		}
	}
}

// runRepairs puts back the records that no index points to. The search of all keys is costly in a large database,
// so it is made only at the start and after an error.
func (u upkeep) runRepairs(stop context.Context) {
	search, reported := true, ""
	for range wait.Every(stop, repairEvery) {
		err := u.repair(stop, search)
		search = err != nil
		if err == nil {
			reported = ""
		} else if stop.Err() == nil && err.Error() != reported {
			reported = err.Error()
			u.log.Error("the schedule cannot be checked for retries that no index points to", zap.Error(err))
		}
	}
}

func (u upkeep) repair(ctx context.Context, search bool) error {
	queues, err := u.schedule.Queues(ctx)
	if err == nil && search {
		var found []string
		found, err = u.schedule.FindQueues(ctx)
		queues = slices.Compact(slices.Sorted(slices.Values(append(queues, found...))))
	}
	restored, repairErr := u.schedule.Repair(ctx, queues...)
	for queue, count := range restored {
		u.log.Warn("retries that no index pointed to were put back",
			zap.String("queue", queue), zap.Int("retries", count))
	}
	return errors.Join(err, repairErr)
}

func (u upkeep) pass(ctx context.Context, wake func(queue string, in time.Duration)) error {
	if err := u.clock.set(ctx, u.schedule.Now); err != nil {
		return err
	}
	loss, err := u.schedule.CheckContinuity(ctx)
	if err != nil {
		return err
	}
	if loss != nil {
		u.metrics.scheduleLosses.Inc()
		u.log.Error("REDIS HAS LOST RETRIES THAT IT HAD CONFIRMED; restore it from a backup, and check its durability",
			zap.Stringer("loss", loss))
	}
	upcoming, err := u.schedule.Upcoming(ctx)
	if err != nil {
		return err
	}
	for queue, in := range upcoming {
		wake(queue, in)
	}
	return u.tighten(ctx, upcoming)
}

// tighten pulls in what an earlier policy scheduled beyond this one's bounds. It is repeated, because
// during a rolling restart the earlier policy is still at work.
func (u upkeep) tighten(ctx context.Context, upcoming map[string]time.Duration) error {
	named := slices.DeleteFunc(u.rules.Queues.Patterns(), policy.IsWildcard)
	queues := slices.AppendSeq(named, maps.Keys(upcoming))
	longest := make(map[string]time.Duration, len(queues))
	for _, queue := range queues {
		if p, _, covered := u.rules.Queues.Match(queue); covered {
			for _, one := range withRules(p) {
				longest[queue] = max(longest[queue], p.Clamp(one.LongestDelay()))
			}
		}
	}
	pulledIn, err := u.schedule.Tighten(ctx, longest)
	for queue, count := range pulledIn {
		if count > 0 {
			u.log.Info("the policy is tighter than before; waiting retries were pulled in",
				zap.String("queue", queue), zap.Int("retries", count))
		}
	}
	if errors.Is(err, schedule.ErrFull) {
		// The intake reports that, and releases go on.
		return nil
	}
	return err
}

// leaveBounds records this policy's bounds after its last store, so that a successor with a tighter one pulls that in.
func (u upkeep) leaveBounds(work context.Context) {
	ctx, cancel := context.WithTimeout(work, time.Second)
	defer cancel()
	if upcoming, err := u.schedule.Upcoming(ctx); err == nil {
		_ = u.tighten(ctx, upcoming)
	}
}
