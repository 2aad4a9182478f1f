package schedule

import (
	"context"
	"time"
)

var (
	renewScript      = loadScript("renew")
	finishScript     = loadScript("finish")
	returnScript     = loadScript("return")
	quarantineScript = loadScript("quarantine")
)

// Renew extends the lease on what is left of a batch. It returns ErrLeaseLost if nothing is.
func (s *Schedule) Renew(ctx context.Context, batch *Batch) error {
	return owned(s.run(ctx, renewScript, s.keys(batch.Queue), batch.token, durationArg(s.options.Lease)))
}

// Finish deletes records whose messages the broker has confirmed.
// It returns ErrLeaseLost if any of them lives on outside this batch.
func (s *Schedule) Finish(ctx context.Context, batch *Batch, ids []ID) error {
	if len(ids) == 0 {
		return nil
	}
	return owned(s.run(ctx, finishScript, s.keys(batch.Queue), batch.args(ids)...))
}

// Return lets records wait again, unchanged: for the delay, or in their old places if it is 0.
// Records that were taken over are left alone.
func (s *Schedule) Return(ctx context.Context, batch *Batch, ids []ID, delay time.Duration) error {
	if len(ids) == 0 {
		return nil
	}
	_, err := s.run(ctx, returnScript, s.keys(batch.Queue), batch.args(ids, delay, s.options.Ceiling)...)
	return err
}

// Quarantine sets unreadable records aside, whole. They are offered again in a minute, perhaps to a newer sidecar.
// Records that were taken over are left alone, and an id that has no record is dropped.
func (s *Schedule) Quarantine(ctx context.Context, batch *Batch, ids []ID) error {
	if len(ids) == 0 {
		return nil
	}
	_, err := s.run(ctx, quarantineScript, s.keys(batch.Queue), batch.args(ids, s.options.Ceiling)...)
	return err
}

// args are the arguments of a script that moves some of the batch's records on.
func (b *Batch) args(ids []ID, durations ...time.Duration) []string {
	args := append(make([]string, 0, 1+len(durations)+len(ids)), b.token)
	for _, d := range durations {
		args = append(args, durationArg(d))
	}
	for _, id := range ids {
		args = append(args, string(id))
	}
	return args
}

func owned(answer *reply, err error) error {
	if err == nil && !answer.flag() {
		return ErrLeaseLost
	}
	return err
}
