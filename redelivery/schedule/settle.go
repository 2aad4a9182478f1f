package schedule

import (
	"context"
	"time"

	"github.com/redis/go-redis/v9"
)

var (
	renewScript      = loadScript("renew")
	finishScript     = loadScript("finish")
	returnScript     = loadScript("return")
	quarantineScript = loadScript("quarantine")
)

// Renew extends the lease on what is left of a batch. It returns ErrLeaseLost if nothing is.
func (s *Schedule) Renew(ctx context.Context, batch *Batch) error {
	return owned(s.asOwner(ctx, renewScript, batch, nil, durationArg(s.options.Lease)))
}

// Finish deletes records whose messages the broker has confirmed.
// It returns ErrLeaseLost if any of them lives on outside this batch.
func (s *Schedule) Finish(ctx context.Context, batch *Batch, ids []ID) error {
	if len(ids) == 0 {
		return nil
	}
	return owned(s.asOwner(ctx, finishScript, batch, ids))
}

// Return lets records wait again, unchanged: for the delay, or in their old places if it is 0.
// Records that were taken over are left alone.
func (s *Schedule) Return(ctx context.Context, batch *Batch, ids []ID, delay time.Duration) error {
	if len(ids) == 0 {
		return nil
	}
	_, err := s.asOwner(ctx, returnScript, batch, ids, durationArg(delay), durationArg(s.options.Ceiling))
	return err
}

// Quarantine sets unreadable records aside, whole. They are offered again in a minute, perhaps to a newer sidecar.
// Records that were taken over are left alone, and an id that has no record is dropped.
func (s *Schedule) Quarantine(ctx context.Context, batch *Batch, ids []ID) error {
	if len(ids) == 0 {
		return nil
	}
	_, err := s.asOwner(ctx, quarantineScript, batch, ids, durationArg(s.options.Ceiling))
	return err
}

func (s *Schedule) asOwner(ctx context.Context, script *redis.Script, batch *Batch, ids []ID, args ...string) (*reply, error) {
	args = append([]string{batch.token}, args...)
	for _, id := range ids {
		args = append(args, string(id))
	}
	return s.run(ctx, script, s.keys(batch.Queue), args...)
}

func owned(answer *reply, err error) error {
	if err == nil && !answer.flag() {
		return ErrLeaseLost
	}
	return err
}
