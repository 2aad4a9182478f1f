package stomp

import (
	"context"
	"strconv"

	"redeliver/broker"
)

func (c *conn) probeFrame(queue, mark string, persistent bool) *frame {
	f := newFrame("SEND", "destination", c.destination(queue), "persistent", strconv.FormatBool(persistent),
		broker.ProbeMark, mark)
	f.body = []byte("probe")
	return f
}

// ProbeWrite makes a send and rolls it back, since STOMP checks the right no sooner.
func (c *conn) ProbeWrite(ctx context.Context, queue string) error {
	id := c.newID()
	defer c.closeWithin(broker.CloseTimeout, newFrame("ABORT", "transaction", id))
	if err := c.request(ctx, newFrame("BEGIN", "transaction", id)); err != nil {
		return err
	}
	send := c.probeFrame(queue, id, false)
	send.add("transaction", id)
	send.add("destination-type", "ANYCAST")
	return refusal(queue, c.request(ctx, send))
}

func (c *conn) ProbeFailure(ctx context.Context, queue, mark string) error {
	return refusal(queue, c.listen().sendAndReject(ctx, queue, mark))
}

func (s *sender) sendAndReject(ctx context.Context, queue, mark string) error {
	subscribe := newFrame("SUBSCRIBE", "id", s.newID(), "destination", s.destination(queue),
		"ack", "client-individual", "selector", broker.ProbeSelector(mark))
	if err := s.request(ctx, subscribe); err != nil {
		return err
	}
	for _, ending := range []string{broker.Volatile, ""} {
		if err := s.request(ctx, s.probeFrame(queue, mark+ending, ending == "")); err != nil {
			return err
		}
		probe, err := s.answer(ctx)
		if err == nil {
			err = s.request(ctx, newFrame("NACK", "id", probe.get("ack")))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
