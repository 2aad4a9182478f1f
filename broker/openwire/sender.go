package openwire

import (
	"context"
	"errors"
	"time"

	"redeliver/broker"
	"redeliver/broker/classic"
)

// sender is a connection with a producer that may send to any queue.
type sender struct {
	*conn
	producer object
	// barrier is the number of a consumer that never gets a message, 0 until needed, and noBarrier if refused.
	barrier int64
}

func (c *conn) Sender(ctx context.Context) (broker.Sender, error) {
	s, info := c.newSender()
	if err := c.request(ctx, info); err != nil {
		return nil, err
	}
	addsExpiry, err := classic.ProbeExpiry(func(timestamped bool) (*broker.Message, error) {
		return s.echo(ctx, timestamped)
	})
	if errors.As(err, new(*broker.RefusedError)) && c.Alive() {
		// An account with no right to temporary queues must assume the worse.
		addsExpiry, err = true, nil
	}
	if err == nil {
		c.addsExpiry.Store(addsExpiry)
	}
	return s, err
}

func (c *conn) newSender() (*sender, *command) {
	s := &sender{conn: c, producer: c.producerID(c.lastNumber.Add(1))}
	return s, producerInfo(s.producer, nil)
}

func (c *conn) producerID(number int64) object {
	return newObject(typeProducerID).text(c.id).long(number).long(session).bytes
}

func producerInfo(id, queue object) *command {
	return newCommand(typeProducerInfo).object(id).object(queue).unset(2).int(0)
}

func (s *sender) envelope(queue, transaction object) envelope {
	id := newObject(typeMessageID).unset(1).object(s.producer).long(s.lastNumber.Add(1)).long(0).bytes
	return envelope{producer: s.producer, queue: queue, transaction: transaction, id: id, sent: time.Now()}
}

// encode returns an UnsupportedError for a message that cannot go as it is.
func (s *sender) encode(queue string, m *broker.Message, transaction object) (*command, error) {
	e := s.envelope(queueNamed(queue), transaction)
	if s.addsExpiry.Load() && classic.MustNotExpire(m) {
		e.sent = time.Time{}
	}
	send, err := encode(m, e)
	if err == nil {
		err = s.checkSize(len(send.bytes))
	}
	if err != nil {
		return nil, &broker.UnsupportedError{Why: err}
	}
	return send, nil
}

func (s *sender) Send(ctx context.Context, queue string, messages []*broker.Message, _ bool) []error {
	var transaction object
	if len(messages) > 1 {
		transaction = s.newTransaction()
	}
	results := make([]error, len(messages))
	sends := make([]*command, 0, len(messages))
	for i, message := range messages {
		var send *command
		if send, results[i] = s.encode(queue, message, transaction); send != nil {
			sends = append(sends, send)
		}
	}
	var err error
	if transaction != nil {
		err = s.transact(ctx, transaction, sends, nil)
	} else if len(sends) > 0 {
		err = s.request(ctx, sends...)
	}
	return broker.FailUnanswered(results, refusal(queue, err))
}

// checkSize keeps a frame from the broker that it would hang up on.
func (c *conn) checkSize(frameBytes int) error {
	if frameBytes > c.maxFrameBytes {
		return broker.ErrOversize
	}
	return nil
}
