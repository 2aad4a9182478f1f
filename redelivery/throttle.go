package redelivery

import (
	"context"
	"sync"
	"time"
)

const (
	// activeReleases bounds the batches in memory, and the connections in use, while all goes well.
	activeReleases = 4
	// A release that blocks for stallTime lets another queue start. At most stalledReleases can be blocked at once.
	stallTime       = 250 * time.Millisecond
	stalledReleases = 64
)

// throttle shares the sidecar among queues.
type throttle struct {
	active, all chan struct{}
	// limits holds the batch size of each queue whose sends have lately failed.
	limits sync.Map
}

func newThrottle() *throttle {
	const all = activeReleases + stalledReleases
	return &throttle{active: make(chan struct{}, activeReleases), all: make(chan struct{}, all)}
}

// turn waits for a turn to release. It returns nil if ctx ends first.
func (t *throttle) turn(ctx context.Context) (done func()) {
	for _, slots := range []chan struct{}{t.all, t.active} {
		select {
		case slots <- struct{}{}:
		case <-ctx.Done():
			return nil
		}
	}
	stepAside := sync.OnceFunc(func() { <-t.active })
	stalled := time.AfterFunc(stallTime, stepAside)
	return func() {
		stalled.Stop()
		stepAside()
		<-t.all
	}
}

func (t *throttle) limit(queue string) int {
	if limit, ok := t.limits.Load(queue); ok {
		return limit.(int)
	}
	return batchSize
}

// sent notes how a send went, and reports whether it is the first to fail for a while.
func (t *throttle) sent(queue string, count int, err error) (firstFailure bool) {
	before := t.limit(queue)
	if limit := nextLimit(before, count, err); limit != before {
		t.limits.Store(queue, limit)
	}
	return err != nil && before == batchSize
}

// gather says how long to let messages pile up after a step that began then and moved count of them.
// A step costs about the same for one message as for fifty, so a fast stream is taken in bites. The wait
// dies away below 500 messages a second, and a backlog does not wait.
func gather(count int, began time.Time) time.Duration {
	const perMessage, longest, plenty = 2 * time.Millisecond, 40 * time.Millisecond, 100
	if count < 3 || count >= plenty {
		return 0
	}
	return max(min(time.Duration(count)*perMessage, longest)-time.Since(began), 0)
}

// nextLimit halves a batch that failed. One message can doom a whole transaction, and this soon
// leaves it on its own.
func nextLimit(limit, sent int, err error) int {
	if err != nil {
		return max(sent/2, 1)
	}
	return min(2*limit, batchSize)
}
