package redelivery

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.uber.org/zap"

	"redeliver/broker"
	"redeliver/redelivery/policy"
	"redeliver/redelivery/schedule"
)

const (
	batchBytes = 2 << 20
	// refusedPause is how long a retry waits after the broker has said no to it.
	refusedPause = 2 * time.Second
)

// release sends one batch of a queue's due retries, and says how soon the next is due.
func (s *Sidecar) release(stop, work context.Context, queue string) time.Duration {
	queuePolicy, _, _ := s.rules.Queues.Match(queue)
	room, err := s.reserveNext(stop, queue)
	if err != nil {
		_ = s.noteKeys(s.queueReleaseHealth, queue, err)
		return longestPause
	}
	var sending sync.WaitGroup
	defer s.freeAfter(&sending, room)
	done := s.throttle.turn(stop)
	if done == nil {
		return schedule.Never
	}
	defer done()
	// With no broker to send to, a claim would only keep records from sidecars that have one.
	if _, err := s.broker.Connect(stop); s.sendHealth.note(err) != nil {
		return longestPause
	}
	limits := schedule.Limits{Count: s.throttle.limit(queue), Bytes: room.limit(), RatePerSecond: queuePolicy.Rate}
	batch, err := s.schedule.Claim(work, queue, limits)
	if s.noteKeys(s.queueReleaseHealth, queue, err) != nil {
		return longestPause
	}
	claimed := time.Now()
	room.loaded = len(batch.Claims) > 0
	if !room.fit(bytesIn(batch)) {
		s.budget.seenSmall.Delete(queue)
		s.settle(work, batch, outcome{unsent: batch.IDs()})
		return 0
	}
	s.deliver(work, batch, &sending)
	if batch.Next == schedule.Never {
		return schedule.Never
	}
	if batch.Next <= 0 {
		return 0
	}
	return max(batch.Next-time.Since(claimed), gather(len(batch.Claims), claimed))
}

// retry is a claimed record.
type retry struct {
	Decision
	id  schedule.ID
	due time.Time
}

// outcome sorts a batch's records by what is to become of them in Redis.
type outcome struct {
	finished, unreadable, unsent, refused []schedule.ID
}

// deliver sends each record of a batch to its queue or to the dead-letter queue, and settles it in Redis.
// sending counts what goes on after it has returned.
func (s *Sidecar) deliver(work context.Context, batch *schedule.Batch, sending *sync.WaitGroup) {
	if len(batch.Claims) == 0 {
		return
	}
	letGo := KeepLease(work, s.schedule, batch)
	var result outcome
	var due, dead []retry
	for _, claim := range batch.Claims {
		decision, err := DecodeClaim(batch.Queue, claim)
		if err != nil {
			s.log.Error("a stored record cannot be read; it is kept in Redis", zap.String("queue", batch.Queue), zap.Stringer("record", claim.ID), zap.Error(err))
			result.unreadable = append(result.unreadable, claim.ID)
		} else if decision.GiveUp = s.rules.Overdue(decision, batch.Now); decision.GiveUp != "" {
			dead = append(dead, retry{decision, claim.ID, claim.Due})
		} else {
			due = append(due, retry{decision, claim.ID, claim.Due})
		}
	}
	dead = append(dead, s.sendRetries(work, batch.Queue, due, &result)...)
	s.settle(work, batch, result)
	if len(dead) == 0 {
		letGo()
		return
	}
	// A full dead-letter queue must not hold up the queue's retries, so it is waited for only briefly.
	done := make(chan struct{})
	sending.Go(func() {
		defer close(done)
		defer letGo()
		s.settle(work, batch, s.sendDeadLetters(work, batch.Queue, dead))
	})
	select {
	case <-done:
	case <-time.After(longestPause):
	}
}

// sendRetries returns the retries that the broker refused and that have no time left.
func (s *Sidecar) sendRetries(work context.Context, queue string, retries []retry, result *outcome) (undeliverable []retry) {
	errs := s.send(work, queue, retries, Decision.Redelivery)
	now := s.clock.now()
	for i, err := range errs {
		r := retries[i]
		if errors.As(err, new(*broker.RefusedError)) && s.rules.outOfTime(r.Decision, now.Add(refusedPause)) {
			r.GiveUp, r.Cause = policy.Undeliverable, broker.FitCause(err.Error())
			undeliverable = append(undeliverable, r)
			continue
		}
		if result.add(r.id, err); err == nil {
			s.metrics.released(queue, now.Sub(r.due))
		}
	}
	return undeliverable
}

func (s *Sidecar) sendDeadLetters(work context.Context, queue string, dead []retry) (result outcome) {
	if _, blocked := s.deadLettering.LoadOrStore(queue, true); blocked {
		for _, r := range dead {
			result.refused = append(result.refused, r.id)
		}
		return result
	}
	defer s.deadLettering.Delete(queue)
	now := s.clock.now()
	for i, err := range s.send(work, s.rules.DeadLetterQueue(queue), dead, func(d Decision) *broker.Message { return d.DeadLetter(now) }) {
		if result.add(dead[i].id, err); err == nil {
			s.noteDeadLetter(dead[i].Decision)
		}
	}
	return result
}

func (s *Sidecar) send(work context.Context, target string, retries []retry, message func(Decision) *broker.Message) []error {
	if len(retries) == 0 {
		return nil
	}
	messages := make([]*broker.Message, len(retries))
	for i, r := range retries {
		messages[i] = message(r.Decision)
	}
	slow := time.AfterFunc(s.schedule.Lease(), func() {
		s.log.Warn("the broker has not answered a send; the queue may be full", zap.String("queue", target))
	})
	errs := s.broker.SendAnyOrder(work, target, messages)
	slow.Stop()

	var failure error
	for _, err := range errs {
		if broker.IsUnsupported(err) {
			s.log.Error("a stored record cannot be sent over this protocol; it is kept in Redis", zap.String("queue", target), zap.Error(err))
		} else if err != nil {
			failure = err
		}
	}
	if s.throttle.sent(retries[0].Queue, len(retries), failure) && work.Err() == nil {
		s.log.Warn("a send failed; its messages stay in Redis and are sent later", zap.String("queue", target), zap.Error(failure))
	}
	return errs
}

func (o *outcome) add(id schedule.ID, sendErr error) {
	switch {
	case sendErr == nil:
		o.finished = append(o.finished, id)
	case broker.IsUnsupported(sendErr):
		o.unreadable = append(o.unreadable, id)
	case errors.Is(sendErr, context.Canceled):
		o.unsent = append(o.unsent, id)
	default:
		o.refused = append(o.refused, id)
	}
}
