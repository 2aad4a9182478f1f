package schedule

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"
)

// boundsKey holds the longest wait that each queue's policy allowed when a sidecar last looked.
const boundsKey = "bounds"

// Tighten records the longest wait of each queue's policy. Where that has shrunk, it pulls in the records
// beyond it, and returns their number. An unchanged policy leaves alone the longer waits that consumers asked for.
// A damaged queue stops no other.
func (s *Schedule) Tighten(ctx context.Context, longest map[string]time.Duration) (pulledIn map[string]int, err error) {
	var before map[string]string
	if err := s.onMaster(ctx, func(master *redis.Client) (err error) {
		before, err = master.HGetAll(ctx, s.key(boundsKey)).Result()
		return err
	}); err != nil {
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
