// Package simulate plays policies against a made-up downstream, in virtual time. Waits come from
// policy.Decide and outage mode from policy.Step, as in the sidecar. The same seed gives the same result.
package simulate

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"redeliver/redelivery/policy"
)

const (
	// MaxMessages and maxSteps keep a simulation within seconds and a few hundred megabytes.
	MaxMessages = 1_000_000
	maxSteps    = 30_000_000

	outageTick = 250 * time.Millisecond
)

// message is one message's story. Times run from the start of the simulation.
type message struct {
	id           int
	arrived      time.Duration
	firstFailure time.Duration
	retries      int
	// ended is when it was processed or given up.
	ended  time.Duration
	gaveUp policy.Reason
}

// world is what a scenario makes up.
type world struct {
	messages int
	arrival  func(id int) time.Duration
	// attempt says whether a delivery succeeds, and how long the consumer takes to say so.
	attempt func(m *message, now time.Duration) (ok bool, took time.Duration)
}

// history is what happened in a world.
type history struct {
	messages []message
	// retries holds the time of every retry, in order.
	retries []time.Duration
	failed  int
}

type engine struct {
	history
	world  world
	policy *policy.Policy
	rnd    *rand.Rand
	now    time.Duration

	arrivals, failures, scheduled timetable
	// due holds the messages whose time has come, earliest first.
	due []*message

	counts     policy.Counts
	failedSent time.Time
	outage     policy.OutageState
	gate       policy.Gate
	nextTick   time.Duration
	// nextRelease is the earliest that the policy's rate allows.
	nextRelease time.Duration
}

func play(ctx context.Context, w world, p *policy.Policy, seed uint64) (history, error) {
	e := &engine{world: w, policy: p, rnd: rand.New(rand.NewPCG(seed, 0))}
	e.messages = make([]message, w.messages)
	for id := range e.messages {
		e.messages[id] = message{id: id, arrived: w.arrival(id)}
		e.arrivals.add(w.arrival(id), &e.messages[id])
	}
	for steps := 0; len(e.arrivals)+len(e.failures)+len(e.scheduled)+len(e.due) > 0; steps++ {
		if steps > maxSteps {
			return history{}, fmt.Errorf(
				"the simulation passed its limit of %d million steps: use fewer messages or a shorter time",
				maxSteps/1_000_000)
		}
		if err := ctx.Err(); err != nil {
			return history{}, err
		}
		e.step()
	}
	return e.history, nil
}

// step does one thing that is ready, or moves the clock to the next.
func (e *engine) step() {
	mayRelease := len(e.due) > 0 && !e.gate.Held || e.gate.Release > 0 && len(e.due)+len(e.scheduled) > 0
	switch {
	case e.policy.Outage && e.nextTick <= e.now:
		e.tick()
	case e.failures.next() <= e.now:
		e.fail(e.failures.take())
	case e.arrivals.next() <= e.now:
		e.deliver(e.arrivals.take())
	case e.scheduled.next() <= e.now:
		e.due = append(e.due, e.scheduled.take())
	case mayRelease && e.nextRelease <= e.now:
		e.release()
	default:
		e.now = min(e.failures.next(), e.arrivals.next(), e.scheduled.next())
		if mayRelease {
			e.now = min(e.now, e.nextRelease)
		}
		if e.policy.Outage {
			e.now = min(e.now, e.nextTick)
		}
	}
}

func (e *engine) tick() {
	e.nextTick = e.now + outageTick
	e.outage, e.gate = policy.Step(e.outage, policy.Observation{
		Now: time.Unix(0, int64(e.now)), Counts: e.counts,
		Waiting: int64(len(e.due) + len(e.scheduled)), Due: int64(len(e.due)), FailedSent: e.failedSent,
	})
}

func (e *engine) release() {
	var m *message
	if len(e.due) > 0 {
		m, e.due = e.due[0], e.due[1:]
	} else {
		m = e.scheduled.take()
	}
	if e.policy.MaxAge > 0 && e.now-m.firstFailure > e.policy.MaxAge {
		m.ended, m.gaveUp = e.now, policy.Stuck
		return
	}
	if e.policy.Rate > 0 {
		e.nextRelease = e.now + time.Duration(min(float64(time.Second)/e.policy.Rate, float64(policy.MaxCeiling)))
	}
	e.gate.Release--
	e.counts.Released++
	m.retries++
	e.retries = append(e.retries, e.now)
	e.deliver(m)
}

func (e *engine) deliver(m *message) {
	if ok, took := e.world.attempt(m, e.now); ok {
		m.ended = e.now + took
	} else {
		e.failures.add(e.now+took, m)
	}
}

func (e *engine) fail(m *message) {
	e.failed++
	if m.retries == 0 {
		m.firstFailure = e.now
		e.counts.FirstFailures++
		e.failedSent = time.Unix(0, int64(m.arrived))
	} else {
		e.counts.Refailed++
	}
	verdict := e.policy.Decide(policy.Failure{Retries: m.retries, SinceFirstFailure: e.now - m.firstFailure}, e.rnd)
	if verdict.GiveUp != "" {
		m.ended, m.gaveUp = e.now, verdict.GiveUp
		return
	}
	e.scheduled.add(e.now+verdict.Delay, m)
}
