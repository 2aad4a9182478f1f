package wait

import (
	"context"
	"time"
)

// PollEvery is the pause between two of Poll's calls.
const PollEvery = 200 * time.Millisecond

// Poll calls done until it reports true or fails, or limit has passed.
func Poll(ctx context.Context, limit time.Duration, done func() (bool, error)) error {
	for deadline := time.Now().Add(limit); ; {
		if ok, err := done(); ok || err != nil || time.Now().After(deadline) {
			return err
		}
		if !For(ctx, PollEvery) {
			return context.Cause(ctx)
		}
	}
}
