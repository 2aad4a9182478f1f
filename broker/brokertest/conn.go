package brokertest

import (
	"context"
	"errors"
	"maps"
	"net"
	"regexp"
	"slices"
	"strings"
	"time"

	"redeliver/broker"
)

// conn is a Conn, a Sender and a Consumer in one.
type conn struct {
	*Broker
	id           string
	subscription broker.Subscription
	pattern      *regexp.Regexp
	ended        error
}

func (b *Broker) open(context.Context, broker.Link) (broker.Conn, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.down {
		return nil, ErrDown
	}
	c := &conn{Broker: b, id: broker.NewID()}
	b.conns = append(b.conns, c)
	return c, nil
}

func (c *conn) Server() broker.Server {
	return broker.Server{Dialect: dialect{c.Broker}, Capabilities: c.Capabilities}
}

func (c *conn) Sender(context.Context) (broker.Sender, error) { return c, nil }

func (c *conn) Alive() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.ended == nil
}

func (c *conn) Close() { c.change(func() { c.end(net.ErrClosed) }) }
func (c *conn) Abort() { c.change(func() { c.end(ErrDown) }) }

func (c *conn) end(why error) {
	c.ended = why
	c.conns = slices.DeleteFunc(c.conns, func(other *conn) bool { return other == c })
	for _, q := range c.queues {
		for _, e := range q.entries {
			if e.holder == c {
				e.holder = nil
				e.Redelivered = e.Redelivered || c.Capabilities.HandBackMarks || !errors.Is(why, net.ErrClosed)
			}
		}
	}
}

// await calls try, with the broker locked, after each change until it is done.
func (c *conn) await(ctx context.Context, try func() (done bool)) error {
	for {
		c.mu.Lock()
		changed, err := c.changed, c.ended
		done := err != nil || try()
		c.mu.Unlock()
		if done {
			c.change(func() {})
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (c *conn) Send(ctx context.Context, name string, messages []*broker.Message, _ bool) []error {
	moves := make([]broker.Move, len(messages))
	for i, message := range messages {
		moves[i] = broker.Move{Queue: name, Message: message}
	}
	return broker.FailUnanswered(make([]error, len(messages)), c.Transact(ctx, moves))
}

// Transact also serves Send and Ack, whose moves have no Delivery or no Queue.
func (c *conn) Transact(ctx context.Context, moves []broker.Move) (refusal error) {
	err := c.await(ctx, func() bool {
		for _, move := range moves {
			target := c.queues[move.Queue]
			switch {
			case move.Delivery != nil && c.held(move.Delivery) == nil:
				refusal = broker.ErrMustStay
			case target != nil && target.blocked:
				return false
			case target != nil && target.refusal != nil:
				refusal = target.refusal
			}
		}
		for i := 0; i < len(moves) && refusal == nil; i++ {
			c.apply(moves[i])
		}
		return true
	})
	return errors.Join(err, refusal)
}

func (c *conn) apply(move broker.Move) {
	if move.Delivery != nil {
		c.remove(move.Delivery.Queue, c.held(move.Delivery))
	}
	if move.Queue != "" {
		sent := move.Message.Clone()
		sent.ID, sent.Timestamp = "", time.Time{}
		c.add(move.Queue, broker.Delivery{Message: sent})
	}
}

func (c *conn) held(delivery *broker.Delivery) *entry {
	for _, e := range c.entries(delivery.Queue) {
		if e.Handle == delivery.Handle && e.holder == c && e.Problem == nil {
			return e
		}
	}
	return nil
}

func (c *conn) Ack(ctx context.Context, deliveries []*broker.Delivery) error {
	moves := make([]broker.Move, len(deliveries))
	for i, delivery := range deliveries {
		moves[i] = broker.Move{Delivery: delivery, Delete: true}
	}
	return c.Transact(ctx, moves)
}

func (c *conn) Confirm(ctx context.Context) error { return c.Transact(ctx, nil) }

var wildcards = strings.NewReplacer(`\*`, `[^.]+`, ">", ".+")

func (c *conn) Consume(_ context.Context, subscription broker.Subscription) (broker.Consumer, error) {
	patterns := make([]string, len(subscription.Queues))
	for i, name := range subscription.Queues {
		patterns[i] = wildcards.Replace(regexp.QuoteMeta(name))
	}
	c.change(func() {
		c.subscription, c.pattern = subscription, regexp.MustCompile("^("+strings.Join(patterns, "|")+")$")
	})
	return c, nil
}

func (c *conn) reads(name string) bool { return c.pattern != nil && c.pattern.MatchString(name) }

func (c *conn) Next(ctx context.Context, limit int) (deliveries []*broker.Delivery, err error) {
	err = c.await(ctx, func() bool {
		for _, name := range slices.Sorted(maps.Keys(c.queues)) {
			excludes := func(other *conn) bool { return other.subscription.Exclusive && other.reads(name) }
			if !c.reads(name) || !c.subscription.Exclusive && slices.ContainsFunc(c.conns, excludes) {
				continue
			}
			for _, e := range c.entries(name) {
				if len(deliveries) < limit && e.holder == nil && e.matches(c.subscription.Selector) {
					e.holder = c
					deliveries = append(deliveries, e.delivery())
					epoch := c.subscription.Epoch
					deliveries[len(deliveries)-1].Newer = !epoch.IsZero() && !e.arrived.Before(epoch)
				}
			}
		}
		return len(deliveries) > 0
	})
	return deliveries, err
}

func (c *conn) Browse(_ context.Context, options broker.BrowseOptions, visit broker.Visitor) error {
	if !c.Capabilities.CanBrowse {
		return errors.New("this broker cannot browse")
	}
	var shown []*broker.Delivery
	c.mu.Lock()
	for _, e := range c.entries(options.Queue) {
		if e.matches(options.Selector) && (e.holder == nil || c.Capabilities.BrowseShowsHeld) {
			shown = append(shown, e.delivery())
		}
	}
	c.mu.Unlock()
	if c.BrowseLimit > 0 {
		shown = shown[:min(len(shown), c.BrowseLimit)]
	}
	for _, delivery := range shown {
		if err := visit(delivery); err != nil {
			return err
		}
	}
	return nil
}

func (c *conn) ProbeWrite(_ context.Context, name string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.queue(name).refusal
}

func (c *conn) ProbeFailure(context.Context, string, string) error { return errors.ErrUnsupported }
