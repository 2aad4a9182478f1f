package redelivery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"redeliver/broker"
	"redeliver/dlq"
	"redeliver/dlq/transfer"
	"redeliver/redelivery/policy"
	"redeliver/redelivery/report"
	"redeliver/redelivery/schedule"
)

// Watchdog dead-letters the messages that have lain in a work queue for longer than its stuck_after.
// The broker selects them, so no other message is received, and any number of watchdogs can share the work.
type Watchdog struct {
	Broker   *broker.Client
	Layout   policy.Layout
	Schedule *schedule.Schedule
	Policies *policy.Set
	Log      *zap.Logger
	// DeadLettered, if set, is told of each one.
	DeadLettered func(queue string)
}

// Start watches until ctx ends or stop is called, which waits for the batch in hand.
func (w Watchdog) Start(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { w.run(ctx) })
	return func() {
		cancel()
		running.Wait()
	}
}

func (w Watchdog) run(ctx context.Context) {
	every := time.Duration(0)
	for _, pattern := range w.Policies.Patterns() {
		if p, _, _ := w.Policies.Match(pattern); p != nil && p.StuckAfter > 0 {
			every = min(cmp.Or(every, time.Minute), max(p.StuckAfter/4, time.Second))
			if policy.IsWildcard(pattern) && !w.Broker.Managed() {
				w.Log.Warn("without broker.management, stuck_after covers only those queues of a pattern that have had a retry", zap.String("pattern", pattern))
			}
		}
	}
	if every == 0 {
		return
	}
	// failing has a key for each queue whose trouble has been logged, and "" for that of listing them.
	failing := map[string]bool{}
	for ticks := time.Tick(every); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		w.patrol(ctx, func(queue string, err error) {
			if err != nil && !failing[queue] && ctx.Err() == nil {
				w.Log.Warn("stuck_after cannot be enforced for now", zap.String("queue", queue), zap.Error(err))
			}
			failing[queue] = err != nil
		})
	}
}

func (w Watchdog) patrol(ctx context.Context, logFailure func(queue string, err error)) {
	queues, err := w.candidates(ctx)
	logFailure("", err)
	for _, queue := range queues {
		if p, _, covered := w.Policies.Match(queue); covered && p.StuckAfter > 0 && !w.Layout.Reserved(queue) && policy.CheckQueueName(queue) == nil {
			logFailure(queue, w.sweep(ctx, queue, p.StuckAfter))
		}
	}
}

// candidates returns the queues that it could find, even with an error.
func (w Watchdog) candidates(ctx context.Context) (queues []string, err error) {
	queues = slices.Clone(w.Policies.Patterns())
	if slices.ContainsFunc(queues, policy.IsWildcard) {
		var found []string
		if !w.Broker.Managed() {
			found, err = w.Schedule.Queues(ctx)
		} else {
			all, listErr := w.Broker.Admin(ctx).Queues(ctx)
			maps.DeleteFunc(all, func(_ string, queue broker.QueueStats) bool { return queue.Depth == 0 || queue.Multicast })
			found, err = slices.Collect(maps.Keys(all)), listErr
		}
		queues = append(queues, found...)
	}
	slices.Sort(queues)
	return slices.Compact(queues), err
}

func (w Watchdog) sweep(ctx context.Context, queue string, stuckAfter time.Duration) error {
	stats, err := w.Schedule.Stats(ctx, queue)
	if err != nil || stats[0].Paused {
		return err
	}
	now := stats[0].Now
	// It does without management where it safely can, since that may be away.
	t := &transfer.Transfer{Broker: w.Broker.WithoutAdmin(), Source: queue, WorkQueue: true, WaitingSince: now.Add(-stuckAfter)}
	t.Route = func(delivery *broker.Delivery) (string, *broker.Message) {
		info := dlq.DeadLetterInfo{Queue: queue, Reason: string(policy.Unconsumed), Time: now}
		info.Retries, _, _ = delivery.Message.RetriesIn(queue)
		return w.Layout.DeadLetterOf(queue), dlq.Letter(delivery.Message, info)
	}
	if w.DeadLettered != nil {
		t.Moved = func(broker.Move) { w.DeadLettered(queue) }
	}
	outcome, err := t.Run(ctx, nil)
	if errors.As(err, new(*broker.ExposedError)) && outcome.Moved == 0 && w.Broker.Managed() {
		t.Broker = w.Broker
		outcome, err = t.Run(ctx, nil)
	}
	if outcome.Moved > 0 {
		w.Log.Warn("dead-lettered", zap.String("queue", queue), zap.String("reason", string(policy.Unconsumed)), zap.Int("messages", outcome.Moved))
	}
	if err == nil && outcome.Unsupported > 0 {
		err = fmt.Errorf("%s intact in the queue: %s", report.Messages(outcome.Unsupported, "stays", "stay"), outcome.Problem)
	}
	return err
}
