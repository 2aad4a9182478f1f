package broker

import (
	"context"
	"errors"
	"fmt"
)

// ErrEnough is what a Visitor returns to end a browse early with no error.
var ErrEnough = errors.New("seen enough")

// ErrPreview is the Problem of a message that only management showed.
var ErrPreview = errors.New("management shows only the start of a long body or header; " +
	"only AMQP shows it whole, if Artemis is sure to convert it")

// Visitor is shown a browsed delivery, which cannot be acknowledged. Its error ends the browse.
type Visitor = func(*Delivery) error

// BrowseOptions say what a browse reads.
type BrowseOptions struct {
	Queue    string
	Selector Selector
	// Quick allows a Problem to be missed where finding it takes further passes.
	Quick bool
	// Origin is as in a Subscription. Only Client.Browse heeds it.
	Origin string
}

// BrowseResult is how far a browse got.
type BrowseResult struct {
	Seen int `json:"seen"`
	// Depth is the broker's own count, or nil without management.
	Depth *int `json:"depth"`
	// Missing is set if management shows that there is no such queue.
	Missing bool `json:"missing,omitempty"`
	// CutShort says why some messages were not seen, and what to do about it.
	CutShort string `json:"cut_short,omitempty"`
	// SetAside counts what the broker dead-lettered meanwhile; see Capabilities.ReadingDeadLetters.
	SetAside int `json:"set_aside,omitempty"`
	// MayFailConversion means that management showed a message which the broker may fail to convert.
	MayFailConversion bool `json:"-"`
}

// Browse shows visit the messages of a queue in order, leaves them as they are, and finds out whether it saw all.
func (c *Client) Browse(ctx context.Context, options BrowseOptions, visit Visitor) (result BrowseResult, err error) {
	before, err := c.Admin(ctx).Queue(ctx, options.Queue)
	switch {
	case errors.Is(err, ErrNoQueue):
		return BrowseResult{Depth: new(0), Missing: true}, nil
	case err == nil:
		result.Depth = &before.Depth
	case !errors.Is(err, ErrUnavailable):
		return result, err
	}
	server, err := c.Server(ctx)
	if err != nil {
		return result, err
	}
	err = server.Browse(ctx, c, options, &result, func(delivery *Delivery) error {
		result.Seen++
		return visit(delivery)
	})
	if errors.Is(err, ErrEnough) {
		return result, nil
	}
	if err != nil || result.Depth == nil {
		return result, err
	}
	after, err := c.Admin(ctx).Queue(ctx, options.Queue)
	// Only what lay in the queue both before and after counts as unseen.
	stayed := min(before.Depth, after.Depth-(after.Enqueued-before.Enqueued))
	if err == nil && result.Seen < stayed {
		result.CutShort = fmt.Sprintf("the broker shows only %d of the %d messages in %s. %s",
			result.Seen, stayed, options.Queue, server.ExplainUnseen(result.Seen, after))
	}
	return result, err
}

// BrowseOnce is one plain pass over a queue, with none of Browse's checks.
func (c *Client) BrowseOnce(ctx context.Context, options BrowseOptions, visit Visitor) error {
	return c.WithConn(ctx, func(conn Conn) error {
		return conn.Browse(ctx, options, func(delivery *Delivery) error {
			delivery.Queue = options.Queue
			return visit(delivery)
		})
	})
}
