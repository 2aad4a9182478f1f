// Package probe makes and collects the messages with which a broker's set-up is tried.
package probe

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"time"

	"redeliver/broker"
	"redeliver/broker/check"
)

const (
	// HoldLimit is how long a consumer of a scratch queue waits before it frees the probes of another run.
	HoldLimit = 3 * time.Second
	// Pause is the wait before a missing probe is looked for again.
	Pause = 300 * time.Millisecond
	// SearchLimit is how far into a queue a check looks.
	SearchLimit = 10_000
	// leftOverAfter is the age at which a probe can only be from a run that was interrupted.
	leftOverAfter = time.Hour
)

// New returns a text probe with a mark of its own.
func New() *broker.Message {
	body := broker.Body{Kind: broker.TextBody, Data: []byte("probe: grüße")}
	probe := &broker.Message{Priority: 6, Body: body, CorrelationID: broker.StringValue("probe")}
	probe.Properties.Set(broker.ProbeMark, broker.StringValue(rand.Text()))
	return probe
}

// Mark is "" for a message that is no probe.
func Mark(m *broker.Message) string { return m.Properties.Get(broker.ProbeMark).Plain() }

// Consume opens a consumer.
type Consume func(context.Context, broker.Subscription) (broker.Consumer, error)

// Collect reads a scratch queue until the probe marked last comes, and returns the probes seen, by mark.
// It acknowledges that one, those marked also, and left-overs.
func Collect(
	ctx context.Context, open Consume, queue, last string, also ...string,
) (map[string]*broker.Message, error) {
	seen := map[string]*broker.Message{}
	for seen[last] == nil {
		consumer, err := open(ctx, broker.Subscription{Queues: []string{queue}})
		if err != nil {
			return nil, err
		}
		wait, cancel := context.WithTimeout(ctx, HoldLimit)
		for err == nil && seen[last] == nil {
			var deliveries []*broker.Delivery
			deliveries, err = consumer.Next(wait, 100)
			deliveries = slices.DeleteFunc(deliveries, func(delivery *broker.Delivery) bool {
				mark, sent := Mark(delivery.Message), delivery.Message.Timestamp
				seen[mark] = delivery.Message
				leftOver := mark != "" && !sent.IsZero() && time.Since(sent) > leftOverAfter
				return delivery.Problem != nil || mark != last && !slices.Contains(also, mark) && !leftOver
			})
			err = errors.Join(err, consumer.Ack(ctx, deliveries))
		}
		cancel()
		consumer.Close()
		if err != nil && (ctx.Err() != nil || !errors.Is(err, context.DeadlineExceeded)) {
			return nil, err
		}
	}
	return seen, nil
}

// Trouble judges a probe's error. A missing right on a scratch queue is no failure, since the sidecar needs none.
func Trouble(checker broker.Checker, err error, queue string) check.Check {
	if refused, is := errors.AsType[*broker.RefusedError](err); is {
		return check.Skip(refused.Error(), checker.Grant(queue, broker.Read, broker.Write))
	}
	return check.Fail(err.Error(), "check the broker's log, and run doctor again")
}
