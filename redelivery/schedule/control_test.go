package schedule

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"redeliver/test/rig"
)

func TestPause(t *testing.T) {
	f := start(t)
	check(t, f.Pause(t.Context(), orders))
	f.add(0, "a", "b")
	equal(t, "next", f.expect(Limits{}).Next, Never)
	equal(t, "paused", f.stats().Paused, true)
	f.expect(Limits{Count: 1, Force: true}, "a")
	check(t, f.Resume(t.Context(), orders))
	f.expect(Limits{}, "b")
}

func TestDueNowKeepsTheOrderAndResets(t *testing.T) {
	f := start(t)
	var entries []Entry
	for i, message := range numbers(3500) {
		entries = append(entries,
			Entry{orders, time.Duration(i) * time.Second, Record{7, sample.FirstFailure, "503", []byte(message)}})
	}
	slices.Reverse(entries)
	f.store(entries...)
	before := f.stats().Now.Truncate(time.Millisecond)
	count, err := f.DueNow(t.Context(), orders)
	check(t, err)
	equal(t, "count", count, 3500)

	batch := f.expect(Limits{Count: 5000}, numbers(3500)...)
	for _, claim := range batch.Claims {
		if claim.Record.Attempt != 1 || claim.Record.FirstFailure.Before(before) {
			t.Fatalf("not reset: %+v", claim)
		}
	}
	equal(t, "oldest failure", f.stats().OldestFailure, batch.Claims[0].Record.FirstFailure)
	f.finish(batch)
	equal(t, "oldest failure", f.stats().OldestFailure, time.Time{})

	f.store(Entry{orders, 0, sample})
	equal(t, "a later record", f.claim(Limits{}).Claims[0].Record, sample)
}

func TestPullInMovesOnlyWhatIsBeyond(t *testing.T) {
	f := start(t)
	f.store(entry(orders, 50*time.Minute, "c"), entry(orders, 40*time.Minute, "b"), entry(orders, 5*time.Minute, "a"))
	stored, due := time.Now(), f.stats().NextDue
	moved, err := f.PullIn(t.Context(), orders, 20*time.Minute)
	check(t, err)
	equal(t, "moved", moved, 2)
	equal(t, "next due", f.stats().NextDue, due)
	counts, err := f.DueHistogram(t.Context(), orders, []time.Duration{10 * time.Minute, 21 * time.Minute})
	check(t, err)
	equal(t, "histogram", counts, []int{1, 2, 0})
	equal(t, "first failure kept",
		f.expect(Limits{Force: true}, "a", "b", "c").Claims[2].Record.FirstFailure.After(stored), false)
}

func TestOutageGate(t *testing.T) {
	f := start(t)
	f.add(0, "a")
	f.add(time.Minute, "b", "c")
	f.store(Entry{orders, time.Hour, sample})
	f.gate(true, 0)
	if next := f.expect(Limits{}).Next; next < time.Second || next > time.Minute {
		t.Errorf("next claim in %v, want when the hold lapses", next)
	}
	written, err := f.WriteOutage(t.Context(), orders, 0, nil, false, 0)
	check(t, err)
	equal(t, "a write at an old version", written, false)

	f.gate(true, 2)
	f.expect(Limits{Count: 1}, "a")
	f.gate(true, KeepAllowance)
	f.expect(Limits{}, "b")
	f.expect(Limits{})
	got := f.outage()
	equal(t, "outage", got, Outage{
		State: []byte("state\x00"), Version: 3, FirstFailures: 3, FailedAgain: 1, Released: 2, Held: true, Waiting: 2,
		Now: got.Now,
	})
	equal(t, "held", f.stats().Held, true)

	f.add(0, "d")
	f.server.Do("HINCRBY", "{shop}:state:orders", "held_until", -time.Minute.Milliseconds())
	got = f.outage()
	equal(t, "held", got.Held, false)
	f.expect(Limits{}, "d")
}

func TestStatsOfManyQueuesAndMessagesLeft(t *testing.T) {
	f := start(t)
	var entries []Entry
	for i := range 120 {
		entries = append(entries, slices.Repeat([]Entry{entry(fmt.Sprintf("a%03d", i), 0, "m")}, i+1)...)
	}
	f.store(entries...)
	for _, sidecar := range []string{"one", "one", "two", "withdrawn"} {
		check(t, f.ReportLeft(t.Context(), sidecar, map[string]Left{orders: {2, "a map body"}}))
	}
	check(t, f.ReportLeft(t.Context(), "withdrawn", nil))
	f.server.Do("HSET", "{shop}:left", "dead",
		fmt.Sprint(time.Now().Add(-2*LeftLifetime).UnixMicro(), ` {"version":1,"queues":{"orders":{"count":9}}}`))

	stats, err := f.Stats(t.Context())
	check(t, err)
	equal(t, "queues", len(stats), 121)
	for i, queue := range stats[:120] {
		equal(t, queue.Queue, queue.Records(), i+1)
	}
	equal(t, "left", stats[120].Left, Left{4, "a map body"})
	check(t, f.ReportLeft(t.Context(), "two", nil))
	equal(t, "reports kept", f.server.Client().HKeys(t.Context(), "{shop}:left").Val(), []string{"one"})
}

// watch returns a function that checks the next thing told, and allows for the time that telling it took.
func (f fixture) watch() (expectTold func(cause, queue string, in time.Duration)) {
	type event struct {
		queue string
		in    time.Duration
	}
	events, ended := make(chan event, 1000), make(chan struct{})
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		defer close(ended)
		f.Watch(ctx, func(queue string, in time.Duration) { events <- event{queue, in} })
	}()
	f.t.Cleanup(func() { stop(); <-ended })
	return func(cause, queue string, in time.Duration) {
		f.t.Helper()
		select {
		case got := <-events:
			if got.queue != queue || got.in > in+time.Millisecond || got.in < in/2 {
				f.t.Fatalf("%s: told %v, want %s in %v", cause, got, queue, in)
			}
		case <-time.After(rig.Patience):
			f.t.Fatalf("%s: nothing told", cause)
		}
	}
}

func TestWatchIsToldWheneverAClaimMovesCloser(t *testing.T) {
	f := start(t)
	f.add(50*time.Minute, "a")
	expectTold := f.another(Options{}).watch()
	expectTold("start", orders, 50*time.Minute)

	f.add(55*time.Minute, "later, so not told")
	f.add(20*time.Minute, "b")
	expectTold("store", orders, 20*time.Minute)
	_, err := f.DueNow(t.Context(), orders)
	check(t, err)
	expectTold("due now", orders, 0)

	check(t, f.Pause(t.Context(), orders))
	check(t, f.Resume(t.Context(), orders))
	expectTold("resume", orders, 0)

	batch := f.claim(Limits{})
	check(t, f.Return(t.Context(), batch, batch.IDs(), 0))
	expectTold("return", orders, 0)

	f.gate(true, 0)
	f.gate(true, 1)
	expectTold("allowance", orders, 0)
	f.claim(Limits{})
	f.gate(false, 0)
	expectTold("end of hold", orders, 0)

	f.claim(Limits{})
	f.server.Restart()
	expectTold("reconnection, with a lease open", orders, f.Lease())
	f.store(entry("an odd\nname", 0, "c"))
	expectTold("store after reconnection", "an odd\nname", 0)
}
