package schedule

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
)

func TestADamagedQueueIsLeftOutOfAStore(t *testing.T) {
	f := start(t)
	f.server.Do("SET", "{shop}:records:broken", "text")
	err := f.Store(t.Context(), []Entry{entry(orders, 0, "a"), entry("broken", 0, "b"), entry("last", 0, "c")})
	var partial *StoreError
	if !errors.As(err, &partial) || !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), "{shop}:records:broken") {
		t.Fatalf("got %v, want a StoreError that names the key", err)
	}
	equal(t, "failed", slices.Collect(maps.Keys(partial.Failed)), []string{"broken"})
	f.expect(Limits{}, "a")
	last, err := f.Claim(t.Context(), "last", Limits{})
	check(t, err)
	equal(t, "claimed", messages(last), []string{"c"})
}
