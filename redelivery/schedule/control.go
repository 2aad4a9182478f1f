package schedule

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"
)

var (
	pauseScript  = loadScript("pause")
	resetScript  = loadScript("reset")
	pullInScript = loadScript("pull_in")
)

// Pause stops all sidecars from releasing a queue's retries. Its failures are still stored.
func (s *Schedule) Pause(ctx context.Context, queue string) error {
	_, err := s.run(ctx, pauseScript, s.keys(queue), "true")
	return err
}

// Resume ends a pause.
func (s *Schedule) Resume(ctx context.Context, queue string) error {
	_, err := s.run(ctx, pauseScript, s.keys(queue), "false")
	return err
}

// DueNow makes all of a queue's waiting records due, in their order, as if they had just failed for the first time.
// It returns how many waited. A pause, a rate and the outage gate still apply to them.
func (s *Schedule) DueNow(ctx context.Context, queue string) (int, error) {
	answer, err := s.run(ctx, resetScript, s.keys(queue))
	if err != nil {
		return 0, err
	}
	_, err = s.PullIn(ctx, queue, 0)
	return answer.count(), err
}

// PullIn makes the records that are due further off than within due by then, in their order, and returns their number.
// It works in short steps, so other calls are not held up.
func (s *Schedule) PullIn(ctx context.Context, queue string, within time.Duration) (int, error) {
	moved := 0
	for {
		answer, err := s.run(ctx, pullInScript, s.keys(queue), durationArg(within))
		if err != nil {
			return 0, err
		}
		moved = max(moved, answer.count())
		if !answer.flag() {
			return moved, nil
		}
	}
}

// boundsKey holds the longest wait that each queue's policy allowed when a sidecar last looked.
const boundsKey = "bounds"

// Tighten records the longest wait of each queue's policy. Where that has shrunk, it pulls in the records
// beyond it, and returns their number. An unchanged policy leaves alone the longer waits that consumers asked for.
// A damaged queue stops no other.
func (s *Schedule) Tighten(ctx context.Context, longest map[string]time.Duration) (map[string]int, error) {
	before, err := query(ctx, s, func(master *redis.Client) (map[string]string, error) {
		return master.HGetAll(ctx, s.key(boundsKey)).Result()
	})
	if err != nil {
		return nil, err
	}
	pulledIn, changed := map[string]int{}, map[string]string{}
	failure := forEachQueue(slices.Collect(maps.Keys(longest)), func(queue string) (err error) {
		bound := longest[queue]
		if before[queue] == durationArg(bound) {
			return nil
		}
		if old := (reply{[]string{before[queue]}}); old.float() > milliseconds(bound) {
			pulledIn[queue], err = s.PullIn(ctx, queue, bound)
		}
		if err == nil {
			changed[queue] = durationArg(bound)
		}
		return err
	})
	if len(changed) > 0 {
		err = s.onMaster(ctx, func(master *redis.Client) error {
			return master.HSet(ctx, s.key(boundsKey), changed).Err()
		})
	}
	return pulledIn, cmp.Or(failure, err)
}
