package redelivery

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"redeliver/broker"
	"redeliver/redelivery/schedule"
	"redeliver/redelivery/wait"
)

const (
	// sampleBytes bounds the failures that are kept to try their queues with.
	sampleBytes = 16 << 20
	// retakeAfter is how soon a queue with no sample is tried again, over a new connection.
	retakeAfter = time.Minute
	// maxUnstored bounds the failures that are passed over, since the connection keeps a handle on each.
	maxUnstored = 100_000
)

// sample is a failure that Redis did not take.
type sample struct {
	delivery *broker.Delivery
	entry    schedule.Entry
}

// unstored looks after the queues whose failures Redis does not take, for one connection of the intake.
// Those stay unacknowledged on the broker. One of each queue is kept and stored again and again; once that works,
// a new connection gets the rest.
type unstored struct {
	*intake
	consumer  broker.Consumer
	reconnect func()
	trying    sync.WaitGroup
	// These belong to the intake's goroutine.
	queues       map[string]bool
	count, bytes int

	mu      sync.Mutex
	samples map[string]sample
}

func newUnstored(in *intake, consumer broker.Consumer, reconnect func()) *unstored {
	return &unstored{
		intake: in, consumer: consumer, reconnect: reconnect, queues: map[string]bool{}, samples: map[string]sample{},
	}
}

// passesOver reports whether a failure in queue must stay on the broker, and counts it if so.
func (u *unstored) passesOver(queue string) bool {
	if u.queues[queue] {
		u.count++
	}
	return u.queues[queue]
}

// add notes a failure that could not be stored.
func (u *unstored) add(stop, work context.Context, failure sample, cause error) {
	queue, size := failure.entry.Queue, len(failure.entry.Record.Message)
	if u.passesOver(queue) {
		return
	}
	if len(u.queues) == 0 {
		u.trying.Go(func() { u.tryUntilMended(stop, work) })
	}
	u.queues[queue] = true
	u.health.queueStore.noteQueue(queue, cause)
	if u.bytes >= sampleBytes {
		time.AfterFunc(retakeAfter, u.reconnect)
		return
	}
	u.bytes += size
	u.mu.Lock()
	defer u.mu.Unlock()
	u.samples[queue] = failure
}

func (u *unstored) tryUntilMended(stop, work context.Context) {
	for wait.For(stop, longestPause) {
		u.mu.Lock()
		samples := maps.Clone(u.samples)
		u.mu.Unlock()
		var entries []schedule.Entry
		for _, failure := range samples {
			entries = append(entries, failure.entry)
		}
		failed, err := u.store(work, entries)
		if err != nil {
			continue
		}
		for queue, failure := range samples {
			if failed[queue] == nil {
				u.noteStored(failure.entry)
				// If this fails the connection is gone, and it is about to end in any case.
				_ = u.consumer.Ack(work, []*broker.Delivery{failure.delivery})
				u.reconnect()
			}
		}
	}
}

// waitIfFull holds the intake until the connection ends, once it has passed over too many.
func (u *unstored) waitIfFull(stop context.Context) {
	if u.count >= maxUnstored {
		u.log.Error("too many failures cannot be stored; the whole intake waits until they can")
		<-stop.Done()
	}
}

// close is for when the connection ends: the broker then offers the failures anew, to any sidecar.
func (u *unstored) close() {
	u.trying.Wait()
	for queue := range u.queues {
		u.health.queueStore.noteQueue(queue, nil)
	}
}

// store returns why each queue that was left out failed. With no error, all other entries are durable.
func (in *intake) store(work context.Context, entries []schedule.Entry) (failed map[string]error, err error) {
	if in.inDoubt.Load() {
		return nil, errInDoubt
	}
	err = in.schedule.Store(work, entries)
	var partial *schedule.StoreError
	if errors.As(err, &partial) {
		return partial.Failed, nil
	}
	return nil, err
}
