package openwire

import (
	"context"

	"redeliver/broker"
	"redeliver/broker/classic"
)

// browsePrefetch is small, since Classic takes quadratic time to forget deliveries that are left open.
const browsePrefetch = 1200

// Browse acknowledges as it goes, which for a browser removes nothing. It ends at a dispatch with no message.
func (c *conn) Browse(ctx context.Context, options broker.BrowseOptions, visit broker.Visitor) error {
	number := c.lastNumber.Add(1)
	from := &subscription{id: c.consumerID(number)}
	dispatches, ended := make(chan dispatch, 16), make(chan struct{})
	defer close(ended)
	c.onDispatch.Store(new(func(d dispatch, _ int) {
		if d.consumer == number {
			select {
			case dispatches <- d:
			case <-ended:
			}
		}
	}))
	wanted := broker.Subscription{Selector: options.Selector, Prefetch: browsePrefetch}
	info := consumerInfo(from.id, queueNamed(classic.ExistingOnly(options.Queue)), wanted, true)
	if info.err != nil {
		return info.err
	}
	answer := c.ask(info)
	_ = c.write(info)

	var first arrival
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-c.life.Done():
			return refusal(options.Queue, context.Cause(c.life))
		case err := <-answer:
			if err != nil {
				return refusal(options.Queue, err)
			}
		case d := <-dispatches:
			if d.delivery == nil {
				return c.write(remove(from.id))
			}
			from.received++
			last := arrival{from, from.received, d.delivery.Queue, d.id}
			if first.id == nil {
				first = last
			}
			if from.received%(browsePrefetch/3) == 0 {
				_ = c.write(ack(standardAck, first, last, nil))
				first.id = nil
			}
			if err := visit(d.delivery); err != nil {
				return err
			}
		}
	}
}
