package dlq

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"redeliver/broker"
)

// Contents says which failures a queue held at one moment, for a broker that notes no time of arrival.
// The zero value knows nothing.
type Contents struct {
	// LastNumber is above the Message.Number of each. STOMP shows those numbers, but cannot browse.
	LastNumber int64 `json:"last_number,omitempty"`
	// Listed means that FormerNumbers has the Message.FormerNumber of each, sorted. AMQP shows only those.
	Listed        bool     `json:"listed,omitempty"`
	FormerNumbers []string `json:"former_numbers,omitempty"`
}

// Contents looks at a queue. It knows nothing of one that cannot be seen whole, or without risk.
func (r Reader) Contents(ctx context.Context, queue string) (Contents, error) {
	server, err := r.Broker.Server(ctx)
	if err != nil {
		return Contents{}, err
	}
	number, err := server.CurrentNumber(ctx, r.Broker)
	if err != nil || number > 0 {
		return Contents{LastNumber: number}, err
	}
	var numbers []string
	scan, err := r.QuickScan(ctx, queue, Filter{}, func(delivery *broker.Delivery) error {
		numbers = append(numbers, delivery.Message.FormerNumber)
		return nil
	})
	if errors.As(err, new(*broker.ExposedError)) || errors.As(err, new(*broker.RefusedError)) {
		return Contents{}, nil
	}
	if err != nil || scan.CutShort != "" {
		return Contents{}, err
	}
	slices.Sort(numbers)
	return Contents{Listed: true, FormerNumbers: slices.Compact(numbers)}, nil
}

// Precede reports whether a message is known to have reached the queue later.
func (c Contents) Precede(m *broker.Message) bool {
	if c.Listed {
		_, held := slices.BinarySearch(c.FormerNumbers, m.FormerNumber)
		return !held && m.FormerNumber != ""
	}
	number, err := strconv.ParseInt(m.Number, 10, 64)
	return err == nil && c.LastNumber > 0 && number > c.LastNumber
}
