package broker

import (
	"cmp"
	"context"
	"errors"
	"slices"
)

// Move replaces a delivery with a message in another queue, or deletes it.
type Move struct {
	Delivery *Delivery
	Queue    string
	Message  *Message
	// Delete takes the place of Queue and Message.
	Delete bool
}

// Transactor is a Consumer whose server may offer AtomicMove.
type Transactor interface {
	// Transact applies all of moves or none. It can end in ErrNoRoom.
	Transact(ctx context.Context, moves []Move) error
}

var errNoTarget = errors.New("a move neither names a queue nor asks to delete")

// Move applies moves in order, and returns those that are done. Without AtomicMove, a delivery is
// acknowledged once the broker has its copy, so a fault in between leaves both. A delivery whose message
// turns out to be unsupported gets a Problem, and stays.
func (c *Client) Move(ctx context.Context, from Consumer, moves []Move) (done []Move, err error) {
	if slices.ContainsFunc(moves, func(move Move) bool { return move.Delete != (move.Queue == "") }) {
		return nil, errNoTarget
	}
	if from.Server().AtomicMove {
		err := from.(Transactor).Transact(ctx, moves)
		if isHangUp(err) {
			bySize := func(a, b Move) int { return a.Delivery.Message.Size() - b.Delivery.Message.Size() }
			slices.MaxFunc(moves, bySize).Delivery.Problem = ErrOversize
			err = &UnsupportedError{Why: ErrOversize}
		}
		if err != nil {
			c.noteNoRoom(moves[0].Queue, len(moves), err)
			return nil, err
		}
		return moves, nil
	}
	byQueue := map[string][]Move{}
	for _, move := range moves {
		byQueue[move.Queue] = append(byQueue[move.Queue], move)
	}
	var copied []*Delivery
	for queue, moves := range byQueue {
		for i, result := range c.sendCopies(ctx, queue, moves) {
			if unsupported, is := errors.AsType[*UnsupportedError](result); is {
				moves[i].Delivery.Problem = unsupported.Why
			} else if result != nil {
				err = cmp.Or(err, result)
			} else {
				done = append(done, moves[i])
				copied = append(copied, moves[i].Delivery)
			}
		}
	}
	// What was copied must be let go even when the caller has given up.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), SilenceLimit)
	defer cancel()
	return done, cmp.Or(err, from.Ack(ctx, copied))
}

func (c *Client) sendCopies(ctx context.Context, queue string, moves []Move) []error {
	if moves[0].Delete {
		return make([]error, len(moves))
	}
	messages := make([]*Message, len(moves))
	for i, move := range moves {
		messages[i] = move.Message
	}
	return c.Send(ctx, queue, messages)
}
