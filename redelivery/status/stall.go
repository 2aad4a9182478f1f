package status

import (
	"cmp"
	"maps"
	"sync"
	"time"
)

const (
	// DefaultStallAfter is longer than most consumers take over one message, and short enough to wait for.
	DefaultStallAfter = 5 * time.Second
	// forgetAfter bounds the memory of queues that are gone.
	forgetAfter = time.Hour
)

func (m *Monitor) stallAfter() time.Duration { return cmp.Or(m.StallAfter, DefaultStallAfter) }

// watch is a kind of Problem that shows only over time, in one queue.
type watch struct {
	kind  ProblemKind
	queue string
}

// stalls remembers, for each watch, since when work has been pending with none done.
type stalls struct {
	mu      sync.Mutex
	watches map[watch]watched
}

type watched struct {
	pending bool
	done    int
	// since is the first reading with these figures, and last the latest.
	since, last time.Time
	// moved is false while since is only when watching began.
	moved bool
}

// stalled notes whether work is pending and how much was ever done, and says whether that has stayed so for
// StallAfter. It is nil while it is too early to tell.
func (m *Monitor) stalled(r *reading, w watch, pending bool, done int) *bool {
	m.stalls.mu.Lock()
	defer m.stalls.mu.Unlock()
	if m.stalls.watches == nil {
		m.stalls.watches = map[watch]watched{}
	}
	state, known := m.stalls.watches[w]
	if !pending || !state.pending || done != state.done {
		state = watched{pending: pending, done: done, since: r.ended, moved: known || !pending}
	}
	state.last = r.ended
	m.stalls.watches[w] = state

	// A server may have taken its figures at any moment of a reading.
	stalled := pending && r.began.Sub(state.since) >= m.stallAfter()
	if !stalled && !state.moved {
		r.undecided = true
		return nil
	}
	return &stalled
}

func (s *stalls) forgetOld() {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.watches, func(_ watch, state watched) bool { return time.Since(state.last) > forgetAfter })
}
