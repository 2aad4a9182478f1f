package redelivery

import (
	"testing"

	"redeliver/broker"
)

func TestBudget(t *testing.T) {
	b := newBudget()
	take := func(size int) (*reservation, bool) {
		room := &reservation{budget: b}
		return room, room.fit(size)
	}
	first, _ := take(broker.MaxMessageBytes)
	if _, fits := take(broker.MaxMessageBytes); !fits {
		t.Error("one large record keeps out another")
	}
	if _, fits := take(smallBytes + 1); fits {
		t.Error("a third large record fits")
	}
	total := 0
	for range activeReleases + stalledReleases {
		room, err := b.reserve(t.Context(), smallBytes)
		if err != nil {
			t.Fatal(err)
		}
		limit := room.limit()
		if total += limit; !room.fit(limit) {
			t.Fatalf("a batch of %d bytes does not fit its own limit", limit)
		}
	}
	if total > 48<<20 {
		t.Errorf("batches of small records take %d bytes", total)
	}
	first.free()
	if _, fits := take(broker.MaxMessageBytes); !fits {
		t.Error("what was freed is not to be had")
	}
}
