// Package move has what the commands that move or delete messages share.
package move

import (
	"context"
	"fmt"

	"redeliver/broker"
	"redeliver/dlq"
	"redeliver/dlq/transfer"
	"redeliver/redelivery/binding"
	"redeliver/redelivery/policy"
	"redeliver/redelivery/schedule"
)

// Mover plans the operations that move or delete messages. Planning only browses.
type Mover struct {
	dlq.Reader
	Layout policy.Layout
	// Schedule is nil when there is no configuration, and so no Redis.
	Schedule *schedule.Schedule
}

// Binder compares the Schedule with the broker.
func (m Mover) Binder() binding.Binder {
	return binding.Binder{Broker: m.Broker, Schedule: m.Schedule, Layout: m.Layout}
}

// RequestError is a request that could never be carried out.
type RequestError struct{ error }

// Refuse returns a RequestError.
func Refuse[Value any](format string, value Value) error {
	return RequestError{fmt.Errorf(format, value)}
}

// CheckOrigin refuses a name that no message can have failed in.
func (m Mover) CheckOrigin(queue string) error {
	if err := policy.CheckQueueName(queue); err != nil {
		return RequestError{err}
	}
	if m.Layout.Reserved(queue) {
		return Refuse("%s is not a work queue: name the queue that the messages failed in", queue)
	}
	return nil
}

// Progress is how far one step has got.
type Progress struct {
	Step string `json:"step"`
	Done int    `json:"done"`
	// Total is nil if it is not known.
	Total *int `json:"total"`
	// Stalled means that the broker is slow to answer, as it is when the target is full.
	Stalled bool `json:"stalled"`
}

// Step runs a transfer under a name. report may be nil.
func Step(
	ctx context.Context, t *transfer.Transfer, snapshot *transfer.Snapshot, first Progress, report func(Progress),
) (transfer.Outcome, error) {
	if report != nil {
		report(first)
		t.Progress = func(moved int, stalled bool) {
			report(Progress{Step: first.Step, Done: moved, Total: first.Total, Stalled: stalled})
		}
	}
	return t.Run(ctx, snapshot)
}

// Lock excludes other runs on a queue. It lies among the hold queues, so that it needs no further rights.
func (m Mover) Lock(ctx context.Context, queue string) (*transfer.Lock, context.Context, error) {
	return transfer.Acquire(ctx, m.Broker, m.LockQueue(queue))
}

// LockQueue names the queue that holds the lock and its notes.
func (m Mover) LockQueue(queue string) string {
	return m.Layout.HoldOf("redeliver-lock." + broker.BareName(queue))
}
