package broker

import (
	"cmp"
	"context"
)

// Move replaces a delivery with a message in another queue. With no Queue, it only deletes the delivery.
type Move struct {
	Delivery *Delivery
	Queue    string
	Message  *Message
}

// Transactor is a Consumer whose broker may be able to send and acknowledge in one step.
type Transactor interface {
	// Transact applies all of moves or none. It works only where Transacts says so.
	Transact(ctx context.Context, moves []Move) error
}

// Transacts reports whether a Move is all or nothing. Only Classic's STOMP has acks in transactions.
func (c *Client) Transacts(flavor Flavor) bool { return flavor == Classic && c.Protocol() == "STOMP" }

// Move applies moves in order, and returns those that are done. Without a transaction, a delivery is
// acknowledged once the broker has its copy, so a fault in between leaves both.
func (c *Client) Move(ctx context.Context, from Consumer, moves []Move) (done []Move, err error) {
	if wrapper, ok := from.(vetted); ok {
		from = wrapper.Consumer
	}
	if transactor, ok := from.(Transactor); ok && c.Transacts(from.Flavor()) {
		err := transactor.Transact(ctx, moves)
		if isHangUp(err) {
			err = &UncarriableError{Why: errOversize}
		}
		if err != nil {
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
			if err = cmp.Or(err, result); result == nil {
				done, copied = append(done, moves[i]), append(copied, moves[i].Delivery)
			}
		}
	}
	// What was copied must be let go even when the caller has given up.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), SilenceLimit)
	defer cancel()
	return done, cmp.Or(err, from.Ack(ctx, copied))
}

func (c *Client) sendCopies(ctx context.Context, queue string, moves []Move) []error {
	if queue == "" {
		return make([]error, len(moves))
	}
	messages := make([]*Message, len(moves))
	for i, move := range moves {
		messages[i] = move.Message
	}
	return c.Send(ctx, queue, messages)
}
