package amqp

import (
	"context"
	"errors"
	"fmt"
	"time"

	goamqp "github.com/Azure/go-amqp"

	"redeliver/broker"
)

// maxLinks bounds the links kept open on one connection, each of which costs go-amqp 80 KB.
const maxLinks = 8

type sender struct {
	*conn
	links map[string]*goamqp.Sender
	guard *broker.Guard
	// addsExpiry is the result of broker.ProbeExpiry.
	addsExpiry bool
	// coordinator is attached when first needed.
	coordinator *goamqp.Sender
}

// NewSender implements broker.Protocol. Every connection is probed, since a restart or a failover
// can lead to another connector.
func (Protocol) NewSender(ctx context.Context, link broker.Link) (broker.Sender, error) {
	c, err := open(ctx, link, func() {})
	if err != nil {
		return nil, err
	}
	s := &sender{conn: c, links: map[string]*goamqp.Sender{}}
	if c.flavor == broker.Classic {
		s.addsExpiry, err = broker.ProbeExpiry(func(timestamped bool) (*broker.Message, error) {
			return c.probe(ctx, timestamped)
		})
	} else if err = s.startGuard(ctx); broker.IsDenial(refusal(broker.ManagementAddress, err)) {
		// An account that may not ask gets a sender with no guard, which the Client refuses.
		err = nil
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return s, nil
}

func (s *sender) startGuard(ctx context.Context) error {
	answers, err := s.temporaryQueue(ctx)
	if err != nil {
		return err
	}
	questions, err := s.session.NewSender(ctx, broker.ManagementAddress, nil)
	if err != nil {
		return err
	}
	s.guard, err = broker.NewGuard(ctx, func(ctx context.Context, question *broker.Message) (*broker.Message, error) {
		question.ReplyTo = broker.StringValue(answers.Address())
		payload, err := payloadOf(s.flavor, broker.ManagementAddress, question, time.Now())
		if err == nil {
			payload, err = exchange(ctx, questions, answers, payload)
		}
		if err != nil && s.guard != nil {
			// A late answer would be taken for the next question's.
			s.abort()
		}
		return deliveryOf(s.flavor, payload).Message, err
	}, false)
	return err
}

func (s *sender) Guard() *broker.Guard { return s.guard }

func (s *sender) Batches() bool { return s.flavor == broker.Artemis }

func (s *sender) Send(ctx context.Context, queue string, messages []*broker.Message, inOrder bool) []error {
	defer context.AfterFunc(ctx, s.abort)()
	return s.guard.Send(ctx, queue, messages, func(_ string, kept []*broker.Message) []error {
		return s.send(ctx, queue, kept, inOrder)
	})
}

func (s *sender) send(ctx context.Context, queue string, messages []*broker.Message, inOrder bool) []error {
	results := make([]error, len(messages))
	link, err := s.link(ctx, queue)
	if err != nil {
		return broker.FailUnanswered(results, refusal(queue, err))
	}
	switch few := len(messages) < broker.WorthATransaction; {
	case s.flavor != broker.Classic || few && !inOrder:
		results = s.transfer(ctx, link, queue, messages)
	case few:
		// Classic parks a send that finds its queue full, and lets a later one pass it.
		for i := range messages {
			results[i] = s.transfer(ctx, link, queue, messages[i:i+1])[0]
			if failure := broker.FirstFailure(results); failure != nil {
				broker.FailUnanswered(results[i:], failure)
				break
			}
		}
	default:
		results = s.transact(ctx, link, queue, messages, inOrder)
	}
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
		if s.addsExpiry && message.MustNotExpire() {
			sent = time.Time{}
		}
		payload, err := payloadOf(s.flavor, queue, message, sent)
		if err != nil {
			results[i] = &broker.UncarriableError{Why: err}
		} else if receipts[i], err = link.SendWithReceipt(context.WithoutCancel(ctx), dressed(payload), nil); err != nil {
			results[i] = refusal(queue, err)
		}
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
	link, err := s.session.NewSender(ctx, address(s.flavor, queue), options)
	if err == nil {
		s.links[queue] = link
	}
	return link, err
}

func (s *sender) drop(ctx context.Context, queue string) {
	_ = s.links[queue].Close(ctx)
	delete(s.links, queue)
}
