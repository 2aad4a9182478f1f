package transfer

import (
	"cmp"
	"errors"

	"redeliver/broker"
)

// unsupported is why a message with a Problem stays.
const unsupported = "unsupported"

// Tally counts a queue's messages by what a Transfer does with them.
type Tally struct {
	Wanted int
	// Left is keyed by what Transfer.Leave said.
	Left map[string]int
	// Newer are those that came too late for this transfer.
	Newer int
	// Unsupported would go but for their Problem, of which one is given.
	Unsupported int
	Problem     string
}

// Seen is the sum of all counts.
func (t *Tally) Seen() int {
	seen := t.Wanted + t.Newer + t.Unsupported
	for _, count := range t.Left {
		seen += count
	}
	return seen
}

func (t *Tally) count(why string, delivery *broker.Delivery) {
	if why == unsupported {
		t.Unsupported++
		t.Problem = delivery.Problem.Error()
		return
	}
	if t.Left == nil {
		t.Left = map[string]int{}
	}
	t.Left[why]++
}

// whyItStays says why a message stays, or "" if it is to go.
func (t *Transfer) whyItStays(delivery *broker.Delivery) string {
	if t.Leave != nil {
		if why := t.Leave(delivery); why != "" {
			return why
		}
	}
	delivery.Problem = cmp.Or(delivery.Problem, t.unsupported[delivery.Message.ID])
	const headersAdded = 6
	if !t.Delete && len(delivery.Message.Properties)+headersAdded > broker.MaxProperties {
		delivery.Problem = errors.Join(delivery.Problem, broker.ErrTooLarge)
	}
	if delivery.Problem != nil {
		return unsupported
	}
	return ""
}
