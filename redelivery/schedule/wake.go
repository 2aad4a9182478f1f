package schedule

import (
	"context"
	"errors"
	"os"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"redeliver/redelivery/wait"
)

const (
	watchSilence   = 3 * time.Second // before a ping, and again before the connection is given up
	resubscribeGap = 250 * time.Millisecond
)

// Upcoming says how soon each queue needs a Claim, for a due record or an expired lease. Others are left out.
func (s *Schedule) Upcoming(ctx context.Context) (map[string]time.Duration, error) {
	var wakes *redis.ZSliceCmd
	now, err := s.queryWithTime(ctx, func(pipe redis.Pipeliner) {
		wakes = pipe.ZRangeWithScores(ctx, s.key(wakeKey), 0, -1)
	})
	if err != nil {
		return nil, err
	}
	upcoming := make(map[string]time.Duration, len(wakes.Val()))
	for _, wake := range wakes.Val() {
		queue, _ := wake.Member.(string)
		upcoming[queue] = s.claimIn(scoreTime(wake.Score).Sub(now))
	}
	return upcoming, nil
}

// claimIn asks for a claim at once if the time lies beyond the ceiling, since that claim pulls it in.
func (s *Schedule) claimIn(in time.Duration) time.Duration {
	if in < 0 || in > s.options.Ceiling {
		return 0
	}
	return in
}

// Watch tells whenever a queue's next claim moves closer, until the context ends. It reconnects by itself, and after
// each connection, the first too, tells all of Upcoming. A caller that keeps the earliest of what it is told and of
// each Batch.Next therefore needs no polling. tell is called from one goroutine and must not block.
func (s *Schedule) Watch(ctx context.Context, tell func(queue string, in time.Duration)) {
	for {
		// The caller learns that Redis is away from its other calls.
		err := s.onMaster(ctx, func(master *redis.Client) error { return s.listen(ctx, master, tell) })
		closed := errors.Is(err, redis.ErrClosed) && errors.Is(s.client.Ping(ctx).Err(), redis.ErrClosed)
		if closed || !wait.For(ctx, resubscribeGap) {
			return
		}
	}
}

// listen returns when the connection can no longer be trusted to have carried everything.
func (s *Schedule) listen(ctx context.Context, master *redis.Client, tell func(string, time.Duration)) error {
	subscription := master.Subscribe(ctx, s.key(wakeKey))
	end := func() { _ = subscription.Close() }
	defer end()
	defer context.AfterFunc(ctx, end)()

	for pinged := false; ; {
		received, err := subscription.ReceiveTimeout(ctx, watchSilence)
		switch {
		case errors.Is(err, os.ErrDeadlineExceeded) && !pinged:
			pinged, err = true, subscription.Ping(ctx)
		case err == nil:
			pinged = false
		}
		if err != nil {
			return err
		}
		switch event := received.(type) {
		case *redis.Subscription:
			upcoming, err := s.Upcoming(ctx)
			if err != nil {
				return err
			}
			for queue, in := range upcoming {
				tell(queue, in)
			}
		case *redis.Message:
			if micros, queue, ok := strings.Cut(event.Payload, " "); ok {
				if in, err := time.ParseDuration(micros + "us"); err == nil {
					tell(queue, s.claimIn(in))
				}
			}
		}
	}
}
