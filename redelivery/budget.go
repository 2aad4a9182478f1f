package redelivery

import (
	"context"
	"runtime"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"

	"redeliver/redelivery/schedule"
)

const (
	// smallBytes is what any release may claim without waiting, so that blocked queues hold up no small message.
	smallBytes = 512 << 10
	// fullBatchBytes bounds the claims that take more small records than that.
	fullBatchBytes = 8 * batchBytes
	// largeBytes bounds the claims that start with a larger record. Each counts for at most half of it,
	// so that one blocked queue leaves room for any other.
	largeBytes = 48 << 20
	// smallFor is how long a queue that was seen to have only small records is not asked again.
	smallFor = time.Second
)

// budget bounds the bytes that releases have in hand, over all queues.
type budget struct {
	fullBatches, large *semaphore.Weighted
	// seenSmall has the time at which each queue last had only small records.
	seenSmall sync.Map
}

func newBudget() *budget {
	return &budget{fullBatches: semaphore.NewWeighted(fullBatchBytes), large: semaphore.NewWeighted(largeBytes)}
}

// reservation is one claim's part of the budget.
type reservation struct {
	budget           *budget
	fullBatch, large int64
	// loaded is set once records were claimed under it.
	loaded bool
}

func largeWeight(size int) int64 { return int64(min(max(size, batchBytes), largeBytes/2)) }

// reserve waits until a record of this size may be loaded.
func (b *budget) reserve(ctx context.Context, size int) (*reservation, error) {
	if size <= smallBytes {
		return &reservation{budget: b}, nil
	}
	weight := largeWeight(size)
	if err := b.large.Acquire(ctx, weight); err != nil {
		return nil, err
	}
	return &reservation{budget: b, large: weight}, nil
}

// limit returns the bytes to claim: a full batch if there is room for one.
func (r *reservation) limit() int {
	if r.large == 0 && r.fullBatch == 0 {
		if !r.budget.fullBatches.TryAcquire(batchBytes) {
			return smallBytes
		}
		r.fullBatch = batchBytes
	}
	return batchBytes
}

// fit adjusts the reservation to a size, and reports whether there is room for it now.
func (r *reservation) fit(size int) bool {
	switch {
	case size <= smallBytes:
		r.free()
	case int64(size) > r.fullBatch && largeWeight(size) > r.large:
		if !r.budget.large.TryAcquire(largeWeight(size) - r.large) {
			return false
		}
		r.large = largeWeight(size)
	}
	return true
}

func (r *reservation) free() {
	r.budget.fullBatches.Release(r.fullBatch)
	r.budget.large.Release(r.large)
	r.fullBatch, r.large = 0, 0
}

// reserveNext waits for room for the record that a claim on queue would load first.
func (s *Sidecar) reserveNext(stop context.Context, queue string) (*reservation, error) {
	size, err := s.nextSize(stop, queue)
	if err != nil {
		return nil, err
	}
	if size > smallBytes {
		slow := time.AfterFunc(time.Minute, func() {
			s.log.Warn("a large retry waits for other large ones to be sent", zap.String("queue", queue))
		})
		defer slow.Stop()
	}
	return s.budget.reserve(stop, size)
}

// nextSize is a forecast, since another sidecar may store or claim meanwhile.
func (s *Sidecar) nextSize(ctx context.Context, queue string) (int, error) {
	if seen, ok := s.budget.seenSmall.Load(queue); ok && time.Since(seen.(time.Time)) < smallFor {
		return 0, nil
	}
	largest, err := s.schedule.Largest(ctx, queue)
	if err != nil {
		return 0, err
	}
	if largest <= smallBytes {
		s.budget.seenSmall.Store(queue, time.Now())
		return largest, nil
	}
	size, found, err := s.schedule.NextSize(ctx, queue)
	if !found {
		// The claim may take over an expired lease.
		return largest, err
	}
	return size, err
}

func bytesIn(batch *schedule.Batch) (total int) {
	for _, claim := range batch.Claims {
		total += len(claim.Record.Message)
	}
	return total
}

// freeAfter gives a reservation back once its records are no longer being sent.
func (s *Sidecar) freeAfter(sending *sync.WaitGroup, room *reservation) {
	s.background.Go(func() {
		sending.Wait()
		if room.large > batchBytes && room.loaded {
			// Sending makes several copies of a message, which must be gone before the next is loaded.
			s.broker.CloseIdle()
			runtime.GC()
		}
		room.free()
	})
}
