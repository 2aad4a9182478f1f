package policy

import "time"

// Outage mode holds a queue's retries while its downstream is away. It sees no successes, only
// released messages that do not come back, and moves between five phases:
//
//	open      retries leave when due                → held, if nearly all fail again or first failures surge
//	held      one due message leaves now and then   → ramping, if it stays away; sweeping, after the hold's limit
//	ramping   batches double                        → settling, if failures return; open, when the backlog is out
//	sweeping  every due message leaves once         → settling
//	settling  nothing leaves; failures are counted  → held, ramping or open
//
// A heap of poison messages looks just like an outage, which is why a hold ends in a sweep: one
// message that stays away shows the downstream to be up. Only a ramp that has been seen to succeed
// releases messages before they are due.

// Phase is where a queue stands in outage mode.
type Phase string

// The phases. A queue starts open.
const (
	PhaseOpen     Phase = ""
	PhaseHeld     Phase = "held"
	PhaseRamping  Phase = "ramping"
	PhaseSweeping Phase = "sweeping"
	PhaseSettling Phase = "settling"
)

const outageVersion = 1

// Counts are a queue's running totals, over all sidecars.
type Counts struct {
	// Released counts retries taken from the schedule to be sent.
	Released int64 `json:"released"`
	// Refailed counts failures of a retry, whether scheduled again or dead-lettered.
	Refailed int64 `json:"refailed"`
	// FirstFailures counts failures of a first delivery.
	FirstFailures int64 `json:"first_failures"`
}

func (c Counts) since(earlier Counts) Counts {
	return Counts{c.Released - earlier.Released, c.Refailed - earlier.Refailed, c.FirstFailures - earlier.FirstFailures}
}

// Observation is a queue's schedule at one moment.
type Observation struct {
	Now time.Time
	Counts
	// Waiting counts the scheduled messages, and Due those of them whose time has come.
	Waiting, Due int64
	// FailedSent is when a message was sent that has just failed for the first time, if one is known.
	FailedSent time.Time
}

// Gate is what the release loop may do until the next Step.
type Gate struct {
	// Held stops the release of messages for being due.
	Held bool
	// Release is how many more may leave all the same, due or not, earliest due first.
	Release int64
}

// OutageState is what Step remembers of a queue. The zero value is a queue with no history.
type OutageState struct {
	Version int   `json:"version"`
	Phase   Phase `json:"phase,omitempty"`
	// Allowed is the value that Counts.Released may reach while the queue is held. Sidecars that
	// share a queue check against it as they claim, so that one Gate is not spent several times.
	Allowed int64 `json:"allowed,omitempty"`

	Last        mark      `json:"last"`
	LastRelease time.Time `json:"last_release,omitzero"`
	LastRefail  time.Time `json:"last_refail,omitzero"`
	// BackBy is when the last release should have failed, going by the messages that were on the queue before it.
	BackBy time.Time `json:"back_by,omitzero"`
	// Mark is the start of the sample, probe, batch or sweep being judged.
	Mark  mark  `json:"mark"`
	Watch watch `json:"watch,omitzero"`
	Hold  hold  `json:"hold,omitzero"`
	Ramp  ramp  `json:"ramp,omitzero"`
}

type mark struct {
	At time.Time `json:"at"`
	Counts
}

// Step advances a queue by one observation. Call it about four times a second.
func Step(state OutageState, o Observation) (OutageState, Gate) {
	s := stepper{OutageState: state, o: o, now: mark{o.Now.UTC(), o.Counts}}
	change := o.since(s.Last.Counts)
	// Totals or a clock that went back mean that Redis lost data or failed over.
	totalsFell := min(change.Released, change.Refailed, change.FirstFailures) < 0
	if s.Version != outageVersion || totalsFell || s.elapsed(s.Last.At) < -time.Minute {
		s.OutageState = OutageState{Version: outageVersion, Mark: s.now, LastRelease: s.now.At}
		s.Watch.Window = s.now
		change = Counts{}
	}
	if change.Released > 0 {
		s.LastRelease = s.now.At
	}
	if change.Refailed > 0 {
		s.LastRefail = s.now.At
	}
	if change.FirstFailures > 0 && !o.FailedSent.IsZero() && o.FailedSent.Before(s.LastRelease) {
		// A message may be old for other reasons, or its producer's clock wrong.
		s.BackBy = s.LastRelease.Add(min(s.elapsed(o.FailedSent), 2*s.elapsed(s.LastRelease), maxLag))
	}
	s.Allowed = min(s.Allowed, o.Released+s.releasable())

	switch s.Phase {
	case PhaseHeld:
		s.stepHeld(change)
	case PhaseRamping:
		s.stepRamping()
	case PhaseSweeping:
		s.stepSweeping()
	case PhaseSettling:
		s.stepSettling()
	default:
		s.stepOpen()
	}
	s.Last = s.now
	return s.OutageState, Gate{Held: s.Phase != PhaseOpen, Release: s.unspent()}
}

// stepper is a state with the observation that it is being advanced by.
type stepper struct {
	OutageState
	o   Observation
	now mark
}

func (s *stepper) elapsed(since time.Time) time.Duration { return s.now.At.Sub(since) }

func (s *stepper) sample() Counts { return s.o.since(s.Mark.Counts) }

func (s *stepper) unspent() int64 { return max(s.Allowed-s.o.Released, 0) }

func (s *stepper) releasable() int64 {
	if s.Phase == PhaseRamping && s.Ramp.Early {
		return s.o.Waiting
	}
	return s.o.Due
}

// allow lets up to count messages leave, as a new sample.
func (s *stepper) allow(count int64) {
	s.Mark, s.Allowed = s.now, s.o.Released+min(count, s.releasable())
}

func (c Counts) nearlyAllFailed() bool { return c.Refailed > 0 && c.Refailed*5 >= c.Released*4 }

func (c Counts) halfFailed() bool { return c.Refailed > 0 && c.Refailed*2 >= c.Released }
