package admin

import (
	"context"
	"crypto/rand"
	"slices"
	"sync"
	"time"

	"redeliver/redelivery/report"

	"redeliver/redelivery/move"
	"redeliver/redelivery/requeue"
)

const (
	// planLifetime keeps a plan from being confirmed long after the queue has changed.
	planLifetime = 10 * time.Minute
	keptRequeues = 20
	// closeGrace bounds a shutdown while the broker is silent. A batch in hand then stays in its source.
	closeGrace = 5 * time.Second
)

// requeues holds the console's recent requeues, from plan to result.
type requeues struct {
	ctx       context.Context
	interrupt context.CancelFunc
	work      sync.WaitGroup

	mu   sync.Mutex
	kept []*requeueState
}

// requeueState is one requeue. Outside requeues' lock there are only copies.
type requeueState struct {
	ID, Queue string
	// What says which messages were asked for, and Back where.
	What, Back string
	Plan       []report.Row
	Notes      []string
	Empty      bool
	Started    bool
	Progress   move.Progress
	Result     *requeue.Result

	tab     string
	plan    *requeue.Plan
	planned time.Time
	stop    context.CancelFunc
}

func (s *requeueState) isRunning() bool { return s.Started && s.Result == nil }

func (all *requeues) add(state requeueState) (id string) {
	all.mu.Lock()
	defer all.mu.Unlock()
	oldest := slices.IndexFunc(all.kept, func(s *requeueState) bool { return !s.isRunning() })
	if oldest >= 0 && len(all.kept) >= keptRequeues {
		all.kept = slices.Delete(all.kept, oldest, oldest+1)
	}
	state.ID, state.planned = rand.Text(), time.Now()
	all.kept = append(all.kept, &state)
	return state.ID
}

// change applies a function to a requeue, and reports whether there is one of that id.
func (all *requeues) change(id string, apply func(*requeueState)) bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.kept = slices.DeleteFunc(all.kept, func(s *requeueState) bool {
		return !s.Started && time.Since(s.planned) > planLifetime
	})
	i := slices.IndexFunc(all.kept, func(s *requeueState) bool { return s.ID == id })
	if i >= 0 {
		apply(all.kept[i])
	}
	return i >= 0
}

// running lists those under way on the named queues, or on any.
func (all *requeues) running(queues []string) (states []requeueState) {
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, s := range all.kept {
		if s.isRunning() && (len(queues) == 0 || slices.Contains(queues, s.Queue)) {
			states = append(states, *s)
		}
	}
	return states
}

// start runs a plan, once however often it is confirmed.
func (all *requeues) start(id string, done func(requeue.Result)) {
	all.change(id, func(s *requeueState) {
		if s.Started || all.ctx.Err() != nil {
			return
		}
		ctx, stop := context.WithCancel(all.ctx)
		s.Started, s.stop = true, stop
		all.work.Go(func() {
			defer stop()
			result := s.plan.Run(ctx, func(progress move.Progress) {
				all.change(id, func(s *requeueState) { s.Progress = progress })
			})
			done(result)
			all.change(id, func(s *requeueState) { s.Result = &result })
		})
	})
}

// Close interrupts the requeues under way, and waits until each has finished the batch in hand.
func (c *Console) Close() {
	c.requeues.mu.Lock()
	c.requeues.interrupt()
	c.requeues.mu.Unlock()
	grace, end := context.WithTimeout(context.Background(), closeGrace)
	go func() {
		defer end()
		c.requeues.work.Wait()
	}()
	<-grace.Done()
}
