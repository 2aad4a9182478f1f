package transfer

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"redeliver/broker"
	"redeliver/broker/brokertest"
)

var (
	harmless = brokertest.New().Capabilities
	reorders = with(func(c *broker.Capabilities) { c.HandBackReorders, c.AtomicMove = true, false })
	marks    = with(func(c *broker.Capabilities) { c.HandBackReorders, c.HandBackMarks = true, true })
	hides    = broker.Capabilities{}
)

func with(change func(*broker.Capabilities)) broker.Capabilities {
	can := harmless
	change(&can)
	return can
}

func TestChoose(t *testing.T) {
	whole := &Snapshot{Complete: true, Tally: Tally{Wanted: 10}}
	mixed := &Snapshot{Complete: true, Tally: Tally{Wanted: 10, Left: map[string]int{"other": 30}}}
	start := &Snapshot{Tally: mixed.Tally}
	filtered := Transfer{Leave: func(*broker.Delivery) string { return "" }}
	for name, c := range map[string]struct {
		transfer Transfer
		situation
		want strategy
	}{
		"no browse":                  {Transfer{}, situation{can: marks, snapshot: &Snapshot{CannotBrowse: true}}, consumeAll},
		"a hand-back does no harm":   {Transfer{Limit: 3}, situation{can: harmless, snapshot: mixed}, consumeAll},
		"nothing is handed back":     {Transfer{}, situation{can: reorders, snapshot: whole}, consumeAll},
		"a limit would reorder":      {Transfer{Limit: 3}, situation{can: reorders, snapshot: whole}, consumeByID},
		"a filter would reorder":     {filtered, situation{can: reorders, snapshot: mixed}, consumeByID},
		"ids have got nothing":       {filtered, situation{can: reorders, snapshot: mixed, byIDFailed: true}, consumeAll},
		"a selector spares the rest": {filtered, situation{can: marks, snapshot: mixed, selectorFits: true}, consumeSelected},
		"too many for a selector":    {filtered, situation{can: marks, snapshot: mixed}, consumeByID},
		"a limit would mark":         {Transfer{Limit: 3}, situation{can: marks, snapshot: whole, selectorFits: true}, consumeByID},
		"most stay, end unseen":      {filtered, situation{can: marks, snapshot: start, selectorFits: true}, consumeAll},
		"the same in a work queue":   {Transfer{Leave: filtered.Leave, WorkQueue: true}, situation{can: marks, snapshot: start}, consumeByID},
	} {
		c.Transfer, c.wanted = &c.transfer, c.snapshot.Wanted
		c.remaining = (&run{Transfer: c.Transfer}).remaining()
		if got := choose(c.situation); got != c.want {
			t.Errorf("%s: strategy %d, want %d", name, got, c.want)
		}
	}
}

func onEachKind(t *testing.T, test func(*testing.T, *brokertest.Broker, *Transfer)) {
	kinds := map[string]broker.Capabilities{"harmless": harmless, "reorders": reorders, "marks": marks, "hides": hides}
	for name, can := range kinds {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				b := brokertest.New()
				b.Capabilities = can
				route := func(d *broker.Delivery) (string, *broker.Message) { return "to", d.Message }
				test(t, b, &Transfer{Broker: b.Client().WithoutAdmin(), Source: "from", Route: route})
			})
		})
	}
}

func wantTexts(t *testing.T, b *brokertest.Broker, queue string, want ...string) {
	t.Helper()
	if got := b.Texts(queue); !slices.Equal(got, want) {
		t.Errorf("%s holds %.20q, want %.20q", queue, got, want)
	}
}

func TestAllGoInOrder(t *testing.T) {
	onEachKind(t, func(t *testing.T, b *brokertest.Broker, transfer *Transfer) {
		var texts []string
		for i := range previewLimit + 100 {
			texts = append(texts, fmt.Sprint(i))
		}
		b.Put("from", texts...)
		if outcome, err := transfer.Run(t.Context(), nil); err != nil || outcome.Moved != len(texts) {
			t.Errorf("%+v, %v", outcome, err)
		}
		wantTexts(t, b, "from")
		wantTexts(t, b, "to", texts...)
	})
}

