package stomp

import (
	"context"

	"redeliver/broker"
)

// answerAddress is a topic, on which each connection selects the answers to its own questions.
const answerAddress = "redeliver.answers"

type sender struct {
	*conn
	guard   *broker.Guard
	answers chan *frame
	// addsExpiry is the result of broker.ProbeExpiry.
	addsExpiry bool
}

// NewSender implements broker.Protocol.
func (*Protocol) NewSender(ctx context.Context, link broker.Link) (broker.Sender, error) {
	c, err := open(link)
	if err != nil {
		return nil, err
	}
	s := &sender{conn: c, answers: make(chan *frame, 1)}
	go c.read(func() {}, func(f *frame) {
		select {
		case s.answers <- f:
		default:
		}
	})
	if s.flavor == broker.Classic {
		s.addsExpiry, err = broker.ProbeExpiry(func(timestamped bool) (*broker.Message, error) {
			return s.echo(ctx, timestamped)
		})
	} else if err = s.startGuard(ctx); broker.IsDenial(refusal(broker.ManagementAddress, err)) {
		// An account that may not ask gets a sender with no guard, which the Client refuses.
		return s, nil
	}
	if err != nil {
		s.end(err)
		return nil, err
	}
	return s, nil
}

// echo passes a probe through a temporary queue of Classic's, which ends with the connection.
func (s *sender) echo(ctx context.Context, timestamped bool) (*broker.Message, error) {
	ctx, cancel := context.WithTimeout(ctx, broker.SilenceLimit)
	defer cancel()
	id := s.newID()
	probe := newFrame("SEND", "destination", "/temp-queue/"+id)
	if !timestamped {
		probe.add("timestamp", "0")
	}
	probe.body = []byte("probe")
	_ = s.write(newFrame("SUBSCRIBE", "id", id, "destination", "/temp-queue/"+id), probe)
	returned, err := s.answer(ctx)
	return returned, refusal("a temporary queue", err)
}

func (s *sender) startGuard(ctx context.Context) error {
	err := s.request(ctx, newFrame("SUBSCRIBE", "id", s.newID(), "destination", answerAddress,
		"subscription-type", "MULTICAST", "selector", "JMSCorrelationID = '"+s.secret+"'"))
	if err == nil {
		s.guard, err = broker.NewGuard(ctx, s.ask, true)
	}
	return err
}

func (s *sender) ask(ctx context.Context, question *broker.Message) (*broker.Message, error) {
	question.ReplyTo, question.CorrelationID = broker.StringValue(answerAddress), broker.StringValue(s.secret)
	f := &frame{command: "SEND", body: question.Body.Data}
	f.add("destination", broker.ManagementAddress)
	for _, property := range headersOf(s.flavor, question) {
		f.add(property.Name, property.Value.Text)
	}
	_ = s.write(f)
	return s.answer(ctx)
}

func (s *sender) answer(ctx context.Context) (*broker.Message, error) {
	select {
	case answer := <-s.answers:
		return deliveryOf(s.flavor, subscription{}, answer).Message, nil
	case <-ctx.Done():
		// A late answer would be taken for the next question's.
		s.end(ctx.Err())
	case <-s.life.Done():
	}
	return nil, context.Cause(s.life)
}

func (s *sender) Flavor() broker.Flavor { return s.flavor }
func (s *sender) Guard() *broker.Guard  { return s.guard }

func (s *sender) Batches() bool { return true }
func (s *sender) Alive() bool   { return s.life.Err() == nil }
func (s *sender) Close()        { s.close() }

func (s *sender) Send(ctx context.Context, queue string, messages []*broker.Message, _ bool) []error {
	return s.guard.Send(ctx, queue, messages, func(routing string, kept []*broker.Message) []error {
		return s.send(ctx, queue, routing, kept)
	})
}

func (s *sender) send(ctx context.Context, queue, routing string, messages []*broker.Message) []error {
	results := make([]error, len(messages))
	frames := make([]*frame, 0, len(messages))
	for i, message := range messages {
		if err := carries(s.flavor, message); err != nil {
			results[i] = &broker.UncarriableError{Why: err}
			continue
		}
		f := sendFrame(s.flavor, queue, message)
		if routing != "" {
			f.add("destination-type", routing)
		}
		if s.addsExpiry && message.MustNotExpire() {
			f.add("timestamp", "0")
		}
		frames = append(frames, f)
	}
	if len(frames) == 0 {
		return results
	}
	return broker.FailUnanswered(results, refusal(queue, s.transact(ctx, frames, nil)))
}
