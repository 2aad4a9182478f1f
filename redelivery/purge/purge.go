// Package purge deletes dead letters.
package purge

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"redeliver/broker"
	"redeliver/dlq"
	"redeliver/dlq/transfer"
	"redeliver/redelivery/move"
	"redeliver/redelivery/policy"
)

// Request asks for a queue's dead letters to be deleted.
type Request struct {
	Queue string
	// FromQueue is where they lie, if not in the queue's own dead-letter queue.
	FromQueue string
	Filter    dlq.Filter
	// Policies tell work queues. It is nil when there is no configuration.
	Policies *policy.Set
}

// Plan is what a purge is about to delete.
type Plan struct {
	Broker string `json:"broker"`
	Queue  string `json:"queue"`
	Source string `json:"source"`
	move.Count

	mover    move.Mover
	delete   *transfer.Transfer
	snapshot *transfer.Snapshot
}

// Result is what a purge did. It is a success only if it has no Problems.
type Result struct {
	Deleted int            `json:"deleted"`
	Leaves  map[string]int `json:"leaves"`
	move.Remarks
}

// NewPlan says what a request would delete. Its error is a RequestError if the request is at fault.
func NewPlan(ctx context.Context, m move.Mover, request Request) (*Plan, error) {
	source := cmp.Or(request.FromQueue, m.Layout.DeadLetterOf(request.Queue))
	if err := m.CheckOrigin(request.Queue); err != nil {
		return nil, err
	}
	if err := policy.CheckQueueName(source); err != nil {
		return nil, move.Refuse("%w", err)
	}
	if isLive(m, source, request) {
		return nil, move.Refuse("%s holds live messages, not dead letters", source)
	}
	t := &transfer.Transfer{Broker: m.Broker, Source: source, Delete: true}
	if request.FromQueue != "" {
		t.Origin = request.Queue
	}
	// A timestamp does not tell when the broker dead-lettered a message, so the plan notes each one.
	planning, planned := true, map[string]bool{}
	t.Leave = func(delivery *broker.Delivery) string {
		if why := move.WhyUnmatched(delivery, request.Filter, t.Origin); why != "" {
			return why
		}
		key := cmp.Or(broker.PlainID(delivery.Message.ID), delivery.Message.Timestamp.String())
		if planning {
			planned[strings.Clone(key)] = true
		} else if !planned[key] {
			return move.LeftUnplanned
		}
		return ""
	}
	snapshot, err := t.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	if snapshot.CannotBrowse {
		driver := m.Broker.Driver()
		return nil, fmt.Errorf("a purge deletes only what its plan has seen, and the broker cannot show %s over %s: "+
			"use %s, or --management", source, driver.Name, cmp.Or(driver.Alternative, "another protocol"))
	}
	planning, t.Limit = false, snapshot.Wanted
	if snapshot.Missing && request.FromQueue != "" {
		return nil, fmt.Errorf("the broker has no queue %s", source)
	}
	return &Plan{
		Broker: m.Broker.Address(), Queue: request.Queue, Source: source, Count: move.CountOf(snapshot, 0),
		mover: m, delete: t, snapshot: snapshot,
	}, nil
}

func isLive(m move.Mover, source string, request Request) bool {
	if broker.BareName(source) == broker.BareName(request.Queue) || m.Layout.InTransit(source) {
		return true
	}
	if request.Policies == nil || m.Layout.Reserved(source) {
		return false
	}
	_, _, covered := request.Policies.Match(source)
	return covered
}

// Empty reports whether the plan is sure that there is nothing to do, or to complain of.
func (p *Plan) Empty() bool { return p.None() }

// Run deletes what the plan found, and no dead letter that has come since. progress may be nil.
func (p *Plan) Run(ctx context.Context, progress func(move.Progress)) Result {
	result := Result{Leaves: p.Leaves}
	if p.snapshot.CutShort != "" {
		result.Problem("Only what the plan saw is deleted: " + p.snapshot.CutShort + ".")
	}
	if p.snapshot.Wanted == 0 {
		outcome := transfer.Outcome{Tally: p.snapshot.Tally, SetAside: p.snapshot.SetAside, Checked: true}
		result.Review(p.delete, outcome)
		return result
	}
	lock, ctx, err := p.mover.Lock(ctx, p.Queue)
	var outcome transfer.Outcome
	if err == nil {
		defer lock.Release()
		first := move.Progress{Step: "deleting from " + p.Source, Total: p.Total()}
		outcome, err = move.Step(ctx, p.delete, nil, first, progress)
	}
	result.Deleted = outcome.Moved
	if err != nil {
		result.Problem(move.Interruption(err))
		return result
	}
	result.Leaves = move.LeavesOf(outcome.Tally)
	outcome.SetAside += p.snapshot.SetAside
	result.Review(p.delete, outcome)
	return result
}
