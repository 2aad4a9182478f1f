package schedule

import (
	"context"
	"errors"

	"github.com/redis/go-redis/v9"
)

// Largest returns a size in bytes that none of the queue's records exceeds.
func (s *Schedule) Largest(ctx context.Context, queue string) (size int, err error) {
	err = s.onMaster(ctx, func(master *redis.Client) error {
		size, err = master.HGet(ctx, s.key("state:"+queue), "largest").Int()
		if errors.Is(err, redis.Nil) {
			return nil
		}
		return err
	})
	return size, err
}

// NextSize returns the size in bytes of the first waiting record, without loading it. found is false if none waits.
func (s *Schedule) NextSize(ctx context.Context, queue string) (size int, found bool, err error) {
	err = s.onMaster(ctx, func(master *redis.Client) error {
		ids, err := master.ZRange(ctx, s.key("due:"+queue), 0, 0).Result()
		if err != nil || len(ids) == 0 {
			return err
		}
		length, err := master.HStrLen(ctx, s.key("records:"+queue), ids[0]).Result()
		size, found = int(length), true
		return err
	})
	return size, found, err
}
