package schedule

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"redeliver/test/rig"
)

func TestRecordComesBackWholeAndLeavesNothing(t *testing.T) {
	f := start(t)
	f.store(Entry{orders, 0, sample}, Entry{orders, 0, sample})
	f.expectCounts(2, 0, 0)
	equal(t, "oldest failure", f.stats().OldestFailure, sample.FirstFailure)

	batch := f.claim(Limits{})
	equal(t, "claims of twin entries", len(batch.Claims), 2)
	equal(t, "record", batch.Claims[1].Record, sample)
	f.expectCounts(0, 2, 0)
	f.expect(Limits{Force: true})

	f.finish(batch)
	equal(t, "next", f.claim(Limits{}).Next, Never)
	keys := f.server.Client().Keys(t.Context(), "*").Val()
	slices.Sort(keys)
	equal(t, "keys left", keys,
		[]string{"{shop}:meta", "{shop}:queues", "{shop}:receipts", "{shop}:state:orders", "{shop}:writers"})
	equal(t, "no key expires", strings.Contains(f.server.Client().Info(t.Context(), "keyspace").Val(), "expires=0"),
		true)
}

func TestNeverEarly(t *testing.T) {
	f := start(t)
	f.add(time.Hour, "late")
	for delay := 100 * time.Microsecond; delay < 30*time.Millisecond; delay += 1300 * time.Microsecond {
		before, err := f.Now(t.Context())
		check(t, err)
		f.add(delay, "soon")
		batch := f.awaitClaim(Limits{})
		equal(t, "claimed", messages(batch), []string{"soon"})
		if due := batch.Claims[0].Due; due.Before(before.Add(delay)) || batch.Now.Before(due) {
			t.Fatalf("stored after %v for %v: due %v, claimed %v", before, delay, due, batch.Now)
		}
		f.finish(batch)
	}
	batch := f.expect(Limits{})
	equal(t, "next claim", batch.Now.Add(batch.Next), f.stats().NextDue)
}

func TestLargeBatchKeepsItsOrder(t *testing.T) {
	f := start(t)
	f.add(0, numbers(9000)...)
	batch := f.expect(Limits{Count: 9000}, numbers(9000)...)
	check(t, f.Return(t.Context(), batch, batch.IDs(), 0))
	f.finish(f.expect(Limits{Count: 9000}, numbers(9000)...))
	f.expectCounts(0, 0, 0)
}

func TestLimits(t *testing.T) {
	f := start(t)
	f.add(0, "a", "b", "c", "d", "e", "f")
	size := len(entry(orders, 0, "a").Record.appendTo(nil))
	f.expect(Limits{Count: 2}, "a", "b")
	f.expect(Limits{Bytes: 1}, "c")
	f.expect(Limits{Bytes: 2 * size}, "d", "e")
	f.expectCounts(1, 5, 0)
	large := strings.Repeat("x", 10*size)
	f.add(0, "g", large, "h")
	f.expect(Limits{Bytes: 5 * size}, "f", "g")
	f.expect(Limits{Bytes: 5 * size}, large)
	f.expect(Limits{Bytes: 5 * size}, "h")
}

func TestOnlyTheOwnerMovesAClaim(t *testing.T) {
	f := start(t)
	dead := f.another(Options{Lease: 20 * time.Millisecond})
	f.add(0, "a", "b")
	stale := dead.expect(Limits{}, "a", "b")
	taken := f.awaitClaim(Limits{})
	equal(t, "taken over unchanged", taken.Claims, stale.Claims)

	equal(t, "stale renew", dead.Renew(t.Context(), stale), ErrLeaseLost)
	equal(t, "stale finish", dead.Finish(t.Context(), stale, stale.IDs()), ErrLeaseLost)
	check(t, dead.Return(t.Context(), stale, stale.IDs(), 0))
	check(t, dead.Quarantine(t.Context(), stale, stale.IDs()))
	f.expectCounts(0, 2, 0)

	check(t, f.Finish(t.Context(), taken, taken.IDs()[:1]))
	check(t, f.Return(t.Context(), taken, taken.IDs(), time.Minute))
	f.expect(Limits{})
	equal(t, "returned record", f.expect(Limits{Force: true}, "b").Claims[0].Record, stale.Claims[1].Record)
}

func TestRenewKeepsAClaim(t *testing.T) {
	f := start(t)
	f.add(0, "a")
	batch := f.another(Options{Lease: time.Millisecond}).expect(Limits{}, "a")
	check(t, f.Renew(t.Context(), batch))
	rig.Eventually(t, "the first lease to pass", func() bool {
		return f.stats().Now.Sub(batch.Now) > 5*time.Millisecond
	})
	if next := f.expect(Limits{}).Next; next < 5*time.Minute || next > f.Lease()+time.Millisecond {
		t.Errorf("next claim in %v, want the end of the lease", next)
	}
}