func TestWhatStaysIsUnmarkedAndCounted(t *testing.T) {
	onEachKind(t, func(t *testing.T, b *brokertest.Broker, transfer *Transfer) {
		b.Put("from", "stay 1", "go 1", "stay 2")
		b.PutDelivery("from", broker.Delivery{Message: brokertest.Text("odd"), Problem: errors.New("it is odd")})
		b.Put("from", "go 2")
		transfer.Leave = func(d *broker.Delivery) string {
			if strings.HasPrefix(string(d.Message.Body.Data), "stay") {
				return "filtered"
			}
			return ""
		}
		outcome, err := transfer.Run(t.Context(), nil)
		if err != nil || outcome.Left["filtered"] != 2 || outcome.Unsupported != 1 || outcome.Problem != "it is odd" {
			t.Errorf("%+v, %v", outcome, err)
		}
		wantTexts(t, b, "from", "stay 1", "stay 2", "odd")
		wantTexts(t, b, "to", "go 1", "go 2")
		if slices.ContainsFunc(b.Messages("from"), func(d broker.Delivery) bool { return d.Redelivered }) {
			t.Error("what stays is marked redelivered")
		}
	})
}

func TestALimitTakesTheFirst(t *testing.T) {
	onEachKind(t, func(t *testing.T, b *brokertest.Broker, transfer *Transfer) {
		b.Put("from", "1", "2", "3")
		transfer.Limit = 2
		if _, err := transfer.Run(t.Context(), nil); err != nil {
			t.Error(err)
		}
		wantTexts(t, b, "from", "3")
		wantTexts(t, b, "to", "1", "2")
	})
}

func TestDeletingMustBeAskedFor(t *testing.T) {
	onEachKind(t, func(t *testing.T, b *brokertest.Broker, transfer *Transfer) {
		b.Put("from", "order")
		transfer.Route = nil
		if _, err := transfer.Run(t.Context(), nil); err == nil {
			t.Error("a transfer with no route ran")
		}
		wantTexts(t, b, "from", "order")
		transfer.Delete = true
		if outcome, err := transfer.Run(t.Context(), nil); err != nil || outcome.Moved != 1 {
			t.Errorf("%+v, %v", outcome, err)
		}
		wantTexts(t, b, "from")
	})
}

func TestARefusedOrUnansweredSendTakesNothing(t *testing.T) {
	onEachKind(t, func(t *testing.T, b *brokertest.Broker, transfer *Transfer) {
		b.Put("from", "order")
		refusal := &broker.RefusedError{Queue: "to", Reason: "forbidden"}
		b.Refuse("to", refusal)
		if _, err := transfer.Run(t.Context(), nil); !errors.Is(err, refusal) {
			t.Errorf("a refused send gave %v", err)
		}
		b.Block("to", true)
		warned := false
		transfer.Progress = func(_ int, stalled bool) { warned = warned || stalled }
		if _, err := transfer.Run(t.Context(), nil); !warned || err == nil || !strings.Contains(err.Error(), "probably full") {
			t.Errorf("a blocked send gave %v; warned: %v", err, warned)
		}
		wantTexts(t, b, "from", "order")
		wantTexts(t, b, "to")
	})
}

func TestHeldMessagesAreCountedOrUnknown(t *testing.T) {
	onEachKind(t, func(t *testing.T, b *brokertest.Broker, transfer *Transfer) {
		b.Put("from", "held", "free")
		holder, _ := transfer.Broker.Consume(t.Context(), broker.Subscription{Queues: []string{"from"}})
		if _, err := holder.Next(t.Context(), 1); err != nil {
			t.Fatal(err)
		}
		outcome, err := transfer.Run(t.Context(), nil)
		if known := outcome.Held != nil; err != nil || known != b.Capabilities.BrowseShowsHeld || known && *outcome.Held != 1 {
			t.Errorf("%+v, %v", outcome, err)
		}
		wantTexts(t, b, "to", "free")
	})
}
