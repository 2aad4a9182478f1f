package amqp

import (
	"context"
	"errors"
	"time"

	goamqp "github.com/Azure/go-amqp"

	"redeliver/broker"
)

const (
	// A drain is asked for after firstSilence, and again at longer and longer intervals: Classic can
	// spend the credit that it keeps for its answer on a message.
	firstSilence   = 20 * time.Millisecond
	longestSilence = 2 * time.Second
	// creditStep keeps few messages in flight. Classic takes quadratic time to forget those, and
	// blocks the queue meanwhile.
	creditStep = 500
	// browseTimeout is how long a broker that is alive may leave a drain unanswered.
	browseTimeout = 3 * time.Minute
	// emptyDrainsAtEnd is how many drains in a row must bring nothing. One alone may be Artemis waiting for its socket.
	emptyDrainsAtEnd = 2
)

// Browse reads a queue to its end, once for a connection. The broker answers a drain when it has sent what it has at
// hand, so drains that bring nothing are the end.
func (c *conn) Browse(ctx context.Context, options broker.BrowseOptions, visit broker.Visitor) error {
	drainer := newDrainer()
	defer close(drainer.done)
	c.wire.drainer.Store(drainer)
	address, settleMode := c.browseSource(options.Queue)
	link, err := c.session.NewReceiver(ctx, address, &goamqp.ReceiverOptions{
		Credit: -1, SourceCapabilities: anycast, Filters: filters(c.selector(options.Selector)),
		SourceDistributionMode: goamqp.SourceDistributionModeCopy, RequestedSenderSettleMode: &settleMode,
	})
	if err != nil {
		return refusal(options.Queue, err)
	}
	ended := make(chan error, 1)
	go func() {
		// The drainer has taken the content of these.
		var err error
		for err == nil {
			_, err = link.Receive(context.Background(), nil)
		}
		ended <- err
	}()

	grant := func(credit uint32, drain bool) {
		drainer.limit.Add(credit)
		drainer.draining.Store(drain)
		_ = link.IssueCredit(anyCredit)
	}
	grant(2*creditStep, true)
	wait, received, lastHeard := firstSilence, 0, time.Now()
	silence := time.NewTimer(wait)
	defer silence.Stop()
	for drains := 0; drains <= emptyDrainsAtEnd; silence.Reset(wait) {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case err := <-ended:
			return refusal(options.Queue, err)
		case <-silence.C:
			if wait == firstSilence {
				lastHeard = time.Now()
			} else if time.Since(lastHeard) > browseTimeout {
				return errors.New("the broker stopped in the middle of a browse")
			}
			wait = min(2*wait, longestSilence)
			grant(creditStep, true)
		case event := <-drainer.events:
			wait = firstSilence
			if event.drained {
				drains++
				grant(2*creditStep, true)
				continue
			}
			drains = 0
			received++
			if received%creditStep == 0 {
				grant(creditStep, false)
			}
			delivery := deliveryOf(c.variant, event.payload)
			if event.foreign {
				delivery.Problem = errVendorFormat
			}
			if err := visit(delivery); err != nil {
				return err
			}
		}
	}
	return nil
}

func filters(selector string) []goamqp.LinkFilter {
	if selector == "" {
		return nil
	}
	return []goamqp.LinkFilter{goamqp.NewSelectorFilter(selector)}
}
