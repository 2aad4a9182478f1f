package requeue

import (
	"context"
	"fmt"

	"redeliver/broker"
	"redeliver/dlq/transfer"
	"redeliver/redelivery/move"
	"redeliver/redelivery/report"
)

// The notes that tell the next run what an interrupted one was doing.
const (
	noteTaking    = "taking"
	noteReturning = "returning"
)

// throughHold takes the backlog out and then brings it back. Which of the two an earlier run was
// doing decides the order: the hold queue has the oldest messages in the first, the newest in the second.
func (r *requeuing) throughHold(ctx context.Context, recovered int) error {
	parked, resumed := 0, r.lock.Has(r.request.note())
	// What another request left is no part of this one's work, unless that is everything.
	if r.lock.Has(noteReturning) || r.lock.Has(noteTaking) && !resumed && !r.request.whole() {
		if err := r.bringBack(ctx, r.Parked.Total()); err != nil {
			return err
		}
		// A part of the backlog was the whole job. All of it is gone over again, to find what is held.
		if resumed && r.result.Moved > 0 && !r.request.whole() || len(r.result.Problems) > 0 {
			return nil
		}
		if !r.request.whole() && r.result.Moved > 0 {
			r.result.Note(fmt.Sprintf("First, %s back that an interrupted run with other flags had left in %s.",
				report.Messages(r.result.Moved, "came", "came"), r.Via))
		}
		r.result.Moved = 0
	} else if r.Parked.Messages != nil {
		parked = *r.Parked.Messages
	}

	taken := 0
	if r.request.Limit == 0 || parked < r.request.Limit {
		r.take.Limit = max(r.request.Limit-parked, 0)
		var err error
		if taken, err = r.takeBacklog(ctx); err != nil {
			return err
		}
	}
	taken += recovered
	if err := r.lock.Note(ctx, noteReturning); err != nil {
		return err
	}
	if err := r.bringBack(ctx, new(parked+taken)); err != nil {
		return err
	}
	if missing := taken - r.result.Moved; missing > 0 && len(r.result.Problems) == 0 {
		r.result.Problem(fmt.Sprintf("%s not come back from %s. If they expired there, "+
			"the broker has moved them to its own dead-letter or expiry queue.",
			report.Messages(missing, "has", "have"), r.Via))
	}
	return nil
}

func (r *requeuing) takeBacklog(ctx context.Context) (int, error) {
	for _, note := range []string{noteTaking, r.request.note()} {
		if err := r.lock.Note(ctx, note); err != nil {
			return 0, err
		}
	}
	if r.server.ExclusiveConsumers {
		// While this lasts, consumers get nothing: not between two passes, and not when they reconnect.
		gate, err := r.mover.Broker.Consume(ctx, broker.Subscription{
			Queues: []string{r.Queue}, Selector: broker.Selector{Nothing: true}, Exclusive: true,
		})
		if err != nil {
			return 0, err
		}
		defer gate.Close()
	}
	if r.Release {
		if err := r.release(ctx); err != nil {
			return 0, err
		}
	}
	// The queue has changed while the plan was read.
	return r.takeOut(ctx, nil)
}

// recoverHandedBack fetches what a killed run had in hand or had passed over. Some brokers count that as
// a failed delivery, and may move it to the intake. It returns how many it has added to the hold queue.
func (r *requeuing) recoverHandedBack(ctx context.Context) (int, error) {
	if !r.server.CrashDeadLetters || !r.lock.Has(noteTaking) || r.lock.Has(noteReturning) {
		return 0, nil
	}
	source, target := r.mover.Layout.IntakeOf(r.Queue), r.Queue
	if r.request.whole() {
		target = r.Via
	}
	intake := &transfer.Transfer{Broker: r.mover.Broker, Source: source, Route: r.request.routeTo(target)}
	intake.Leave = func(delivery *broker.Delivery) string {
		if failure := delivery.Failure; failure.Expired || failure.Origin != r.Queue {
			return "the sidecar's"
		}
		return ""
	}
	var outcome transfer.Outcome
	var err error
	// A shared intake also has old dead letters, which may have been settled by hand.
	if r.mover.Layout.SharedIntake == "" {
		outcome, err = move.Step(ctx, intake, nil, move.Progress{Step: source + " → " + target}, r.progress)
	}
	r.result.Note(fmt.Sprintf("An earlier run was interrupted. If it was killed, %s may have sent what it had "+
		"received to the dead-letter address of %s. %s back from %s, out of order; a running sidecar retries those "+
		"that it got first, and `requeue --from-queue` fetches any from elsewhere.",
		r.server.Name(), r.Queue, report.Messages(outcome.Moved, "came", "came"), source))
	if !r.request.whole() {
		return 0, err
	}
	return outcome.Moved, err
}

func (r *requeuing) bringBack(ctx context.Context, total *int) error {
	back := r.returning()
	outcome, err := move.Step(ctx, back, nil, move.Progress{Step: r.Via + " → " + r.Queue, Total: total}, r.progress)
	r.result.Moved = outcome.Moved
	if err != nil {
		return err
	}
	problems := len(r.result.Problems)
	r.result.Review(back, outcome)
	if len(r.result.Problems) > problems {
		return nil
	}
	return r.lock.ClearNotes(ctx)
}
