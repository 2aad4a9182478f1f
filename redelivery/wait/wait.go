// Package wait sleeps until a context ends.
package wait

import (
	"context"
	"time"
)

// Every yields at once, and again d after each turn, until ctx ends.
func Every(ctx context.Context, d time.Duration) func(yield func() bool) {
	return func(yield func() bool) {
		for yield() && For(ctx, d) {
			continue
		}
	}
}

// For reports whether all of d passed before ctx ended.
func For(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
