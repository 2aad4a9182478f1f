package broker

import (
	"context"
	"fmt"
	"strings"
	"time"
)

// Subscription says what a Consumer reads. An option that Capabilities do not offer is an error.
type Subscription struct {
	// Queues are names or wildcard patterns.
	Queues   []string
	Selector Selector
	// Exclusive puts this consumer ahead of the queue's others.
	Exclusive bool
	// Prefetch is about how many deliveries the broker may send ahead. Zero is the protocol's default.
	Prefetch int
	// WaitForAcks has Close wait until the broker has read every ack.
	WaitForAcks bool
	// CumulativeAck promises that every delivery goes to Client.Move, none ahead of an earlier one, which is much
	// faster. The broker then keeps back the messages whose headers it would hide.
	CumulativeAck bool
	// Origin asks that each delivery's Failure.Origin tell truly whether it failed in this queue.
	Origin string
	// Epoch asks for Delivery.Newer.
	Epoch time.Time
}

// OtherOrigin is the origin of a message that failed elsewhere than in Subscription.Origin.
const OtherOrigin = "another queue"

// CloseTimeout is how long a consumer's Close may take.
func (s Subscription) CloseTimeout() time.Duration {
	if s.WaitForAcks {
		// A broker that is hung up on forgets the acks that it has not read.
		return 2 * time.Minute
	}
	return CloseTimeout
}

// ReadsSeveral tells whether deliveries may come from more than one queue.
func (s Subscription) ReadsSeveral() bool {
	return len(s.Queues) > 1 || strings.ContainsAny(strings.Join(s.Queues, ""), "*>#")
}

// unsupportedOption names an option that a server would otherwise ignore.
func (s Subscription) unsupportedOption(can Capabilities) string {
	switch {
	case s.Exclusive && !can.ConsumerPriority:
		return "put one consumer ahead of the others"
	case s.CumulativeAck && !can.CumulativeAck:
		return "acknowledge cumulatively"
	case len(s.Selector.IDs) > 0 && !can.SelectsByID:
		return "select messages by id"
	case !s.Epoch.IsZero() && !can.ShowsArrival:
		return "tell when a message arrived"
	}
	return ""
}

// Consumer is a connection that consumes. Ack may be called beside Next, and beside itself.
type Consumer interface {
	Server() Server
	// Next waits for a delivery, then returns those that have arrived, up to limit. Ending ctx ends only the wait.
	Next(ctx context.Context, limit int) ([]*Delivery, error)
	// Ack lets the broker forget deliveries. It does not wait for an answer: a lost ack is a duplicate.
	Ack(ctx context.Context, deliveries []*Delivery) error
	// Confirm waits until the broker has acted on all acks so far, which bounds what a fault can duplicate.
	// It is called in turn with Next.
	Confirm(ctx context.Context) error
	// Abort is Close as a crash would do it, so that each open delivery may count as a failed one.
	// It is for probes in a scratch queue.
	Abort()
	// Close hands back all that is not acknowledged.
	Close()
}

// Delivery is a message that the broker still holds.
type Delivery struct {
	// Message bears no redelivery header of the broker's or Camel's: what they said is in Failure.
	Message *Message
	// Queue is where the message lies, or "" if the broker did not say.
	Queue       string
	Redelivered bool
	// Newer is set if the message is known to have reached Queue after Subscription.Epoch.
	Newer   bool
	Failure Failure
	// Problem says why the message cannot be carried whole. Message is then only partly filled.
	Problem error
	// Handle belongs to the Consumer.
	Handle uint64
}

// Consume opens a connection of its own that reads the subscription.
func (c *Client) Consume(ctx context.Context, subscription Subscription) (Consumer, error) {
	return connect(ctx, c, func(conn Conn) (Consumer, error) {
		server := conn.Server()
		if option := subscription.unsupportedOption(server.Capabilities); option != "" {
			return nil, fmt.Errorf("%s cannot %s", server.Name(), option)
		}
		consumer, err := conn.Consume(ctx, subscription)
		if err != nil {
			return nil, err
		}
		checked := checkedConsumer{Consumer: consumer, sizeLimit: &c.sizeLimit}
		if server.AcksByID && subscription.ReadsSeveral() {
			checked.twins = &twins{open: map[string][]twin{}}
		}
		return checked, nil
	})
}

// checkedConsumer leaves on the broker what that is known to refuse back.
type checkedConsumer struct {
	Consumer
	sizeLimit *sizeLimit
	// twins is nil where an ack cannot be mistaken.
	twins *twins
}

func (c checkedConsumer) Next(ctx context.Context, limit int) ([]*Delivery, error) {
	deliveries, err := c.Consumer.Next(ctx, limit)
	for _, delivery := range deliveries {
		if c.sizeLimit.refuses(delivery.Message) {
			delivery.Problem, delivery.Handle = ErrOversize, 0
		}
		if delivery.Problem != nil && c.Server().LeftWarning != "" {
			delivery.Problem = fmt.Errorf("%w. %s", delivery.Problem, c.Server().LeftWarning)
		}
	}
	if c.twins != nil {
		c.twins.received(deliveries)
	}
	return deliveries, err
}

func (c checkedConsumer) Ack(ctx context.Context, deliveries []*Delivery) error {
	if c.twins == nil {
		return c.Consumer.Ack(ctx, deliveries)
	}
	c.twins.mu.Lock()
	defer c.twins.mu.Unlock()
	return c.Consumer.Ack(ctx, c.twins.release(deliveries))
}

func (c checkedConsumer) Transact(ctx context.Context, moves []Move) error {
	err := c.Consumer.(Transactor).Transact(ctx, moves)
	if c.twins != nil && err == nil {
		c.twins.mu.Lock()
		defer c.twins.mu.Unlock()
		for _, move := range moves {
			c.twins.release([]*Delivery{move.Delivery})
		}
	}
	return err
}
