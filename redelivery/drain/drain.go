// Package drain empties schedules and intakes.
package drain

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"go.uber.org/zap"

	"redeliver/broker"
	"redeliver/dlq/transfer"
	"redeliver/redelivery"
	"redeliver/redelivery/move"
	"redeliver/redelivery/report"
	"redeliver/redelivery/schedule"
	"redeliver/redelivery/wait"
)

// drainRounds is how often intake and schedule are gone over, since a sidecar may move a message from one to the other.
const drainRounds = 3

// Result is what a drain did. Schedule and intake are empty only if it has no Problems.
type Result struct {
	Returned     int `json:"returned"`
	DeadLettered int `json:"dead_lettered"`
	move.Remarks
}

// draining is a plan under way.
type draining struct {
	*Plan
	progress func(move.Progress)
	result   Result
	// lasting has the problems that no later round can mend.
	lasting move.Remarks
}

// Run empties intake and schedule, whatever their pauses and due times. progress may be nil.
func (p *Plan) Run(ctx context.Context, progress func(move.Progress)) Result {
	d := &draining{Plan: p, progress: progress, lasting: move.Remarks{Problems: p.setAside}}
	for round := 1; ; round++ {
		d.result.Remarks = move.Remarks{Problems: slices.Clone(d.lasting.Problems)}
		before := d.result.Returned + d.result.DeadLettered
		if err := d.round(ctx); err != nil {
			d.result.Problem(move.Interruption(err))
			return d.result
		}
		// Only a round that finds nothing shows both to be empty at once.
		if d.result.Returned+d.result.DeadLettered == before {
			return d.result
		}
		if round == drainRounds {
			d.result.Problem("Failures keep arriving. Stop or mend the consumers, or add --dead-letter, " +
				"then run this again.")
			return d.result
		}
	}
}

func (d *draining) round(ctx context.Context) error {
	firstRun, err := d.mover.Schedule.Epoch(ctx)
	if err != nil {
		return err
	}
	for _, intake := range d.Intakes {
		t := d.emptying(intake.Intake, firstRun)
		t.Moved = func(moved broker.Move) { d.count(moved.Message) }
		outcome, err := move.Step(ctx, t, nil, move.Progress{Step: "emptying " + intake.Intake}, d.progress)
		if err != nil {
			return err
		}
		d.result.Review(t, outcome)
		if outcome.Newer > 0 && outcome.Moved == 0 {
			d.result.Problem(fmt.Sprintf("%s arrived in %s meanwhile. Run this again.",
				report.Messages(outcome.Newer, "has", "have"), t.Source))
		}
		if outcome.Held == nil {
			d.result.Problem(fmt.Sprintf("Whether a sidecar or another consumer holds messages of %s is unknown. "+
				"With broker.management that is checked.", t.Source))
		}
		if outcome.SetAside > 0 {
			d.lasting.Problem(move.DescribeSetAside(outcome.SetAside, t.Source))
		}
	}
	if err := d.repair(ctx); err != nil {
		d.result.Problem(fmt.Sprintf("The schedule could not be checked for retries that no index points to: %v.",
			err))
	}
	// A sidecar's claims end when it has sent them or, if it is dead, with their lease.
	var stats []schedule.QueueStats
	err = wait.Poll(ctx, 2*d.mover.Schedule.Lease(), func() (settled bool, err error) {
		if stats, err = d.stats(ctx); err != nil {
			return false, err
		}
		for _, queue := range stats {
			if err := d.emptySchedule(ctx, queue); err != nil {
				return false, err
			}
		}
		stats, err = d.stats(ctx)
		return !slices.ContainsFunc(stats, func(queue schedule.QueueStats) bool { return queue.Claimed > 0 }), err
	})
	for _, queue := range stats {
		if queue.Err != nil {
			d.result.Problem(fmt.Sprintf("The schedule of %s cannot be read: %v.", queue.Queue, queue.Err))
		}
		if queue.Left.Count > 0 {
			d.result.Problem(fmt.Sprintf("A sidecar reports that %s in the intake of %s: %s. "+
				"Stop the sidecars, then run this again.",
				report.Messages(queue.Left.Count, "stays", "stay"), queue.Queue, queue.Left.Reason))
		}
		if queue.Records() > 0 {
			d.result.Problem(fmt.Sprintf("%s in the schedule of %s; %d cannot be read, or sent over %s.",
				report.Messages(queue.Records(), "stays", "stay"), queue.Queue, queue.Quarantined,
				d.mover.Broker.Driver().Name))
		}
	}
	return err
}

// repair puts back the records that no index points to, so that they are drained too.
func (d *draining) repair(ctx context.Context) (err error) {
	queues := []string{d.request.Queue}
	if d.request.Queue == "" {
		if queues, err = d.mover.Schedule.FindQueues(ctx); err != nil {
			return err
		}
	}
	_, err = d.mover.Schedule.Repair(ctx, queues...)
	return err
}

func (d *draining) count(message *broker.Message) {
	if message.Properties.Get(broker.DeadLetterReason).Present() {
		d.result.DeadLettered++
	} else {
		d.result.Returned++
	}
}

// emptySchedule stops at the count it began with, so that it ends while failures keep coming.
func (d *draining) emptySchedule(ctx context.Context, queue schedule.QueueStats) error {
	for done, total := 0, queue.Records(); done < total; {
		batch, err := d.mover.Schedule.Claim(ctx, queue.Queue, schedule.Limits{Force: true})
		if err != nil || len(batch.Claims) == 0 {
			return err
		}
		if err := d.deliver(ctx, batch); err != nil {
			return err
		}
		done += len(batch.Claims)
		if d.progress != nil {
			d.progress(move.Progress{Step: "emptying the schedule of " + queue.Queue, Done: done, Total: &total})
		}
	}
	return nil
}

// deliver settles every record of a batch, even once stop has ended.
func (d *draining) deliver(stop context.Context, batch *schedule.Batch) error {
	ctx := context.WithoutCancel(stop)
	lease := redelivery.OpenLease(ctx, d.mover.Schedule, batch, zap.NewNop())
	defer lease.Close()
	retries, messages := map[string][]redelivery.Retry{}, map[string][]*broker.Message{}
	for _, retry := range lease.Retries {
		target, message := d.route(retry.Decision, batch.Now)
		retries[target], messages[target] = append(retries[target], retry), append(messages[target], message)
	}
	var failure error
	for target := range retries {
		sending, done := transfer.SendContext(stop, target)
		for i, err := range d.mover.Broker.Send(sending, target, messages[target]) {
			lease.Sent(retries[target][i], err)
			if err == nil {
				d.count(messages[target][i])
			} else if !broker.IsUnsupported(err) {
				failure = cmp.Or(context.Cause(sending), err)
			}
		}
		done()
	}
	return cmp.Or(lease.Settle(ctx, 0), failure)
}
