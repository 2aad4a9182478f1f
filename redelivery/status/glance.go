package status

import (
	"context"
	"fmt"
	"time"
)

// Glance is a Status for callers that come often and cannot wait. It gives Redis and management
// only so long. It browses only without management, and for at most browseUpTo queues.
func (m *Monitor) Glance(ctx context.Context, patience time.Duration, browseUpTo int, queues ...string) Report {
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("no answer in %s", patience))
	defer cancel()
	status, _ := m.read(ctx, queues)
	if !m.Reader.Broker.Managed() && len(status.Queues) <= browseUpTo {
		counting, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
		defer cancel()
		status.failed("the broker", m.countByBrowsing(counting, status.Queues))
	}
	return status
}

// begin starts read, and returns a function that waits for it no longer than ctx lasts.
func begin[Value any](ctx context.Context, read func(context.Context) (Value, error)) func() (Value, error) {
	var value Value
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = read(ctx)
		done <- err
	}()
	return func() (none Value, err error) {
		select {
		case err = <-done:
			return value, err
		case <-ctx.Done():
		}
		// It may have ended in time, while the caller waited for another.
		select {
		case err = <-done:
			return value, err
		default:
			return none, context.Cause(ctx)
		}
	}
}
