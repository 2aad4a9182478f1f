package stomp

import (
	"context"
	"errors"
	"slices"

	"redeliver/broker"
)

// largeBody is the size from which a connector's maxFrameSize may be in the way.
const largeBody = 1 << 20

var errSkipped = errors.New("a consumer that promised to take every delivery has skipped one")

// Transact implements broker.Transactor.
func (c *consumer) Transact(ctx context.Context, moves []broker.Move) error {
	frames := make([]*frame, 0, 2*len(moves))
	deliveries := make([]*broker.Delivery, len(moves))
	target := ""
	for i, move := range moves {
		deliveries[i] = move.Delivery
		if move.Delete {
			continue
		}
		f, err := c.sendFrame(move.Queue, move.Message)
		if err != nil {
			return err
		}
		frames, target = append(frames, f), move.Queue
	}
	acks, err := c.transactedAcks(deliveries)
	if err != nil {
		return err
	}
	defer c.inbox.Bypass()()
	if slices.ContainsFunc(frames, func(f *frame) bool { return len(f.body) > largeBody }) {
		// An ERROR over a frame's size bears no secret, so the reader finds it only once the last text has ended.
		if err := c.request(ctx, c.nothing()...); err != nil {
			return err
		}
	}
	if err := c.transact(ctx, frames, acks); err != nil {
		return refusal(target, err)
	}
	if !c.wanted.CumulativeAck {
		// Classic searches all acks of earlier transactions at each commit, until an ABORT clears them.
		c.prompt()
	}
	return nil
}

// transactedAcks asks for no receipts: an ack that fails with one would not doom its transaction.
func (c *consumer) transactedAcks(deliveries []*broker.Delivery) ([]*frame, error) {
	acks, err := c.takeAcks(deliveries)
	if err != nil {
		return nil, err
	}
	if c.wanted.CumulativeAck {
		// One ack stands for all before it, so it may be sent only if none is missing.
		newest := 0
		for i, delivery := range deliveries {
			if delivery.Handle > deliveries[newest].Handle {
				newest = i
			}
		}
		c.ackedThrough += uint64(len(deliveries))
		if deliveries[newest].Handle != c.ackedThrough {
			c.end(errSkipped)
			return nil, errSkipped
		}
		acks = acks[newest : newest+1]
	}
	frames := make([]*frame, len(acks))
	for i, ack := range acks {
		frames[i] = newFrame("ACK", "id", ack.id)
	}
	return frames, nil
}
