package redelivery

import (
	"cmp"
	"context"
	"errors"
	"time"

	"go.uber.org/zap"

	"redeliver/broker"
	"redeliver/redelivery/schedule"
	"redeliver/redelivery/wait"
)

type leaseSchedule interface {
	Lease() time.Duration
	Renew(context.Context, *schedule.Batch) error
	Finish(context.Context, *schedule.Batch, []schedule.ID) error
	Return(context.Context, *schedule.Batch, []schedule.ID, time.Duration) error
	Quarantine(context.Context, *schedule.Batch, []schedule.ID) error
}

// Retry is a claimed record, as the decision that it was stored from.
type Retry struct {
	Decision
	id  schedule.ID
	due time.Time
}

func (d Decision) entry() schedule.Entry {
	return schedule.Entry{Queue: d.Queue, Delay: d.Delay, Record: schedule.Record{
		Attempt: d.Retries + 1, FirstFailure: d.FirstFailure, Cause: d.Cause, Message: d.Message.Encode(),
	}}
}

// DecodeClaim returns the decision that a claimed record of queue was stored from.
func DecodeClaim(queue string, claim schedule.Claim) (Decision, error) {
	if claim.Err != nil {
		return Decision{}, claim.Err
	}
	record := claim.Record
	message, err := broker.Decode(record.Message)
	return Decision{
		Queue: queue, Message: message, Retries: record.Attempt - 1,
		FirstFailure: record.FirstFailure, Cause: record.Cause,
	}, err
}

// Lease is a claimed batch on its way to the broker. Its holder sends each of Retries, tells Sent how that went,
// and calls Settle.
type Lease struct {
	Retries []Retry
	// Close stops renewing the lease.
	Close func()

	schedule leaseSchedule
	batch    *schedule.Batch
	// These wait for Settle.
	finished, unsent, refused, unreadable []schedule.ID
}

// OpenLease decodes a batch, and renews its lease until Close. Records that cannot be read go to quarantine.
func OpenLease(ctx context.Context, waiting leaseSchedule, batch *schedule.Batch, log *zap.Logger) *Lease {
	ctx, cancel := context.WithCancel(ctx)
	every := waiting.Lease() / 4
	// Most batches are done long before the first renewal, and cost only this timer.
	first := time.AfterFunc(every, func() {
		for !errors.Is(waiting.Renew(ctx, batch), schedule.ErrLeaseLost) && wait.For(ctx, every) {
			continue
		}
	})
	lease := &Lease{schedule: waiting, batch: batch, Retries: make([]Retry, 0, len(batch.Claims))}
	lease.Close = func() {
		first.Stop()
		cancel()
	}
	for _, claim := range batch.Claims {
		decision, err := DecodeClaim(batch.Queue, claim)
		if err != nil {
			log.Error("a stored record cannot be read; Redis sets it aside, or drops its id if nothing else is left",
				zap.String("queue", batch.Queue), zap.Stringer("record", claim.ID), zap.Error(err))
			lease.unreadable = append(lease.unreadable, claim.ID)
			continue
		}
		lease.Retries = append(lease.Retries, Retry{decision, claim.ID, claim.Due})
	}
	return lease
}

// Sent notes the result of a retry's send.
func (l *Lease) Sent(retry Retry, result error) {
	switch {
	case result == nil:
		l.finished = append(l.finished, retry.id)
	case broker.IsUnsupported(result):
		l.unreadable = append(l.unreadable, retry.id)
	case errors.Is(result, context.Canceled):
		l.unsent = append(l.unsent, retry.id)
	default:
		l.refused = append(l.refused, retry.id)
	}
}

// Settle writes what has been noted to Redis, where a retry that the broker refused then waits for pause.
// After an error, another call writes what is left.
func (l *Lease) Settle(ctx context.Context, pause time.Duration) error {
	written := func(ids *[]schedule.ID, err error) error {
		if err == nil || errors.Is(err, schedule.ErrLeaseLost) {
			*ids = nil
		}
		return err
	}
	return cmp.Or(
		written(&l.finished, l.schedule.Finish(ctx, l.batch, l.finished)),
		written(&l.unsent, l.schedule.Return(ctx, l.batch, l.unsent, 0)),
		written(&l.refused, l.schedule.Return(ctx, l.batch, l.refused, pause)),
		written(&l.unreadable, l.schedule.Quarantine(ctx, l.batch, l.unreadable)),
	)
}
