package redelivery

import (
	"cmp"
	"sync"
	"time"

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
	// blockedAfter is how long a claim may hold its room before nobody counts on getting that back.
	blockedAfter = 5 * time.Second
)

// budget bounds the bytes that releases have in hand, over all queues.
type budget struct {
	fullBatches *semaphore.Weighted

	mu sync.Mutex
	// held has the parts of largeBytes that are in use, and wanted those that queues wait for.
	held   map[*reservation]share
	wanted map[string]share
}

type share struct {
	weight int64
	since  time.Time
}

func newBudget() *budget {
	return &budget{
		fullBatches: semaphore.NewWeighted(fullBatchBytes),
		held:        map[*reservation]share{},
		wanted:      map[string]share{},
	}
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

// reserve returns room for a record of this size, or else how long the queue has waited for it.
// A queue that gets none must ask again or call stopWaiting.
func (b *budget) reserve(queue string, size int) (reserved *reservation, waited time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	reserved = &reservation{budget: b}
	want := share{largeWeight(size), cmp.Or(b.wanted[queue].since, time.Now())}
	delete(b.wanted, queue)
	if size <= smallBytes || b.grant(reserved, want) {
		return reserved, 0
	}
	b.wanted[queue] = want
	return nil, time.Since(want.since)
}

func (b *budget) stopWaiting(queue string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.wanted, queue)
}

// grant leaves room for any queue that has waited longer, unless blocked claims keep that one out in any case.
// The caller holds mu.
func (b *budget) grant(r *reservation, want share) bool {
	var used, blocked, kept int64
	for _, held := range b.held {
		used += held.weight
		if time.Since(held.since) >= blockedAfter {
			blocked += held.weight
		}
	}
	for _, other := range b.wanted {
		if other.since.Before(want.since) && blocked+other.weight <= largeBytes {
			kept = max(kept, other.weight)
		}
	}
	if used-r.large+want.weight+kept > largeBytes {
		return false
	}
	r.large, b.held[r] = want.weight, share{want.weight, time.Now()}
	return true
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
		r.budget.mu.Lock()
		defer r.budget.mu.Unlock()
		return r.budget.grant(r, share{largeWeight(size), time.Now()})
	}
	return true
}

func (r *reservation) free() {
	r.budget.fullBatches.Release(r.fullBatch)
	r.budget.mu.Lock()
	defer r.budget.mu.Unlock()
	delete(r.budget.held, r)
	r.fullBatch, r.large = 0, 0
}

func bytesIn(batch *schedule.Batch) (total int) {
	for _, claim := range batch.Claims {
		total += len(claim.Record.Message)
	}
	return total
}
