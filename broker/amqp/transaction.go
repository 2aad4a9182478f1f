package amqp

import (
	"context"
	"errors"
	"time"

	goamqp "github.com/Azure/go-amqp"

	"redeliver/broker"
)

// transact is transfer within a transaction. Classic syncs its disk for each message either way. But it stores
// plain sends on one thread, and these on their connection's, so that several connections share each sync.
//
// The commit waits for every answer, so hanging up before it withdraws them all.
func (s *classicSender) transact(
	ctx context.Context, link *goamqp.Sender, queue string, messages []*broker.Message, inOrder bool,
) []error {
	failAll := func(err error) []error {
		s.abort()
		<-s.client.Done()
		return broker.FailUnanswered(make([]error, len(messages)), refusal(queue, err))
	}
	if err := s.control(ctx, typeDeclare); err != nil {
		return failAll(err)
	}
	withdraw := time.AfterFunc(broker.FitTimeout, s.abort)
	results := s.transfer(ctx, link, queue, messages)
	translator, failure := s.wire.translator.Load(), broker.FirstFailure(results)
	// Classic parks a send that finds its queue full. Later it refuses that send, or stores it out of turn.
	parked := errors.As(failure, new(*broker.RefusedError)) || translator.overtaken.Swap(false) && inOrder
	if !withdraw.Stop() || parked {
		failure = broker.ErrNoRoom
	}
	if failure == nil {
		failure = s.control(ctx, typeDischarge, *translator.open.Swap(nil), boolean(false))
	}
	if failure != nil {
		return failAll(failure)
	}
	return results
}

// control has the coordinator begin or end a transaction.
func (s *classicSender) control(ctx context.Context, request byte, fields ...encoded) (err error) {
	if s.coordinator == nil {
		s.wire.translator.Store(&translator{})
		options := &goamqp.SenderOptions{Name: coordinatorLink, SettlementMode: goamqp.SenderSettleModeUnsettled.Ptr()}
		if s.coordinator, err = s.session.NewSender(ctx, coordinatorLink, options); err != nil {
			return err
		}
	}
	body := appendCompound(appendDescriptor(nil, sectionValue), request, codeList32, fields...)
	receipt, err := s.coordinator.SendWithReceipt(context.WithoutCancel(ctx), wrapPayload(body), nil)
	if err != nil {
		return err
	}
	err = accepted(ctx, &receipt)
	if err == nil && request == typeDeclare && s.wire.translator.Load().open.Load() == nil {
		return errors.New("the broker began a transaction and did not name it")
	}
	return err
}
