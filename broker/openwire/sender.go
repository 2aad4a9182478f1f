package openwire

import (
	"context"
	"errors"
	"strings"
	"time"

	"redeliver/broker"
	"redeliver/broker/classic"
)

// The steps of a TransactionInfo.
const begin, commit = 0, 2

// sender is a connection with a producer that may send to any queue.
type sender struct {
	*conn
	producer object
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
	return s, producerInfo(s.producer, nil, 0)
}

func (c *conn) producerID(number int64) object {
	return newObject(typeProducerID).text(c.id).long(number).long(session).bytes
}

func producerInfo(id, queue object, window int) *command {
	return newCommand(typeProducerInfo).object(id).object(queue).unset(2).int(window)
}

func (c *conn) newTransaction() object {
	return newObject(typeLocalTransaction).long(c.lastNumber.Add(1)).object(c.connectionID()).bytes
}

func (c *conn) transactionInfo(transaction object, step byte) *command {
	return newCommand(typeTransactionInfo).object(c.connectionID()).object(transaction).byte(step)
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

// transact applies all of sends and acks, or none. The commit waits until every send is known to have succeeded,
// since a broker may be set to commit without one that failed. Hanging up before then rolls back with no doubt.
func (s *sender) transact(ctx context.Context, transaction object, sends, acks []*command) error {
	commands := []*command{s.transactionInfo(transaction, begin)}
	var err error
	switch {
	case len(sends) == 1:
		err = s.sendOne(ctx, commands[0], sends[0])
		commands = nil
	case len(sends) > 1:
		commands, err = s.sendMany(ctx, append(commands, sends...))
	}
	if err == nil {
		err = s.request(ctx, append(append(commands, acks...), s.transactionInfo(transaction, commit))...)
	}
	if err != nil {
		s.end(err)
	}
	return err
}

// sendOne waits for as long as the queue is full. Classic parks such a send, and refuses it once there is room.
func (s *sender) sendOne(ctx context.Context, begin, send *command) error {
	err := s.request(ctx, begin, send)
	for err != nil && strings.Contains(err.Error(), "transaction completed while waiting for space") {
		err = s.request(ctx, send)
	}
	return err
}

// sendMany asks for no answers, each of which would cost a disk sync. The broker tells of a failed send through a
// queue that its answers pass by, so only what comes through that queue proves that none failed. A ProducerAck does,
// and so the last send is made by a producer with a window. It returns the command that removes that producer.
func (s *sender) sendMany(ctx context.Context, commands []*command) ([]*command, error) {
	number, acked := s.expect()
	windowed := s.producerID(number)
	// A message starts with its producer's id, and all of ours have one length.
	copy(commands[len(commands)-1].bytes[commandIDOffset+5:], windowed)

	noRoom := time.AfterFunc(broker.FitTimeout, func() { s.end(broker.ErrNoRoom) })
	err := s.exchange(ctx, acked, append([]*command{producerInfo(windowed, nil, 1)}, commands...))
	if !noRoom.Stop() {
		err = broker.ErrNoRoom
	}
	return []*command{remove(windowed)}, err
}

// checkSize keeps a frame from the broker that it would hang up on.
func (c *conn) checkSize(frameBytes int) error {
	if frameBytes > c.maxFrameBytes {
		return broker.ErrOversize
	}
	return nil
}
