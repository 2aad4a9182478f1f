package stomp

import (
	"context"
	"fmt"
	"net"
	"strings"

	"redeliver/broker"
	"redeliver/broker/classic"
)

// browseAhead is small, and the broker acknowledges each message as it sends it, which for a browser
// removes nothing. Classic takes quadratic time to forget those left open, and blocks the queue meanwhile.
const browseAhead = "1000"

func (c *conn) Browse(ctx context.Context, options broker.BrowseOptions, visit broker.Visitor) error {
	if !c.Server().CanBrowse {
		return fmt.Errorf("%s cannot show a queue over STOMP without consuming it: "+
			"use --broker amqp://%s, or configure management",
			c.Server().Name(), net.JoinHostPort(c.link.Host, "5672"))
	}
	var hidden map[string]bool
	if !options.Quick {
		var err error
		if hidden, err = c.findHidden(ctx, options.Queue); err != nil {
			return err
		}
	}
	return c.pass(ctx, options.Queue, c.selector(options.Selector), func(f *frame) error {
		from := subscription{queue: options.Queue}
		if hidden[f.get("message-id")] {
			from.problem = errHidden
		}
		return visit(deliveryOf(c.variant, from, f))
	})
}

// findHidden returns the ids of the messages that frames misreport. A browser with a selector gives
// up at the first page that holds no match, so one without has the broker load the queue first.
func (c *conn) findHidden(ctx context.Context, queue string) (map[string]bool, error) {
	if err := c.pass(ctx, queue, "", func(*frame) error { return nil }); err != nil {
		return nil, err
	}
	hidden := map[string]bool{}
	return hidden, c.pass(ctx, queue, hiddenSelector, func(f *frame) error {
		hidden[f.get("message-id")] = true
		return nil
	})
}

func (c *conn) pass(ctx context.Context, queue, selector string, visit func(*frame) error) error {
	frames, ended := make(chan *frame, 1), make(chan struct{})
	// A browse that is ended early still has frames ahead of the goodbye's receipt.
	defer close(ended)
	c.onMessage.Store(new(func(f *frame) {
		select {
		case frames <- f:
		case <-ended:
		}
	}))
	id := c.newID()
	subscribe := newFrame("SUBSCRIBE", "id", id, "destination", c.existingOnly(queue),
		"browser", "true", "ack", "auto", "activemq.prefetchSize", browseAhead)
	if selector != "" {
		subscribe.add("selector", selector)
	}
	c.askReceipt(subscribe)
	_ = c.write(subscribe)
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-c.life.Done():
			return refusal(queue, context.Cause(c.life))
		case f := <-frames:
			// A message can have a property called browser, but it always has a timestamp too.
			if f.get("browser") == "end" && f.index("timestamp") < 0 {
				return c.write(newFrame("UNSUBSCRIBE", "id", id))
			}
			if err := visit(f); err != nil {
				return err
			}
		}
	}
}

// existingOnly is classic.ExistingOnly for STOMP, where the broker drops a comma at the end. A virtual topic's queue
// shows nothing to the longer list, so it is named alone.
func (c *conn) existingOnly(queue string) string {
	if strings.HasPrefix(queue, "Consumer.") {
		return c.destination(queue)
	}
	return classic.ExistingOnly(c.destination(queue)) + c.destination(queue)
}
