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

// watchOutage advances a queue's outage mode by one step, and says how soon the next is due.
// Any sidecar may take a step; of two at once, one is dropped.
func (s *Sidecar) watchOutage(work context.Context, queue string) time.Duration {
	queuePolicy, _, _ := s.rules.Queues.Match(queue)
	active, err := s.stepOutage(work, queue, queuePolicy)
	if s.noteKeys(s.queueOutageHealth, queue, err) == nil && !active {
		return schedule.Never
	}
	return outageStep
}

func (s *Sidecar) stepOutage(work context.Context, queue string, queuePolicy *policy.Policy) (active bool, err error) {
	seen, err := s.schedule.ReadOutage(work, queue)
	if err != nil || seen.Paused {
		return false, err
	}
	var before policy.OutageState
	// A state that cannot be read starts afresh.
	_ = json.Unmarshal(seen.State, &before)
	if seen.Now.Sub(before.Last.At).Abs() < outageStep*3/4 {
		return true, nil
	}
	due, err := s.schedule.DueHistogram(work, queue, []time.Duration{0})
	if err != nil {
		return false, err
	}
	after, gate := policy.Step(before, policy.Observation{
		Now: seen.Now, Waiting: int64(seen.Waiting), Due: int64(due[0]), FailedSent: s.failedSent(queue),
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
	written, err := s.schedule.WriteOutage(work, queue, seen.Version, state, gate.Held, allowance)
	if err != nil || !written {
		return true, err
	}

	if gate.Held && !seen.Held {
		s.log.Warn("outage: nearly everything fails, so retries are held and only probes go out", zap.String("queue", queue))
	} else if !gate.Held && seen.Held {
		s.log.Info("outage over: retries go out when due", zap.String("queue", queue))
	}
	if gate.Held {
		err = s.endOverdue(work, queue, queuePolicy)
	}
	return gate.Held || seen.Waiting > 0, err
}

// endOverdue dead-letters what has passed max_age while held, and so would not be looked at.
func (s *Sidecar) endOverdue(work context.Context, queue string, queuePolicy *policy.Policy) error {
	var age time.Duration
	for _, p := range withRules(queuePolicy) {
		if p.MaxAge == 0 {
			return nil
		}
		age = max(age, p.MaxAge)
	}
	if s.sendHealth.err() != nil {
		return nil
	}
	largest, err := s.schedule.Largest(work, queue)
	if err != nil {
		return err
	}
	room := &reservation{budget: s.budget}
	if !room.fit(largest) {
		// The next step tries again.
		return nil
	}
	var sending sync.WaitGroup
	defer s.freeAfter(&sending, room)
	limits := schedule.Limits{Count: batchSize, Bytes: room.limit()}
	return s.schedule.ClaimOlder(work, queue, age+2*lateGrace, limits, func(batch *schedule.Batch) error {
		room.loaded = true
		s.deliver(work, batch, &sending)
		return work.Err()
	})
}

// firstFailure is the latest that this sidecar took from a queue in outage mode.
type firstFailure struct{ sent, taken time.Time }

func (s *Sidecar) noteFirstFailure(d Decision) {
	if p, _, covered := s.rules.Queues.Match(d.Queue); covered && p.Outage && d.Retries == 0 {
		s.firstFailures.Store(d.Queue, firstFailure{d.Message.Timestamp, time.Now()})
	}
}

func (s *Sidecar) failedSent(queue string) time.Time {
	if latest, ok := s.firstFailures.Load(queue); ok && time.Since(latest.(firstFailure).taken) < 4*outageStep {
		return latest.(firstFailure).sent
	}
	return time.Time{}
}

// countLastFailures tells outage mode of the retries that failed for the last time, lest it take them for successes.
func (s *Sidecar) countLastFailures(work context.Context, dead []deadLetter) {
	counts := map[string]int{}
	for _, letter := range dead {
		if p, _, covered := s.rules.Queues.Match(letter.decision.Queue); covered && p.Outage && letter.decision.Retries > 0 {
			counts[letter.decision.Queue]++
		}
	}
	for queue, count := range counts {
		_ = s.schedule.CountFailedAgain(work, queue, count)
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