func TestUnreadableRecordsAreKeptAndOfferedAgain(t *testing.T) {
	f := start(t)
	f.add(0, "corrupt", "newer", "good")
	ids := f.server.Client().ZRange(t.Context(), "{shop}:due:orders", 0, -1).Val()
	f.server.Do("HSET", "{shop}:records:orders", ids[0], "\x01garbage", ids[1], "\x02the future")

	batch := f.expect(Limits{}, "", "", "good")
	if !errors.Is(batch.Claims[0].Err, ErrCorrupt) || !errors.Is(batch.Claims[1].Err, ErrUnknownVersion) {
		t.Fatalf("got %+v", batch.Claims)
	}
	check(t, f.Quarantine(t.Context(), batch, batch.IDs()[:2]))
	check(t, f.Finish(t.Context(), batch, batch.IDs()[2:]))
	f.expectCounts(0, 0, 2)
	f.expect(Limits{Force: true})
	equal(t, "kept", f.server.Do("HGET", "{shop}:records:orders", ids[1]), "\x02the future")

	// A low ceiling shortens the minute.
	again := f.another(Options{Ceiling: 10 * time.Millisecond}).awaitClaim(Limits{})
	equal(t, "offered again", again.Claims[0].ID, ID(ids[0]))
}

func TestNothingLiesBeyondTheCeiling(t *testing.T) {
	f := start(t)
	f.add(10*time.Hour, numbers(2500)...)
	if stats := f.stats(); stats.NextDue.Sub(stats.Now) > time.Hour {
		t.Fatalf("stored for %v", stats.NextDue.Sub(stats.Now))
	}
	lower := f.another(Options{Ceiling: time.Minute})
	upcoming, err := lower.Upcoming(t.Context())
	check(t, err)
	equal(t, "upcoming", upcoming, map[string]time.Duration{orders: 0})
	rig.Eventually(t, "the claims to pull all in", func() bool { return lower.expect(Limits{}).Next > 0 })
	counts, err := f.DueHistogram(t.Context(), orders, []time.Duration{0, time.Minute})
	check(t, err)
	equal(t, "histogram", counts, []int{0, 2500, 0})
	f.expect(Limits{Count: 2500, Force: true}, numbers(2500)...)
}

func TestRateHoldsAcrossSidecars(t *testing.T) {
	f := start(t)
	sidecars := []fixture{f, f.another(Options{})}
	const rate, total = 200, 100
	f.add(0, numbers(total+3)...)
	began := f.stats().Now
	for released, turn := 0, 0; released < total; turn++ {
		batch := sidecars[turn%2].claim(Limits{Count: total - released, RatePerSecond: rate})
		released += len(batch.Claims)
		if allowed := 1 + rate*batch.Now.Sub(began).Seconds(); float64(released) > allowed {
			t.Fatalf("released %d, allowed %.1f", released, allowed)
		}
		time.Sleep(batch.Next / 2)
	}
	slow := Limits{RatePerSecond: 0.01}
	equal(t, "claims at a slow rate", len(f.awaitClaim(slow).Claims), 1)
	if next := f.expect(slow).Next; next < time.Minute {
		t.Errorf("next claim in %v, want nearly 100s", next)
	}
	equal(t, "claims once the rate is lifted", len(f.claim(Limits{}).Claims), 2)
}

func TestClaimOlder(t *testing.T) {
	f := start(t)
	var entries []Entry
	var want, got []string
	for i, message := range numbers(3000) {
		entries = append(entries, entry(orders, time.Hour, message))
		if i%3 == 0 {
			entries[i].Record.FirstFailure = time.Now().Add(-2*time.Hour - time.Duration(i)*time.Second)
			want = append(want, message)
		}
	}
	f.store(entries...)
	f.gate(true, 0)
	check(t, f.ClaimOlder(t.Context(), orders, time.Hour, Limits{Count: 100, Bytes: 1000}, func(batch *Batch) error {
		got = append(got, messages(batch)...)
		return f.Finish(t.Context(), batch, batch.IDs())
	}))
	slices.Sort(got)
	slices.Sort(want)
	equal(t, "claimed", got, want)
	equal(t, "oldest failure", f.stats().OldestFailure.UnixMilli(), entries[1].Record.FirstFailure.UnixMilli())
	f.expectCounts(2000, 0, 0)
}

func TestNamesDatabasesAndQueuesStayApart(t *testing.T) {
	f := start(t)
	queues := []string{"", "a", "a ", "a:b", "{x}", "}:due:y", "büro.注文", "a\r\nb\x00", "*.>", "%d"}
	sidecars := map[string]fixture{"one": f, "name": f.another(Options{Name: "shop:due"}),
		"db": f.another(Options{DB: 1})}
	for label, sidecar := range sidecars {
		var entries []Entry
		for _, queue := range queues {
			entries = append(entries, entry(queue, 0, label+queue))
		}
		sidecar.store(entries...)
	}
	for label, sidecar := range sidecars {
		known, err := sidecar.Queues(t.Context())
		check(t, err)
		equal(t, "queues", known, slices.Sorted(slices.Values(queues)))
		for _, queue := range queues {
			batch, err := sidecar.Claim(t.Context(), queue, Limits{})
			check(t, err)
			equal(t, "claimed", messages(batch), []string{label + queue})
		}
	}
}
