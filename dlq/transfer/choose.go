package transfer

import "redeliver/broker"

// strategy is a way to get the wanted messages out of a queue.
type strategy int

const (
	// consumeAll receives everything, and hands back what is to stay.
	consumeAll strategy = iota
	// consumeSelected has a selector leave out what is to stay, and takes all that comes.
	consumeSelected
	// consumeByID asks for the wanted messages by name. It is the slowest, and touches no other.
	consumeByID
)

// situation is all that the choice of a strategy depends on.
type situation struct {
	*Transfer
	can      broker.Capabilities
	snapshot *Snapshot
	// wanted counts the snapshot's messages that have yet to go, and remaining is what the limit still allows.
	wanted, remaining int
	// selectorFits means that a selector has room for all that is to stay.
	selectorFits bool
	byIDFailed   bool
}

// choose picks the fastest strategy that leaves what stays unmarked and in order, where there is one.
func choose(s situation) strategy {
	switch {
	case s.snapshot.CannotBrowse:
		return consumeAll
	case !s.can.HandBackMarks && s.can.HandBackReorders && !s.byIDFailed && s.wanted > 0:
		// To keep the order of what stays, a pass must receive either none of it or all.
		if s.stopsAtLimit() || s.snapshot.passesOver() && s.wanted < previewLimit {
			return consumeByID
		}
		return consumeAll
	case !s.can.HandBackMarks:
		return consumeAll
	case s.takesAllSelected() && s.selectorFits:
		return consumeSelected
	case s.snapshot.Complete || s.WorkQueue || s.wanted > s.snapshot.Seen()/2:
		return consumeByID
	}
	// Only a consumer gets past so many that stay.
	return consumeAll
}

func (s situation) stopsAtLimit() bool {
	return s.Limit > 0 && (!s.snapshot.Complete || s.wanted > s.remaining)
}

func (s situation) takesAllSelected() bool {
	return !s.stopsAtLimit() && (s.snapshot.Complete || s.takesMost() && s.snapshot.Unsupported == 0)
}
