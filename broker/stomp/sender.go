package stomp

import (
	"context"

	"redeliver/broker"
)

type sender struct {
	*conn
	answers chan *frame
}

func (c *conn) Sender(ctx context.Context) (broker.Sender, error) {
	return c.newSender(ctx, c.listen())
}

// listen keeps one arriving message at a time.
func (c *conn) listen() *sender {
	s := &sender{conn: c, answers: make(chan *frame, 1)}
	c.onMessage.Store(new(func(f *frame) {
		select {
		case s.answers <- f:
		default:
		}
	}))
	return s
}

func (s *sender) answer(ctx context.Context) (*frame, error) {
	select {
	case answer := <-s.answers:
		return answer, nil
	case <-ctx.Done():
		// A late answer would be taken for the next question's.
		s.end(ctx.Err())
	case <-s.life.Done():
	}
	return nil, context.Cause(s.life)
}

// exchange sends frames and waits for one message.
func (s *sender) exchange(ctx context.Context, frames ...*frame) (*broker.Message, error) {
	_ = s.write(frames...)
	answer, err := s.answer(ctx)
	if err != nil {
		return nil, err
	}
	return deliveryOf(s.variant, subscription{}, answer).Message, nil
}

func (s *sender) Send(ctx context.Context, queue string, messages []*broker.Message, _ bool) []error {
	return s.send(ctx, queue, messages, func(*frame) {})
}

// send lets finish add to each frame.
func (s *sender) send(ctx context.Context, queue string, messages []*broker.Message, finish func(*frame)) []error {
	results := make([]error, len(messages))
	frames := make([]*frame, 0, len(messages))
	for i, message := range messages {
		f, err := s.sendFrame(queue, message)
		results[i] = err
		if err == nil {
			finish(f)
			frames = append(frames, f)
		}
	}
	if len(frames) == 0 {
		return results
	}
	return broker.FailUnanswered(results, refusal(queue, s.transact(ctx, frames, nil)))
}
