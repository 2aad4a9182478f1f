package status

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"redeliver/broker"
	"redeliver/redelivery/wait"
)

// DefaultStallAfter is longer than most consumers take over one message, and short enough to wait for.
const DefaultStallAfter = 5 * time.Second

func (m *Monitor) stallAfter() time.Duration { return cmp.Or(m.StallAfter, DefaultStallAfter) }

// AwaitStalls watches the named queues, or all, until Status can say of each whether it is stalled.
// It returns at once if nothing is in flight, and soon if messages are being completed.
func (m *Monitor) AwaitStalls(ctx context.Context, queues ...string) {
	watched := func(name string) bool {
		return len(queues) == 0 && m.covers(name) ||
			slices.ContainsFunc(queues, func(queue string) bool { return broker.BareName(queue) == name })
	}
	// Status reports any error.
	_ = wait.Poll(ctx, m.stallAfter()+time.Minute, func() (bool, error) {
		onBroker, err := m.readBroker(ctx)
		for name, figures := range onBroker {
			if watched(name) && m.progress.stalled(figures, m.stallAfter()) == nil {
				return false, nil
			}
		}
		return true, err
	})
}

// progress remembers when each queue last completed a message or had none in flight.
type progress struct {
	mu     sync.Mutex
	queues map[string]lastProgress
}

type lastProgress struct {
	dequeued int
	at       time.Time
	// seen is false while at is only when watching began.
	seen bool
}

func (p *progress) note(onBroker map[string]broker.QueueStats, now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	queues := make(map[string]lastProgress, len(onBroker))
	for name, figures := range onBroker {
		last, known := p.queues[name]
		if moved := figures.InFlight == 0 || known && figures.Dequeued != last.dequeued; moved || !known {
			last = lastProgress{figures.Dequeued, now, moved}
		}
		queues[name] = last
	}
	p.queues = queues
}

// stalled is nil while it is too early to tell.
func (p *progress) stalled(figures broker.QueueStats, after time.Duration) *bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	last := p.queues[figures.Name]
	stalled := figures.InFlight > 0 && time.Since(last.at) >= after
	if stalled || last.seen || figures.InFlight == 0 {
		return &stalled
	}
	return nil
}
