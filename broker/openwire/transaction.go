package openwire

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"redeliver/broker"
)

// The steps of a TransactionInfo.
const begin, commit, rollback = 0, 2, 4

const noBarrier = -1

func (c *conn) newTransaction() object {
	return newObject(typeLocalTransaction).long(c.lastNumber.Add(1)).object(c.connectionID()).bytes
}

func (c *conn) transactionInfo(transaction object, step byte) *command {
	return newCommand(typeTransactionInfo).object(c.connectionID()).object(transaction).byte(step)
}

// transact applies all of sends and acks, or none. The commit waits until every send is known to have succeeded,
// since a broker may be set to commit without one that failed.
func (s *sender) transact(ctx context.Context, transaction object, sends, acks []*command) (err error) {
	if len(sends) > 1 && s.barrier == 0 {
		if err := s.openBarrier(ctx); err != nil {
			return err
		}
	}
	opening := []*command{s.transactionInfo(transaction, begin)}
	if len(sends) > 1 && s.barrier != noBarrier {
		err = s.sendUnanswered(ctx, slices.Concat(opening, sends, acks))
		acks = nil
	} else {
		err = s.write(opening...)
		for i := 0; i < len(sends) && err == nil; i++ {
			err = s.sendAnswered(ctx, sends[i])
		}
	}
	if err != nil {
		// Hanging up would roll back too, but mark all that is prefetched as redelivered.
		if failed := s.request(ctx, s.transactionInfo(transaction, rollback)); failed != nil {
			s.end(err)
		}
		return err
	}
	if err = s.request(ctx, append(acks, s.transactionInfo(transaction, commit))...); err != nil {
		s.end(err)
	}
	return err
}

// sendAnswered waits for as long as the queue is full. Classic parks such a send, and refuses it once there is room.
func (s *sender) sendAnswered(ctx context.Context, send *command) error {
	err := s.request(ctx, send)
	for err != nil && strings.Contains(err.Error(), "transaction completed while waiting for space") {
		err = s.request(ctx, send)
	}
	return err
}

// sendUnanswered asks for no answers, each of which would cost a disk sync. The broker tells of a failure through a
// queue that its answers pass by, so only what comes through that queue proves that nothing failed. The empty
// dispatch that ends a pull does.
func (s *sender) sendUnanswered(ctx context.Context, commands []*command) error {
	failure := make(chan error, 1)
	s.setUnasked(failure)
	defer s.setUnasked(nil)

	const noWait = -1
	pull := newCommand(typePull).object(s.consumerID(s.barrier)).object(s.temporaryQueue(s.barrier)).long(noWait).unset(2)
	noRoom := time.AfterFunc(broker.FitTimeout, func() { s.end(broker.ErrNoRoom) })
	err := s.exchange(ctx, s.expect(s.barrier), append(commands, pull))
	switch {
	case !noRoom.Stop():
		return broker.ErrNoRoom
	case len(failure) > 0:
		return <-failure
	}
	return err
}

// openBarrier subscribes, with no prefetch, to a temporary queue that stays empty.
func (s *sender) openBarrier(ctx context.Context) error {
	s.barrier = s.lastNumber.Add(1)
	queue := s.temporaryQueue(s.barrier)
	err := s.request(ctx, s.destinationInfo(queue, addDestination))
	if err == nil {
		err = s.request(ctx, consumerInfo(s.consumerID(s.barrier), queue, broker.Subscription{}, false))
	}
	if err != nil {
		s.barrier = noBarrier
	}
	if errors.As(refusal("", err), new(*broker.RefusedError)) {
		return nil
	}
	return err
}
