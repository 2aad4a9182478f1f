package policy

import "time"

// batchGap lets 10,000 messages out in about seven seconds.
const batchGap = 500 * time.Millisecond

// ramp is the memory of a release in doubling batches.
type ramp struct {
	// Since is when the message left whose staying away started the ramp.
	Since time.Time `json:"since"`
	Batch int64     `json:"batch"`
	// Until is the value of Counts.Released at which the backlog is out.
	Until int64 `json:"until"`
	// Proven is set once a batch was waited out and did not fail, so that the odd failure is no news.
	Proven bool `json:"proven,omitempty"`
	// Early is set once messages that are not yet due may leave.
	Early bool `json:"early,omitempty"`
	// Doubt is how long the first failure took to come, which may be the consumers' true lag.
	Doubt time.Duration `json:"doubt,omitempty"`
}

func (s *stepper) startRamp(since time.Time) {
	s.Phase, s.Ramp = PhaseRamping, ramp{Since: since, Batch: 1, Until: s.o.Released + s.o.Waiting}
	s.nextBatch()
}

func (s *stepper) nextBatch() {
	s.Phase = PhaseRamping
	s.Ramp.Batch = min(2*s.Ramp.Batch, max(s.o.Waiting, 1))
	s.allow(min(s.Ramp.Batch, s.Ramp.Until-s.o.Released))
}

func (s *stepper) stepRamping() {
	sample, gap := s.sample(), batchGap
	if s.Ramp.Early {
		gap = max(gap, s.Hold.Lag)
	}
	switch {
	case sample.Refailed > 0 && !s.Ramp.Proven:
		s.Ramp.Doubt = min(s.elapsed(s.Ramp.Since), maxLag)
		s.settle()
	case sample.halfFailed():
		s.settle()
	case s.unspent() > 0 || s.elapsed(s.Mark.At) < gap:
	case s.backlogOut() && s.Ramp.Proven:
		s.reopen(0)
	case s.backlogOut() || s.releasable() == 0:
		s.settle()
	default:
		s.nextBatch()
	}
}

func (s *stepper) backlogOut() bool { return s.o.Released >= s.Ramp.Until || s.o.Waiting == 0 }

func (s *stepper) settle() { s.Phase, s.Allowed = PhaseSettling, s.o.Released }

// stepSettling waits until the sample has all come back, or nothing has for a while.
func (s *stepper) stepSettling() {
	sample := s.sample()
	silence := min(s.elapsed(s.LastRelease), s.elapsed(s.LastRefail))
	allBack := sample.Refailed > 0 && sample.Refailed >= sample.Released
	switch {
	case !allBack && (silence < s.successWait() || s.elapsed(s.LastRelease) < s.Ramp.Doubt+batchGap):
	case s.Ramp == ramp{}:
		s.judgeSweep(sample)
	default:
		s.judgeBatch(sample)
	}
}

func (s *stepper) judgeBatch(sample Counts) {
	switch {
	case sample.halfFailed() && s.Ramp.Early:
		s.reopen(0)
	case sample.nearlyAllFailed():
		s.Hold.Lag, s.Hold.Confirmed = max(s.Hold.Lag, s.Ramp.Doubt), true
		if sample.Released*4 >= s.o.Waiting && sample.Released >= minSample {
			s.startHold(firstHold) // That was as good as a sweep.
			return
		}
		s.sweepSoon()
		s.resumeHold()
	case sample.halfFailed() && sample.Released >= minSample:
		s.reopen(s.o.Waiting)
	case s.backlogOut() || s.o.Due == 0 && !s.Hold.Confirmed:
		s.reopen(0)
	default:
		s.Ramp.Proven, s.Ramp.Doubt = true, 0
		if s.o.Due == 0 && !s.Ramp.Early {
			// What is not due may be poison that just failed, so start small again.
			s.Ramp.Early, s.Ramp.Batch = true, 1
		}
		s.nextBatch()
	}
}
