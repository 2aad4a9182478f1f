// Package requeue puts a queue's backlog or dead letters back clean.
package requeue

import (
	"cmp"
	"context"
	"fmt"

	"redeliver/broker"
	"redeliver/dlq/transfer"
	"redeliver/redelivery/move"
)

// Result is what a requeue did. It is a success only if it has no Problems.
type Result struct {
	// Moved counts the messages that have reached the target.
	Moved int `json:"moved"`
	// Leaves counts what stays in the source, by why.
	Leaves map[string]int `json:"leaves"`
	// Held counts the backlog's messages that consumers still hold. It is nil where that is not known.
	Held *int `json:"held"`
	// Retries is how many in Redis were made due, or nil if Redis was not asked.
	Retries *int                `json:"retries"`
	Closed  []broker.Connection `json:"closed"`
	move.Remarks
}

// requeuing is a plan under way.
type requeuing struct {
	*Plan
	lock     *transfer.Lock
	progress func(move.Progress)
	result   Result
}

// Run carries the plan out, once. If ctx ends it finishes the batch in hand. progress may be nil.
func (p *Plan) Run(ctx context.Context, progress func(move.Progress)) Result {
	r := &requeuing{Plan: p, progress: progress, result: Result{Leaves: p.Leaves}}
	if p.Empty() {
		if p.request.backlog() {
			r.result.Held, r.result.Retries = new(0), p.Retries
		}
		return r.result
	}
	if err := r.run(ctx); err != nil {
		r.result.Problem(move.Interruption(err))
		if r.lock != nil && p.Via != "" {
			r.result.Problem("Until then, part of the backlog may wait in " + p.Via + ", where no consumer sees it.")
		}
	}
	return r.result
}

func (r *requeuing) run(ctx context.Context) (err error) {
	if r.lock, ctx, err = r.mover.Lock(ctx, r.Queue); err != nil {
		return err
	}
	defer r.lock.Release()
	if !r.request.backlog() {
		r.result.Moved, err = r.takeOut(ctx, r.snapshot)
		return err
	}
	if r.snapshot.SetAside > 0 {
		defer r.result.Problem(move.DescribeSetAside(r.snapshot.SetAside, r.Source))
	}
	recovered, err := r.recoverHandedBack(ctx)
	if err != nil {
		return err
	}
	if r.Via != "" {
		err = r.throughHold(ctx, recovered)
	} else if r.result.Moved, err = r.takeBacklog(ctx); err == nil {
		err = r.lock.ClearNotes(ctx)
	}
	if err != nil {
		return err
	}
	if r.mover.Schedule != nil && r.request.whole() {
		if due, err := r.makeRetriesDue(ctx); err != nil {
			r.result.Problem(fmt.Sprintf("The retries waiting in Redis were not made due: %v", err))
		} else {
			r.result.Retries = &due
		}
	}
	r.reviewConsumers(ctx)
	return nil
}

// makeRetriesDue leaves another broker's schedule alone.
func (r *requeuing) makeRetriesDue(ctx context.Context) (int, error) {
	if err := r.mover.Binder().Check(ctx); err != nil {
		return 0, err
	}
	return r.mover.Schedule.DueNow(ctx, r.Queue)
}

func (r *requeuing) takeOut(ctx context.Context, snapshot *transfer.Snapshot) (int, error) {
	first := move.Progress{Step: r.Source + " → " + cmp.Or(r.Via, r.Target), Total: r.Total()}
	if r.AtLeast && r.request.Filter.Empty() && r.request.FromQueue == "" && r.take.Limit == 0 {
		first.Total = r.Depth
	}
	outcome, err := move.Step(ctx, r.take, snapshot, first, r.progress)
	if err != nil {
		return outcome.Moved, err
	}
	r.result.Leaves = move.LeavesOf(outcome.Tally)
	if !r.take.WorkQueue {
		move.AddLeft(r.result.Leaves, move.LeftNewer, outcome.Newer)
	}
	r.result.Review(r.take, outcome)
	if r.take.Limit > 0 && outcome.Moved == r.take.Limit {
		move.AddLeft(r.result.Leaves, move.LeftByLimit, outcome.Wanted)
	} else if r.take.WorkQueue {
		r.reviewHeld(outcome.Held)
	}
	return outcome.Moved, nil
}
