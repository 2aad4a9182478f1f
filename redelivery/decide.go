package redelivery

import (
	"cmp"
	"strings"
	"time"

	"redeliver/broker"
	"redeliver/dlq"
	"redeliver/redelivery/policy"
)

// lateGrace is how far past max_age a retry that was due in time may still go out.
const lateGrace = time.Second

// Rules are what the configuration says about queues.
type Rules struct {
	Layout policy.Layout
	Queues *policy.Set
	// FirstContents is what a shared intake held at the first run. See LoadFirstContents.
	FirstContents dlq.Contents
}

// Decision is what becomes of one failed message.
type Decision struct {
	// Queue is where the message failed, or "" if that is not known or is no place to send to.
	Queue string
	// Message has its origin headers, and no retry headers yet.
	Message *broker.Message
	// Retries counts those done so far.
	Retries      int
	FirstFailure time.Time
	Cause        string
	policy.Verdict
	// outageMode is set by Decide if the queue's policy has it.
	outageMode bool
}

// Decide judges a delivery from an intake. firstRun is when this configuration's name first ran.
func (r Rules) Decide(delivery *broker.Delivery, now, firstRun time.Time) Decision {
	d := Decision{Queue: r.origin(delivery), Message: delivery.Message.Clone(), FirstFailure: now}
	d.Cause = delivery.Failure.Cause
	countErr := d.readHistory(now)
	d.Message.ResetHistory(d.Queue)

	sent, expires := d.Message.Timestamp, d.Message.Expires
	queuePolicy, _, covered := r.Queues.Match(d.Queue)
	d.outageMode = covered && queuePolicy.Outage
	switch {
	case d.Queue == "":
		d.GiveUp = policy.NoOrigin
	case !covered:
		d.GiveUp = policy.NoPolicy
	case delivery.Failure.Duplicate:
		d.GiveUp = policy.NotRetryable
	case delivery.Failure.Expired || !expires.IsZero() && !expires.After(now):
		d.GiveUp = policy.Expired
	case countErr != nil:
		// Starting afresh could go on for ever, if the consumer spoils the count each time.
		d.GiveUp, d.Cause = policy.NotRetryable, countErr.Error()
	case d.Retries == 0 && r.predates(delivery, firstRun):
		d.GiveUp = policy.Stale
	default:
		failure := policy.Failure{
			Retries: d.Retries, SinceFirstFailure: now.Sub(d.FirstFailure),
			RetryAfter: delivery.Failure.RetryAfter, Cause: d.Cause,
		}
		if !sent.IsZero() {
			failure.MessageAge = now.Sub(sent)
		}
		d.Verdict = queuePolicy.Decide(failure, nil)
		if d.GiveUp == "" && d.outlasts(queuePolicy, now) {
			d.Verdict = policy.Verdict{GiveUp: policy.Stuck}
		}
		if !expires.IsZero() {
			d.Delay = min(d.Delay, expires.Sub(now))
		}
	}
	return d
}

// predates reports whether a failure may have lain in a shared intake before the first run.
func (r Rules) predates(delivery *broker.Delivery, firstRun time.Time) bool {
	sent := delivery.Message.Timestamp
	if r.Layout.SharedIntake == "" || sent.IsZero() || !sent.Before(firstRun) {
		return false
	}
	return !delivery.Newer && !r.FirstContents.Precede(delivery.Message)
}

// origin names the one queue that a delivery may go back to.
func (r Rules) origin(delivery *broker.Delivery) string {
	failure := delivery.Failure
	queue := failure.Origin
	if r.Layout.SharedIntake == "" {
		queue, _ = r.Layout.OriginOf(delivery.Queue)
		// Where an address has several queues, its intake gets the failures of all. And a queue that
		// is not named like its address cannot be reached by its bare name.
		if strings.HasPrefix(failure.Origin, queue+"::") || strings.HasSuffix(failure.Origin, "::"+queue) {
			queue = failure.Origin
		}
	}
	// A virtual topic's message names the topic too, but fails in a queue of another name.
	if failure.FromTopic && failure.Origin == queue || policy.CheckQueueName(queue) != nil || r.Layout.Reserved(queue) {
		return ""
	}
	return queue
}

// readHistory takes up the count and age that an earlier retry from the same queue left on the message.
func (d *Decision) readHistory(now time.Time) error {
	retries, counted, err := d.Message.RetriesIn(d.Queue)
	first := d.Message.Properties.Get(broker.RetryFirstFailure).Time()
	if counted && !first.IsZero() && first.Before(now) {
		d.FirstFailure = first
	}
	d.Retries = retries
	return err
}

// outlasts ends a message that came back with a count but no time of its first failure, and so would never reach
// max_age. It has had its time once the policy's waits for that many retries can add up to it.
func (d *Decision) outlasts(p *policy.Policy, now time.Time) bool {
	undated := d.Retries > 0 && d.FirstFailure.Equal(now)
	return undated && d.Retries >= p.ForCause(d.Cause).Ending().Longest.Retries
}

// Redelivery returns the message as its next retry.
func (d Decision) Redelivery() *broker.Message {
	message := d.Message.Clone()
	message.Properties.Set(broker.RetryAttempt, broker.IntValue(d.Retries+1))
	message.Properties.Set(broker.RetryFirstFailure, broker.TimeValue(d.FirstFailure))
	return message
}

// DeadLetter returns the message as given up on.
func (d Decision) DeadLetter(now time.Time) *broker.Message {
	info := dlq.DeadLetterInfo{Queue: d.Queue, Reason: string(d.GiveUp), Cause: d.Cause, Retries: d.Retries, Time: now}
	return dlq.Letter(d.Message, info)
}

// DeadLetterQueue names where a queue's dead letters go.
func (r Rules) DeadLetterQueue(queue string) string {
	return r.Layout.DeadLetterOf(cmp.Or(queue, policy.UnknownQueue))
}

// Overdue says why a stored retry must no longer go out, if it must not.
func (r Rules) Overdue(d Decision, now time.Time) policy.Reason {
	if expires := d.Message.Expires; !expires.IsZero() && !expires.After(now) {
		return policy.Expired
	}
	if maxAge := r.maxAge(d); maxAge > 0 && now.Sub(d.FirstFailure) > maxAge+lateGrace {
		return policy.Stuck
	}
	return ""
}

// outOfTime reports whether a retry that the broker refused cannot wait to be offered again at then.
func (r Rules) outOfTime(d Decision, then time.Time) bool {
	return then.Sub(d.FirstFailure) > cmp.Or(r.maxAge(d), policy.MaxCeiling)
}

func (r Rules) maxAge(d Decision) time.Duration {
	queuePolicy, _, covered := r.Queues.Match(d.Queue)
	if !covered {
		return 0
	}
	return cmp.Or(queuePolicy.ForCause(d.Cause), queuePolicy).MaxAge
}

// Intakes names the queues, or patterns, that failures are read from.
func (r Rules) Intakes() []string {
	if r.Layout.SharedIntake != "" {
		return []string{r.Layout.SharedIntake}
	}
	var intakes []string
	for _, pattern := range r.Queues.Patterns() {
		intakes = append(intakes, r.Layout.IntakeOf(pattern))
	}
	return intakes
}
