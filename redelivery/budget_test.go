package redelivery

import (
	"testing"
	"testing/synctest"
	"time"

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
		room, _ := b.reserve("orders", smallBytes)
		if room == nil {
			t.Fatal("a small record waits")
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

func TestAStreamOfSmallerRecordsDoesNotStarveTheLargest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBudget()
		b.reserve("blocked", 20e6)
		advance(time.Minute)
		var sending []*reservation
		for range 10 {
			for room, _ := b.reserve("smaller", 4e6); room != nil; room, _ = b.reserve("smaller", 4e6) {
				sending = append(sending, room)
			}
			advance(roomPause)
			if len(sending) > 0 {
				sending[0].free()
				sending = sending[1:]
			}
			if room, _ := b.reserve("largest", broker.MaxMessageBytes); room != nil {
				return
			}
		}
		t.Error("the largest record found no room")
	})
}
