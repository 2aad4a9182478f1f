package redelivery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"

	"redeliver/broker"
	"redeliver/dlq"
	"redeliver/dlq/transfer"
	"redeliver/redelivery/policy"
	"redeliver/redelivery/report"
	"redeliver/redelivery/schedule"
	"redeliver/redelivery/wait"
)

type watchdogSchedule interface {
	Queues(context.Context) ([]string, error)
	Stats(ctx context.Context, queues ...string) ([]schedule.QueueStats, error)
}

// watchdog dead-letters the messages that have lain in a work queue for longer than its stuck_after.
// The broker selects them, so no other message is received, and any number of watchdogs can share the work.
type watchdog struct {
	*shared
	schedule watchdogSchedule
	// failing is set for each queue whose trouble has been logged, and for "" if that is in listing them.
	failing map[string]bool
}

func (w watchdog) run(ctx context.Context) {
	every := time.Duration(0)
	for _, pattern := range w.rules.Queues.Patterns() {
		if p, _, _ := w.rules.Queues.Match(pattern); p != nil && p.StuckAfter > 0 {
			every = min(cmp.Or(every, time.Minute), max(p.StuckAfter/4, time.Second))
			if policy.IsWildcard(pattern) && !w.broker.Managed() {
				w.log.Warn("without broker.management, stuck_after covers only those queues of a pattern "+
					"that have had a retry", zap.String("pattern", pattern))
			}
		}
	}
	for every > 0 && wait.For(ctx, every) {
		w.pass(ctx)
	}
}

func (w watchdog) pass(ctx context.Context) {
	note := func(queue string, err error) {
		if err != nil && !w.failing[queue] && ctx.Err() == nil {
			w.log.Warn("stuck_after cannot be enforced for now", zap.String("queue", queue), zap.Error(err))
		}
		w.failing[queue] = err != nil
	}
	queues, err := w.candidates(ctx)
	note("", err)
	for _, queue := range slices.Compact(slices.Sorted(slices.Values(queues))) {
		p, _, covered := w.rules.Queues.Match(queue)
		if covered && p.StuckAfter > 0 && !w.rules.Layout.Reserved(queue) && policy.CheckQueueName(queue) == nil {
			note(queue, w.sweep(ctx, queue, p.StuckAfter))
		}
	}
}

// candidates returns the queues that it could find, even with an error.
func (w watchdog) candidates(ctx context.Context) ([]string, error) {
	queues := w.rules.Queues.Patterns()
	if !slices.ContainsFunc(queues, policy.IsWildcard) {
		return queues, nil
	}
	if !w.broker.Managed() {
		found, err := w.schedule.Queues(ctx)
		return append(queues, found...), err
	}
	all, err := w.broker.Admin(ctx).Queues(ctx)
	for queue, stats := range all {
		if stats.Depth != 0 && !stats.Multicast {
			queues = append(queues, queue)
		}
	}
	return queues, err
}

func (w watchdog) sweep(ctx context.Context, queue string, stuckAfter time.Duration) error {
	stats, err := w.schedule.Stats(ctx, queue)
	if err != nil || stats[0].Paused {
		return err
	}
	now := stats[0].Now
	// It does without management where it safely can, since that may be away.
	t := &transfer.Transfer{Broker: w.broker.WithoutAdmin(), Source: queue, WorkQueue: true}
	t.WaitingSince = now.Add(-stuckAfter)
	t.Route = func(delivery *broker.Delivery) (string, *broker.Message) {
		info := dlq.DeadLetterInfo{Queue: queue, Reason: string(policy.Unconsumed), Time: now}
		info.Retries, _, _ = delivery.Message.RetriesIn(queue)
		return w.rules.Layout.DeadLetterOf(queue), dlq.Letter(delivery.Message, info)
	}
	t.Moved = func(broker.Move) { w.metrics.deadLettered(queue, policy.Unconsumed) }
	outcome, err := t.Run(ctx, nil)
	if errors.As(err, new(*broker.ExposedError)) && outcome.Moved == 0 && w.broker.Managed() {
		t.Broker = w.broker
		outcome, err = t.Run(ctx, nil)
	}
	if outcome.Moved > 0 {
		w.log.Warn("dead-lettered", zap.String("queue", queue), zap.String("reason", string(policy.Unconsumed)),
			zap.Int("messages", outcome.Moved))
	}
	if err == nil && outcome.Unsupported > 0 {
		stay := report.Messages(outcome.Unsupported, "stays", "stay")
		err = fmt.Errorf("%s intact in the queue: %s", stay, outcome.Problem)
	}
	return err
}
