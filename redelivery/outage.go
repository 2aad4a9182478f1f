package redelivery

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"go.uber.org/zap"

	"redeliver/redelivery/policy"
	"redeliver/redelivery/schedule"
)

const outageStep = 250 * time.Millisecond

type outageSchedule interface {
	ReadOutage(ctx context.Context, queue string) (schedule.Outage, error)
	WriteOutage(ctx context.Context, queue string, version int64, state []byte, held bool, allowance int) (bool, error)
	DueHistogram(ctx context.Context, queue string, edges []time.Duration) ([]int, error)
	CountFailedAgain(ctx context.Context, queue string, count int) error
}

// outageMode holds a queue's retries while nearly all of them fail.
type outageMode struct {
	*shared
	schedule outageSchedule
	releaser *releaser
	// firstFailures has a firstFailure by queue.
	firstFailures sync.Map
}

// pass advances a queue's outage mode by one step, and says how soon the next is due.
// Any sidecar may take a step; of two at once, one is dropped.
func (o *outageMode) pass(work context.Context, queue string) time.Duration {
	queuePolicy, _, _ := o.rules.Queues.Match(queue)
	active, err := o.step(work, queue, queuePolicy)
	if o.health.noteKeys(o.health.queueOutage, queue, err) == nil && !active {
		return schedule.Never
	}
	return outageStep
}

func (o *outageMode) step(work context.Context, queue string, queuePolicy *policy.Policy) (active bool, err error) {
	seen, err := o.schedule.ReadOutage(work, queue)
	if err != nil || seen.Paused {
		return false, err
	}
	var before policy.OutageState
	// A state that cannot be read starts afresh.
	_ = json.Unmarshal(seen.State, &before)
	if seen.Now.Sub(before.Last.At).Abs() < outageStep*3/4 {
		return true, nil
	}
	due, err := o.schedule.DueHistogram(work, queue, []time.Duration{0})
	if err != nil {
		return false, err
	}
	after, gate := policy.Step(before, policy.Observation{
		Now: seen.Now, Waiting: int64(seen.Waiting), Due: int64(due[0]), FailedSent: o.failedSent(queue),
		Counts: policy.Counts{Released: seen.Released, Refailed: seen.FailedAgain, FirstFailures: seen.FirstFailures},
	})
	allowance := int(gate.Release)
	if seen.Held && after.Allowed == before.Allowed {
		allowance = schedule.KeepAllowance
	}
	state, err := json.Marshal(after)
	if err != nil {
		return false, err
	}
	written, err := o.schedule.WriteOutage(work, queue, seen.Version, state, gate.Held, allowance)
	if err != nil || !written {
		return true, err
	}

	if gate.Held && !seen.Held {
		o.log.Warn("outage: nearly everything fails, so retries are held and only probes go out",
			zap.String("queue", queue))
	} else if !gate.Held && seen.Held {
		o.log.Info("outage over: retries go out when due", zap.String("queue", queue))
	}
	if gate.Held {
		err = o.endOverdue(work, queue, queuePolicy)
	}
	return gate.Held || seen.Waiting > 0, err
}

// endOverdue dead-letters what has passed max_age while held, and so would not be looked at.
func (o *outageMode) endOverdue(work context.Context, queue string, queuePolicy *policy.Policy) error {
	var age time.Duration
	for _, p := range withRules(queuePolicy) {
		if p.MaxAge == 0 {
			return nil
		}
		age = max(age, p.MaxAge)
	}
	if o.health.send.err() != nil {
		return nil
	}
	return o.releaser.endOlder(work, queue, age+2*lateGrace)
}

// firstFailure is the latest that this sidecar took from a queue in outage mode.
type firstFailure struct{ sent, taken time.Time }

func (o *outageMode) noteFirstFailure(d Decision) {
	if d.outageMode {
		o.firstFailures.Store(d.Queue, firstFailure{d.Message.Timestamp, time.Now()})
	}
}

func (o *outageMode) failedSent(queue string) time.Time {
	if latest, ok := o.firstFailures.Load(queue); ok && time.Since(latest.(firstFailure).taken) < 4*outageStep {
		return latest.(firstFailure).sent
	}
	return time.Time{}
}

// countLastFailures tells outage mode of the retries that failed for the last time, lest it take them for successes.
func (o *outageMode) countLastFailures(work context.Context, dead []deadLetter) {
	counts := map[string]int{}
	for _, letter := range dead {
		if letter.outageMode && letter.Retries > 0 {
			counts[letter.Queue]++
		}
	}
	for queue, count := range counts {
		_ = o.schedule.CountFailedAgain(work, queue, count)
	}
}

// withRules lists a policy and those that its rules pick.
func withRules(p *policy.Policy) []*policy.Policy {
	all := []*policy.Policy{p}
	for _, rule := range p.Rules {
		if rule.Policy != nil {
			all = append(all, rule.Policy)
		}
	}
	return all
}
