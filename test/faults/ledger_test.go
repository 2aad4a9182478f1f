// Package faults puts numbered messages through failing servers, links and sidecars, and accounts for each.
// REDELIVER_FAULTS=long gives the full run; REDELIVER_SEED picks other faults.
package faults

import (
	"cmp"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"redeliver/test/rig"
)

var long = os.Getenv("REDELIVER_FAULTS") == "long"

func TestMain(m *testing.M) { rig.Main(m) }

// scale picks the size for this run.
func scale[T any](short, full T) T {
	if long {
		return full
	}
	return short
}

// ledger records how each numbered message ended: processed, or read from a dead-letter queue.
type ledger struct {
	mu        sync.Mutex
	sent      int
	originals map[int]string
	tally     tally
	lastEntry time.Time
}

type tally struct {
	sent, lost, changed, duplicates int
	// strangers are duplicates that lack their twin's OriginalMessageId.
	strangers int
	// firstChange says how the first changed message differed.
	firstChange string
}

func (t tally) ended() int { return t.sent - t.lost }

func newLedger() *ledger { return &ledger{originals: map[int]string{}} }

// issue numbers a run of messages.
func (l *ledger) issue(count int) rig.Numbered {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sent += count
	return rig.Numbered{First: l.sent - count, Count: count, Template: template}
}

func (l *ledger) record(d rig.Delivery) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lastEntry = time.Now()
	if changes := l.changes(d); len(changes) > 0 {
		l.tally.changed++
		l.tally.firstChange = cmp.Or(l.tally.firstChange, strings.Join(changes, "; "))
		return
	}
	if d.Failed {
		return
	}
	if twin, seen := l.originals[d.Seq]; !seen {
		l.originals[d.Seq] = d.OriginalID
	} else if l.tally.duplicates++; twin != d.OriginalID || twin == "" {
		l.tally.strangers++
	}
}

// now counts what has not ended yet as lost.
func (l *ledger) now() tally {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.tally.sent, l.tally.lost = l.sent, l.sent-len(l.originals)
	return l.tally
}

func (l *ledger) missing() (numbers []int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for number := range l.sent {
		if _, ended := l.originals[number]; !ended {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

// close waits until every message has ended, or nothing has been delivered for as long as patience.
func (l *ledger) close(t testing.TB, patience time.Duration) tally {
	start := time.Now()
	rig.EventuallyWithin(t, time.Hour, "the ledger to close", func() bool {
		open := l.now().lost
		l.mu.Lock()
		defer l.mu.Unlock()
		return open == 0 || min(time.Since(l.lastEntry), time.Since(start)) > patience
	})
	return l.now()
}

// consume has a consumer write to the ledger.
func (l *ledger) consume(t testing.TB, broker *rig.Broker, options rig.ConsumerOptions) *rig.Consumer {
	// In an intake, a message has the broker's headers on it and has met no sidecar, so only its body is judged.
	options.Lean, options.OnDelivery = strings.HasPrefix(options.Queue, "RETRY."), l.record
	return broker.Judge().Consume(t, options)
}

func (l *ledger) wantWhole(t testing.TB, duplicatesAllowed int) tally {
	t.Helper()
	got := l.close(t, rig.Patience)
	if got.lost > 0 || got.changed > 0 || got.strangers > 0 || got.duplicates > duplicatesAllowed {
		t.Errorf("%+v; want none lost, changed or strange, and at most %d duplicates", got, duplicatesAllowed)
	}
	return got
}
