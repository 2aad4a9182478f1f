package schedule

import (
	"fmt"
	"reflect"
	"testing"
	"time"

	"redeliver/test/rig"
)

const orders = "orders"

// fixture is a schedule on a real server, with calls that must succeed.
type fixture struct {
	*Schedule
	t      testing.TB
	server *rig.Redis
}

func start(t *testing.T, options ...rig.RedisOption) fixture {
	t.Helper()
	rig.RequireServers(t)
	t.Parallel()
	return connect(t, rig.StartRedis(t, options...), Options{})
}

func connect(t testing.TB, server *rig.Redis, options Options) fixture {
	t.Helper()
	if options.Name == "" {
		options.Name = "shop"
	}
	if options.Addresses == nil {
		options.Addresses = []string{server.Address()}
	}
	if options.Lease == 0 {
		options.Lease = 10 * time.Minute
	}
	s, err := Open(options)
	check(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return fixture{s, t, server}
}

// another is a second sidecar on the same server.
func (f fixture) another(options Options) fixture { return connect(f.t, f.server, options) }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s: got %.300s, want %.300s", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

func entry(queue string, delay time.Duration, message string) Entry {
	return Entry{queue, delay, Record{Attempt: 1, FirstFailure: time.Now(), Message: []byte(message)}}
}

func numbers(count int) []string {
	messages := make([]string, count)
	for i := range messages {
		messages[i] = fmt.Sprint(i)
	}
	return messages
}

func (f fixture) store(entries ...Entry) {
	f.t.Helper()
	check(f.t, f.Store(f.t.Context(), entries))
}

func (f fixture) add(delay time.Duration, messages ...string) {
	f.t.Helper()
	var entries []Entry
	for _, message := range messages {
		entries = append(entries, entry(orders, delay, message))
	}
	f.store(entries...)
}

func (f fixture) claim(limits Limits) *Batch {
	f.t.Helper()
	batch, err := f.Claim(f.t.Context(), orders, limits)
	check(f.t, err)
	return batch
}

// expect claims once, and checks which messages that gave.
func (f fixture) expect(limits Limits, want ...string) *Batch {
	f.t.Helper()
	batch := f.claim(limits)
	equal(f.t, "claimed", messages(batch), want)
	return batch
}

func (f fixture) awaitClaim(limits Limits) (batch *Batch) {
	f.t.Helper()
	rig.Eventually(f.t, "a record to be due", func() bool {
		batch = f.claim(limits)
		return len(batch.Claims) > 0
	})
	return batch
}

func (f fixture) finish(batch *Batch) {
	f.t.Helper()
	check(f.t, f.Finish(f.t.Context(), batch, batch.IDs()))
}

func (f fixture) stats() QueueStats {
	f.t.Helper()
	stats, err := f.Stats(f.t.Context(), orders)
	check(f.t, err)
	return stats[0]
}

func (f fixture) expectCounts(waiting, claimed, quarantined int) {
	f.t.Helper()
	got := f.stats()
	equal(f.t, "waiting, claimed, quarantined", []int{got.Waiting, got.Claimed, got.Quarantined},
		[]int{waiting, claimed, quarantined})
}

func (f fixture) outage() Outage {
	f.t.Helper()
	outage, err := f.ReadOutage(f.t.Context(), orders)
	check(f.t, err)
	return outage
}

func (f fixture) gate(held bool, allowance int) {
	f.t.Helper()
	written, err := f.WriteOutage(f.t.Context(), orders, f.outage().Version, []byte("state\x00"), held, allowance)
	check(f.t, err)
	equal(f.t, "gate written", written, true)
}

func messages(batch *Batch) (texts []string) {
	for _, claim := range batch.Claims {
		texts = append(texts, string(claim.Record.Message))
	}
	return texts
}
