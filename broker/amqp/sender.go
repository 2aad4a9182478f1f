package amqp

import (
	"context"
	"errors"
	"fmt"
	"time"

	goamqp "github.com/Azure/go-amqp"

	"redeliver/broker"
	"redeliver/broker/classic"
)

// maxLinks bounds the links kept open on one connection, each of which costs go-amqp 80 KB.
const maxLinks = 8

type sender struct {
	*conn
	links map[string]*goamqp.Sender
	// addsExpiry is the result of classic.ProbeExpiry.
	addsExpiry bool
}

func (c *conn) Sender(ctx context.Context) (broker.Sender, error) {
	return c.newSender(ctx, &sender{conn: c, links: map[string]*goamqp.Sender{}})
}

// withLink has send use the link to a queue. After any error go-amqp needs a new one.
func (s *sender) withLink(ctx context.Context, queue string, count int, send func(*goamqp.Sender) []error) []error {
	link, err := s.link(ctx, queue)
	if err != nil {
		return broker.FailUnanswered(make([]error, count), refusal(queue, err))
	}
	results := send(link)
	if errors.Join(results...) != nil {
		s.drop(ctx, queue)
	}
	return results
}

// transfer sends all messages before it waits for the first answer.
func (s *sender) transfer(ctx context.Context, link *goamqp.Sender, queue string, messages []*broker.Message) []error {
	results := make([]error, len(messages))
	receipts := make([]goamqp.SendReceipt, len(messages))
	uncork := s.wire.cork()
	now := time.Now()
	for i, message := range messages {
		sent := now
		if s.addsExpiry && classic.MustNotExpire(message) {
			sent = time.Time{}
		}
		payload, err := payloadOf(s.variant, queue, message, sent)
		if err != nil {
			results[i] = &broker.UnsupportedError{Why: err}
			continue
		}
		receipts[i], err = link.SendWithReceipt(context.WithoutCancel(ctx), wrapPayload(payload), nil)
		results[i] = refusal(queue, err)
	}
	uncork()

	for i := range receipts {
		if results[i] == nil {
			results[i] = refusal(queue, accepted(ctx, &receipts[i]))
		}
	}
	return results
}

// accepted waits for the broker's word. go-amqp returns no error for the outcomes that mean no.
func accepted(ctx context.Context, receipt *goamqp.SendReceipt) error {
	state, err := receipt.Wait(ctx)
	if err != nil {
		return err
	}
	switch state := state.(type) {
	case *goamqp.StateAccepted:
		return nil
	case *goamqp.StateRejected:
		if state.Error != nil {
			return state.Error
		}
	}
	return &goamqp.Error{Condition: "not accepted", Description: fmt.Sprintf("the outcome was %v", state)}
}

func (s *sender) link(ctx context.Context, queue string) (*goamqp.Sender, error) {
	if link, ok := s.links[queue]; ok {
		return link, nil
	}
	for other := range s.links {
		if len(s.links) >= maxLinks {
			s.drop(ctx, other)
		}
	}
	options := &goamqp.SenderOptions{SettlementMode: goamqp.SenderSettleModeUnsettled.Ptr()}
	// The address of a subscription's queue is a topic, and must stay one.
	if !broker.IsQualified(queue) {
		options.TargetCapabilities = anycast
	}
	link, err := s.session.NewSender(ctx, s.address(queue), options)
	if err == nil {
		s.links[queue] = link
	}
	return link, err
}

func (s *sender) drop(ctx context.Context, queue string) {
	_ = s.links[queue].Close(ctx)
	delete(s.links, queue)
}
