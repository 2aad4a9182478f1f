package redelivery

import (
	"context"
	"sync"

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
)

// budget bounds the bytes that releases have in hand, over all queues.
type budget struct {
	fullBatches, large *semaphore.Weighted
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
	// sending counts the sends of its records that go on in the background.
	sending sync.WaitGroup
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

func bytesIn(batch *schedule.Batch) (total int) {
	for _, claim := range batch.Claims {
		total += len(claim.Record.Message)
	}
	return total
}
