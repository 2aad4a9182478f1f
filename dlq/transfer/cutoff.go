package transfer

import (
	"slices"
	"time"
)

// setCutoff makes the transfer end while producers go on, and still take all that the snapshot saw.
func (s *Snapshot) setCutoff(t *Transfer) {
	s.ended, s.undated = time.Now(), map[string]bool{}
	s.cutoff = s.ended
	for _, message := range s.wanted {
		if !s.predates(message.sent) {
			s.undated[message.id] = true
		}
		if message.sent.After(s.cutoff) {
			s.cutoff = message.sent
		}
	}
	// With a producer's clock ahead of this one, no time tells the unseen backlog from what is new.
	if t.Closed || !s.Complete && s.cutoff.After(s.ended) {
		s.cutoff = time.Time{}
	}
}

func (s *Snapshot) predates(sent time.Time) bool { return !sent.IsZero() && !sent.After(s.ended) }

// dropNew counts as newer what the first snapshot did not see, and no timestamp shows to be older.
func (s *Snapshot) dropNew(first *Snapshot) {
	before := len(s.wanted)
	s.wanted = slices.DeleteFunc(s.wanted, func(message messageRef) bool {
		return !first.predates(message.sent) && !first.undated[message.id]
	})
	s.Newer += before - len(s.wanted)
}
