package main

import (
	"cmp"
	"context"
	"os"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"redeliver/test/rig"
)

const (
	// Classic rounds a job's start up to the next 500 ms, so no two sends can name the same instant. Whoever
	// releases the messages is therefore frozen from before the first is due until after the last.
	freezeBefore = 200 * time.Millisecond
	freezeAfter  = 800 * time.Millisecond
)

// dueAtOnce times the release of a backlog that is overdue all at once. It ends, on Classic, when the queue has
// counted the last message. Artemis counts a scheduled message from the start, so there a consumer must have it.
func dueAtOnce(w workload) func(*trial) {
	return func(t *trial) {
		queue, count := t.newQueue(), t.scaled(w.count)
		t.startSidecars(w, queue)
		due := t.scheduleBacklog(w, queue, count)

		var consumed []rig.Delivery
		var consuming errgroup.Group
		t.Cleanup(func() { _ = consuming.Wait() })
		onArtemis := t.broker.Kind == rig.Artemis
		if onArtemis {
			consuming.Go(func() (err error) {
				consumed, err = t.driver.Drain(queue, count)
				return err
			})
			t.await("consumers subscribed", 1, func() int { return t.broker.Stats(t, queue).Consumers })
		} else {
			time.Sleep(time.Until(due) - 2*freezeBefore)
			t.expect("messages were released early", t.broker.Count(t, queue), 0)
		}

		time.Sleep(time.Until(due) - freezeBefore)
		t.signalServers(syscall.SIGSTOP)
		frozen := time.Now()
		time.Sleep(time.Until(due) + freezeAfter)
		var thawed time.Time
		t.usage = t.measureProfiled(func() {
			thawed = time.Now()
			t.signalServers(syscall.SIGCONT)
			if onArtemis {
				t.must(consuming.Wait())
			} else {
				t.await("messages reached the queue", count, func() int { return t.broker.Count(t, queue) })
			}
		})

		took := t.usage.wall
		if onArtemis {
			t.checkArrived(queue, consumed, count, w.size)
			if consumed[0].Time().Before(thawed) {
				t.Fatalf("a message came %s before the clock started", thawed.Sub(consumed[0].Time()))
			}
			took = consumed[count-1].Time().Sub(thawed)
		} else {
			t.drain(queue, count, w.size)
		}
		if frozen.After(due) {
			t.Fatalf("the messages were due %s before the clock could start", frozen.Sub(due))
		}
		t.recordRate(count, took)
	}
}

func (t *trial) signalServers(signal os.Signal) {
	t.broker.Signal(signal)
	for _, sidecar := range t.sidecars {
		sidecar.Signal(signal)
	}
}

// scheduleBacklog puts messages where the contender keeps its retries, and returns when they are due.
// That time must be chosen first, so if loading outlasts it, the backlog is cleared and loaded again.
func (t *trial) scheduleBacklog(w workload, queue string, count int) (due time.Time) {
	load := func() error {
		scheduled := w.load(count)
		scheduled.DueMillis = due.UnixMilli()
		return t.driver.Send(queue, scheduled)
	}
	guess := time.Millisecond
	if t.who != peer {
		waiting, sample := t.openSchedule(), t.sampleRecord(w.size)
		load = func() error { return sample.store(context.Background(), waiting, queue, count, due) }
		guess = 50 * time.Microsecond
	}
	for {
		t.settle()
		start := time.Now()
		due = start.Add(time.Second + cmp.Or(t.loadPace[t.who], guess)*time.Duration(count)*3/2)
		t.must(load())
		t.loadPace[t.who] = time.Since(start) / time.Duration(count)
		if time.Until(due) > 2*freezeBefore {
			return due
		}
		t.Logf("  %s took %s to load, which left no time; loading again", t.who, time.Since(start).Round(time.Millisecond))
		t.drain(queue, count, w.size)
	}
}
