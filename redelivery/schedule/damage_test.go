package schedule

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"redeliver/test/rig"
)

func TestADamagedQueueIsLeftOutOfAStore(t *testing.T) {
	f := start(t)
	f.server.Do("SET", "{shop}:records:broken", "text")
	err := f.Store(t.Context(), []Entry{entry(orders, 0, "a"), entry("broken", 0, "b"), entry("last", 0, "c")})
	var partial *StoreError
	if !errors.As(err, &partial) || !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), ":records:broken") {
		t.Fatalf("got %v, want a StoreError that names the key", err)
	}
	equal(t, "failed", slices.Collect(maps.Keys(partial.Failed)), []string{"broken"})
	f.expect(Limits{}, "a")
	last, err := f.Claim(t.Context(), "last", Limits{})
	check(t, err)
	equal(t, "claimed", messages(last), []string{"c"})
}

func TestALackingCommandIsARefusal(t *testing.T) {
	t.Parallel()
	for name, options := range map[string][]rig.RedisOption{"system": nil, "recent": {rig.RedisWithWaitAOF()}} {
		t.Run(name, func(t *testing.T) {
			f := start(t, options...)
			f.server.Do("ACL", "SETUSER", "default", "-sadd")
			err := f.Store(t.Context(), []Entry{entry(orders, 0, "a")})
			if !errors.Is(err, ErrCredentials) || !strings.Contains(err.Error(), "SADD") {
				t.Fatalf("got %v, want a refusal that names the command", err)
			}
		})
	}
}

func TestADamagedQueueStopsNoOther(t *testing.T) {
	f := start(t)
	ctx := t.Context()
	bounds := func(d time.Duration) map[string]time.Duration {
		return map[string]time.Duration{"broken": d, orders: d}
	}
	f.store(entry("broken", time.Hour, "a"), entry(orders, time.Hour, "b"))
	check(t, errorOf(f.Tighten(ctx, bounds(time.Hour))))
	mend := f.server.Damage("{shop}:due:broken")

	stats, err := f.Stats(ctx)
	check(t, err)
	equal(t, "damage is told", errors.Is(stats[0].Err, ErrDamaged), true)
	equal(t, "waiting", stats[1].Waiting, 1)
	equal(t, "damage is an error by name", errors.Is(errorOf(f.Stats(ctx, "broken")), ErrDamaged), true)

	pulledIn, err := f.Tighten(ctx, bounds(time.Minute))
	equal(t, "Tighten tells of it", errors.Is(err, ErrDamaged), true)
	equal(t, "pulled in", pulledIn[orders], 1)

	f.server.Do("DEL", "{shop}:due:orders")
	restored, err := f.Repair(ctx, "broken", orders)
	equal(t, "Repair tells of it", errors.Is(err, ErrDamaged), true)
	equal(t, "restored", restored, map[string]int{orders: 1})

	mend()
	pulledIn, err = f.Tighten(ctx, bounds(time.Minute))
	check(t, err)
	equal(t, "pulled in once mended", pulledIn, map[string]int{"broken": 1})
}

func TestRepairPutsBackOnlyOrphansAndInSteps(t *testing.T) {
	const orphans, prefix = 3000, `{s[h]*p\}:`
	f := start(t).another(Options{Name: `s[h]*p\`})
	f.add(0, "claimed", "quarantined")
	batch := f.claim(Limits{})
	check(t, f.Quarantine(t.Context(), batch, batch.IDs()[1:]))
	f.add(time.Hour, numbers(orphans)...)
	f.server.Do("DEL", prefix+"due:orders")
	f.add(time.Hour, "waiting")
	f.server.Do("DEL", prefix+"queues", prefix+"wake")
	equal(t, "orphaned", f.stats().Orphaned, orphans)

	step, err := f.run(t.Context(), repairScript, f.keys(orders), "0")
	check(t, err)
	step.text()
	first := step.count()
	equal(t, "a step is short", first > 0 && first < 500, true)
	queues, err := f.FindQueues(t.Context())
	check(t, err)
	restored, err := f.Repair(t.Context(), queues...)
	check(t, err)
	equal(t, "restored", restored, map[string]int{orders: orphans - first})
	f.expectCounts(orphans+1, 1, 1)
	equal(t, "due", len(f.claim(Limits{Count: 2 * orphans}).Claims), orphans)
}

func TestRepairLeasesABatchThatHasNoLease(t *testing.T) {
	f := start(t)
	f.add(0, "a")
	f.claim(Limits{})
	f.server.Do("DEL", "{shop}:leases:orders")
	check(t, errorOf(f.Repair(t.Context(), orders)))
	f.expect(Limits{}, "a")
}
