package schedule

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"redeliver/test/rig"

	safety "redeliver/broker/check"
)

func expectUnsafe(t *testing.T, err error, fix string) {
	t.Helper()
	var unsafe *safety.UnsafeError
	if !errors.As(err, &unsafe) || !strings.Contains(unsafe.Fix, fix) {
		t.Fatalf("got %v, want an unsafe Redis with the fix %q", err, fix)
	}
}

func (f fixture) tryStore() error { return f.Store(f.t.Context(), []Entry{entry(orders, 0, "tried")}) }

// hasWaitAOF depends on the version of the machine's own Redis.
func (f fixture) hasWaitAOF() bool {
	found, err := f.readFacts(f.t.Context(), f.server.Client())
	check(f.t, err)
	return found.hasWaitAOF()
}

func TestSetUps(t *testing.T) {
	for _, c := range []struct {
		durability Durability
		setting    string
		waitAOF    bool
		fix        string // none if it is safe
	}{
		{Fsync, "appendonly no", false, "appendonly yes"},
		{Fsync, "appendfsync everysec", false, "appendfsync always"},
		{Fsync, "appendfsync everysec", true, ""},
		{Fsync, "appendfsync no", true, "appendfsync always"},
		{Fsync, "no-appendfsync-on-rewrite yes", false, "no-appendfsync-on-rewrite no"},
		{Fsync, "maxmemory-policy allkeys-lru", false, "noeviction"},
		{Fsync, "maxmemory-policy volatile-lru", false, ""},
		{Replica, "appendonly no", false, "replicaof"},
		{None, "appendonly no", false, ""},
		{None, "maxmemory-policy allkeys-random", false, "noeviction"},
	} {
		t.Run(string(c.durability)+" "+c.setting, func(t *testing.T) {
			options := []rig.RedisOption{rig.RedisSettings(c.setting)}
			if c.waitAOF {
				options = append(options, rig.RedisWithWaitAOF())
			}
			f := start(t, options...).another(Options{Durability: c.durability})
			if c.fix == "" || c.setting == "appendfsync everysec" && f.hasWaitAOF() {
				check(t, f.Verify(t.Context()))
				check(t, f.tryStore())
				return
			}
			expectUnsafe(t, f.Verify(t.Context()), c.fix)
			expectUnsafe(t, f.tryStore(), c.fix)
			f.expectCounts(0, 0, 0)
		})
	}
}

func TestRedisThatTurnsUnsafeFailsStoresWithoutPilingUpCopies(t *testing.T) {
	f := start(t)
	f.add(0, "a")
	f.server.Do("CONFIG", "SET", "appendfsync", "no")
	for range 5 {
		expectUnsafe(t, f.tryStore(), "appendfsync always")
	}
	f.expectCounts(2, 0, 0)
	f.server.Restart()
	check(t, f.tryStore())
	f.server.RestartWith("appendonly no")
	expectUnsafe(t, f.tryStore(), "appendonly yes")
}

func TestAwayIsNeitherUnsafeNorRefused(t *testing.T) {
	f := start(t)
	f.server.Kill()
	if err := f.Verify(t.Context()); err == nil || isUnsafe(err) || errors.Is(err, ErrCredentials) {
		t.Fatalf("got %v", err)
	}
	f.server.Start()
	rig.Eventually(t, "Redis to be found again", func() bool { return f.Verify(t.Context()) == nil })
}

func TestCredentialsAndTLS(t *testing.T) {
	pki := rig.NewPKI(t)
	f := start(t, rig.RedisTLS(pki), rig.RedisPassword("s3cret"), rig.RedisSettings(
		// The account that docs/redis.md gives.
		"user least on >s3cret ~{shop}:* &{shop}:* +@all -@dangerous +info +config|get",
		"user mute on >s3cret ~* +@all",
		"user keyless on >s3cret &* +@all",
	))
	for _, account := range [][2]string{{"", ""}, {"", "wr0ng"}, {"nobody", "s3cret"}, {"mute", "s3cret"}, {"keyless", "s3cret"}} {
		err := f.another(Options{TLS: pki.ClientConfig(t), Username: account[0], Password: account[1]}).Verify(t.Context())
		if !errors.Is(err, ErrCredentials) || strings.Contains(err.Error(), "s3cret") || strings.Contains(err.Error(), "wr0ng") {
			t.Errorf("%q: got %v", account, err)
		}
	}
	for _, user := range []string{"", "least"} {
		allowed := f.another(Options{TLS: pki.ClientConfig(t), Username: user, Password: "s3cret"})
		check(t, allowed.Verify(t.Context()))
		allowed.add(0, "a")
		allowed.finish(allowed.expect(Limits{}, "a"))
	}
}

func TestFullRedisCanEmptyItself(t *testing.T) {
	f := start(t, rig.RedisSettings("maxmemory 6mb"))
	chunk := slices.Repeat([]Entry{entry(orders, 0, strings.Repeat("x", 10_000))}, 20)
	var err error
	for stored := 0; err == nil && stored < 100; stored++ {
		err = f.Store(t.Context(), chunk)
	}
	if !errors.Is(err, ErrFull) {
		t.Fatalf("got %v", err)
	}
	f.server.Do("CONFIG", "SET", "maxmemory", "4mb") // so that it is still full for each call below
	check(t, f.Verify(t.Context()))
	_, err = f.Epoch(t.Context())
	check(t, err)
	check(t, f.RecordFirstContents(t.Context(), "DLQ", "first"))
	check(t, f.RecordFirstContents(t.Context(), "DLQ", "second"))
	contents, err := f.FirstContents(t.Context(), "DLQ")
	check(t, err)
	equal(t, "the first contents", contents, "first")
	check(t, f.Pause(t.Context(), orders))
	check(t, f.Resume(t.Context(), orders))
	check(t, f.ReportLeft(t.Context(), "one", map[string]Left{orders: {1, "why"}}))
	_, err = f.DueNow(t.Context(), orders)
	check(t, err)
	f.gate(false, 0)
	batch := f.claim(Limits{Count: 2})
	check(t, f.Renew(t.Context(), batch))
	check(t, f.Quarantine(t.Context(), batch, batch.IDs()[:1]))
	check(t, f.Return(t.Context(), batch, batch.IDs()[1:], 0))
	equal(t, "still full", errors.Is(f.tryStore(), ErrFull), true)
	for f.stats().Waiting > 0 {
		f.finish(f.claim(Limits{Count: 20}))
	}
	rig.Eventually(t, "room", func() bool { return f.tryStore() == nil })
}

func TestBadOptionsAreRefused(t *testing.T) {
	one := []string{"127.0.0.1:0"}
	for want, options := range map[string]Options{
		"braces":             {Name: "a}b", Addresses: one},
		"empty":              {Addresses: one},
		"no address":         {Name: "a"},
		"several addresses":  {Name: "a", Addresses: slices.Repeat(one, 2)},
		"master name":        {Name: "a", Addresses: one, Mode: Sentinel},
		"only database 0":    {Name: "a", Addresses: one, Mode: Cluster, DB: 1},
		"unknown durability": {Name: "a", Addresses: one, Durability: "fsinc"},
	} {
		if _, err := Open(options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
