package faults

import (
	"cmp"
	"context"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
	"time"

	"redeliver/test/rig"
)

// The short run deals each fault once among the pairs of broker and protocol. The long one gives each pair all, over and over.
func TestNothingIsLostInAStormOfFaults(t *testing.T) {
	rig.RequireServers(t)
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("REDELIVER_SEED"), "1"), 10, 64)
	if err != nil {
		t.Fatal(err)
	}
	// A skewed clock means building all of Go anew, which the short run has no time for.
	other := scale(rig.Plain, skewedBinary)(t)
	dealer := rand.New(rand.NewPCG(seed, 0))
	var deck []int
	for range scale(1, 14) {
		deck = append(deck, dealer.Perm(len(faults))...)
	}

	pairs := rig.Pairs(rig.Classic6, rig.Artemis)
	for i, pair := range pairs {
		hand := deck[i*len(deck)/len(pairs) : (i+1)*len(deck)/len(pairs)]
		random := rand.New(rand.NewPCG(seed, uint64(i+1)))
		t.Run(string(pair.Kind)+"/"+pair.Protocol, func(t *testing.T) {
			t.Parallel()
			storm(newWorld(t, pair.Kind, pair.Protocol, other), random, hand, scale(4000, 250_000))
		})
	}
}

func storm(w *world, random *rand.Rand, hand []int, messages int) {
	share, worst := messages/len(hand)+1, 0
	for _, index := range hand {
		before, start := w.ledger.now(), time.Now()
		var load sync.WaitGroup
		load.Go(func() { w.produce(share) })
		// The fault strikes once a seeded part of the wave has ended, while the rest is in every stage of its way.
		strikeAt := before.sent + share/10 + random.IntN(share/2)
		rig.EventuallyWithin(w, 5*rig.Patience, "the wave to build up", func() bool { return w.ledger.now().ended() >= strikeAt })
		underWay := w.ledger.now().lost
		faults[index].inject(w, random)
		load.Wait()

		// All comes to rest before the next fault, so that each duplicate is charged to the fault that made it.
		w.settle()
		duplicates := w.ledger.wantWhole(w, before.duplicates+batch).duplicates - before.duplicates
		worst = max(worst, duplicates)
		w.Logf("%-32s struck with %5d under way: %4d duplicates, at rest after %.0f s", faults[index].name, underWay, duplicates, time.Since(start).Seconds())
		if missing := w.ledger.missing(); len(missing) > 0 {
			w.Fatalf("of the wave that began with %d, these never ended: %v", before.sent, missing[:min(len(missing), 50)])
		}
	}
	w.Logf("%d faults: %+v; at most %d duplicates from one fault", len(hand), w.ledger.now(), worst)

	stats, err := w.schedule.Stats(context.Background(), "orders")
	if err != nil || stats[0].Records() != w.spoiled {
		w.Errorf("Redis keeps %+v, %v; want the %d unreadable records", stats, err, w.spoiled)
	}
}

func TestTheLedgerSeesALoss(t *testing.T) {
	rig.RequireServers(t)
	t.Parallel()
	const store = "if len(entries) > 0 {"
	careless := rig.Variant(t, filepath.Join(rig.Root(), "redelivery", "intake.go"), store, store+" _ = consumer.Ack(work, retried); retried = nil;")
	s := newEnv(t, "stomp")
	config := s.config("initial_delay: 50ms")
	sidecar := rig.StartVariant(t, careless, config)
	s.Redis.Kill()
	s.fail(100)
	rig.Eventually(t, "the early ack", func() bool { return s.Broker.Count(t, s.Intake()) < 100 })
	sidecar.Kill()
	s.Redis.Start()
	rig.StartSidecar(t, config)
	s.Broker.AwaitCount(t, s.Intake(), 0)
	if got := s.ledger.close(t, 3*time.Second); got.lost == 0 {
		t.Errorf("%+v; want a loss", got)
	} else {
		t.Logf("with the ack before the write: %+v", got)
	}
}
