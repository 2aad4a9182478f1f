package policy

import "time"

const (
	// minSample is the fewest messages that can show an outage.
	minSample = 20
	// A surge is minSurge first failures in a window, and surgeFactor times those of the window before.
	minSurge    = 100
	surgeFactor = 10
	window      = 5 * time.Second

	// The quiet between a failure and the next probe grows with the hold, up to maxProbeGap.
	probesPerHold = 60
	maxProbeGap   = 12 * time.Second
	// minSuccessWait is how long a message must stay away to count as processed, if consumers are quick.
	minSuccessWait = 5 * time.Second
	maxLag         = 2 * time.Minute

	// A hold lasts firstHold. It doubles, up to longestHold, each time that a whole sweep fails.
	firstHold   = 2 * time.Minute
	longestHold = 16 * time.Minute
	// While nothing new fails, no healthy message can be waiting for a sweep.
	longestQuietHold = 4 * time.Hour
)

// watch is the memory of an open queue.
type watch struct {
	Window mark `json:"window"`
	// UsualFailures counts the first failures of the previous window.
	UsualFailures int64 `json:"usual_failures,omitempty"`
	// Heap counts waiting messages known to fail while the downstream is up. They start no hold.
	Heap int64 `json:"heap,omitempty"`
	// RampSince is the start of the ramp that opened the queue.
	RampSince time.Time `json:"ramp_since,omitzero"`
}

// hold is the memory of a queue from the start of a hold until it is open again.
type hold struct {
	Start   mark          `json:"start"`
	Limit   time.Duration `json:"limit"`
	SweepAt time.Time     `json:"sweep_at"`
	// Lag is how long failures take to come back.
	Lag     time.Duration `json:"lag,omitempty"`
	Probing bool          `json:"probing,omitempty"`
	// ProbeFrom is when earlier retries have had time to come back, if their failures were seen to lag.
	ProbeFrom time.Time `json:"probe_from,omitzero"`
	// Confirmed is set once a retry has failed: a surge of first failures alone proves no outage.
	Confirmed bool `json:"confirmed,omitempty"`
	// Quiet is set if nothing new failed during the previous hold.
	Quiet bool `json:"quiet,omitempty"`
}

// reopen ends a hold. Failures that go on as they did during it are no new surge.
func (s *stepper) reopen(heap int64) {
	failures := s.o.since(s.Hold.Start.Counts).FirstFailures
	s.Watch = watch{Window: s.now, UsualFailures: failures, Heap: heap, RampSince: s.Ramp.Since}
	s.Phase, s.Mark, s.Allowed, s.Hold, s.Ramp = PhaseOpen, s.now, 0, hold{}, ramp{}
}

func (s *stepper) stepOpen() {
	sample, firstFailures := s.sample(), s.o.since(s.Watch.Window.Counts).FirstFailures
	failing := sample.Refailed >= minSample && sample.nearlyAllFailed() && s.o.Waiting >= s.Watch.Heap*3/2+minSample
	// Waiting for proof would let a whole burst of retries out before the first of them came back.
	surging := firstFailures >= max(minSurge, surgeFactor*s.Watch.UsualFailures)
	if failing || surging {
		s.Hold = hold{Confirmed: failing}
		// A ramp so soon undone may have outrun the failures of slow consumers.
		if lag := s.elapsed(s.Watch.RampSince); failing && lag <= maxLag {
			s.Hold.Lag = lag
			// More failures than releases show that it did. A probe would be confused with those still to come.
			if sample.Refailed > sample.Released {
				s.Hold.ProbeFrom = s.LastRelease.Add(lag)
			}
		}
		s.Watch = watch{}
		s.startHold(firstHold)
		return
	}
	if s.elapsed(s.Watch.Window.At) >= window {
		s.Watch.Window, s.Watch.UsualFailures = s.now, firstFailures
	}
	if s.elapsed(s.Mark.At) >= window && sample.Released >= minSample {
		s.Mark, s.Watch.Heap = s.now, min(s.Watch.Heap, s.o.Waiting+sample.Released)
	}
}

func (s *stepper) startHold(limit time.Duration) {
	s.Hold.Start, s.Hold.Limit, s.Hold.SweepAt = s.now, limit, s.now.At.Add(limit)
	s.resumeHold()
}

func (s *stepper) resumeHold() {
	s.Phase, s.Ramp, s.Hold.Probing = PhaseHeld, ramp{}, false
	s.allow(0)
}

func (s *stepper) stepHeld(change Counts) {
	if change.Refailed > 0 {
		if s.Hold.Probing {
			s.Hold.Lag -= s.Hold.Lag / 3
		}
		s.Hold.Probing, s.Hold.Confirmed = false, true
		s.Hold.Lag = min(max(s.elapsed(s.LastRelease), s.Hold.Lag), maxLag)
		// More than the probe came back, so the probe itself may still be out.
		sample := s.sample()
		if sample.Released > 0 && sample.Refailed > sample.Released && s.Hold.ProbeFrom.Before(s.Mark.At) {
			s.Hold.ProbeFrom = s.LastRelease.Add(s.successWait() + minSuccessWait)
		}
	}
	// A lone new failure behind an old heap is likely to be healthy.
	if s.Hold.Quiet && change.FirstFailures > 0 {
		s.Hold.Quiet = false
		s.sweepSoon()
	}
	if s.Hold.Probing && s.unspent() == 0 && s.sample().Released == 0 {
		s.Hold.Probing = false // The probe was drained or given up before it left.
	}
	stayedAway := s.unspent() == 0 && s.elapsed(s.LastRelease) >= s.successWait()
	switch {
	// A probe waits behind the queue's backlog, so its staying away shows nothing while that is still failing.
	case s.Hold.Probing && stayedAway && s.elapsed(s.BackBy) >= minSuccessWait:
		s.startRamp(s.Mark.At)
	case s.Hold.Probing:
	case s.o.Waiting == 0:
		s.reopen(0)
	case s.o.Due > 0 && !s.now.At.Before(s.Hold.SweepAt):
		s.Phase = PhaseSweeping
		s.allow(s.o.Due)
	case s.now.At.Before(s.Hold.ProbeFrom):
	case s.o.Due > 0 && s.elapsed(s.LastRefail) >= min(s.Hold.Limit/probesPerHold, maxProbeGap):
		s.Hold.Probing = true
		s.allow(1)
	}
}

func (s *stepper) sweepSoon() {
	if soon := s.now.At.Add(firstHold); soon.Before(s.Hold.SweepAt) {
		s.Hold.SweepAt = soon
	}
}

func (s *stepper) successWait() time.Duration { return max(minSuccessWait, s.Hold.Lag*3/2) }

func (s *stepper) stepSweeping() {
	if s.unspent() == 0 {
		s.Phase = PhaseSettling
	}
}

func (s *stepper) judgeSweep(sample Counts) {
	switch {
	case sample.Refailed >= sample.Released:
		s.Hold.Quiet = s.o.since(s.Hold.Start.Counts).FirstFailures == 0
		longest := longestHold
		if s.Hold.Quiet {
			longest = longestQuietHold
		}
		s.startHold(min(2*s.Hold.Limit, longest))
	case sample.halfFailed():
		s.reopen(s.o.Waiting)
	default:
		s.startRamp(s.now.At)
	}
}
