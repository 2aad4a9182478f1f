package move

import (
	"maps"

	"redeliver/broker"
	"redeliver/dlq"
	"redeliver/dlq/transfer"
)

// Count is what a source holds, by what is to become of it.
type Count struct {
	// Messages are to go. It is nil where the source cannot be browsed.
	Messages *int `json:"messages"`
	// AtLeast means that the broker showed only the start of the source.
	AtLeast bool `json:"at_least"`
	// Leaves counts what stays, by why.
	Leaves map[string]int `json:"leaves"`

	// unsettled means that there is more to say even if no message is to go.
	unsettled bool
}

// Why a message stays.
const (
	LeftByFilter    = "not matching the filter"
	LeftByLimit     = "beyond the limit"
	LeftNewer       = "sent since the start"
	LeftUnplanned   = "not seen by the plan"
	LeftDuplicate   = "duplicates that the broker set aside"
	LeftOtherQueue  = "from another queue"
	LeftNoOrigin    = "of unknown origin"
	LeftUnsupported = "cannot be carried unchanged"
)

// CountOf counts a snapshot, of which at most limit are to go. A limit of 0 is none.
func CountOf(snapshot *transfer.Snapshot, limit int) Count {
	count := Count{Leaves: LeavesOf(snapshot.Tally)}
	count.unsettled = snapshot.CutShort != "" || snapshot.Unsupported+snapshot.SetAside > 0
	switch {
	case snapshot.CannotBrowse:
	case limit > 0 && snapshot.Wanted >= limit:
		count.Messages = &limit
		AddLeft(count.Leaves, LeftByLimit, snapshot.Wanted-limit)
	default:
		count.Messages, count.AtLeast = new(snapshot.Wanted), !snapshot.Complete
	}
	return count
}

// None reports whether it is certain that there is nothing to do, or to complain of.
func (c Count) None() bool {
	return c.Messages != nil && *c.Messages == 0 && !c.AtLeast && !c.unsettled
}

// Total is the end of a progress bar.
func (c Count) Total() *int {
	if c.AtLeast {
		return nil
	}
	return c.Messages
}

// LeavesOf counts what stays, by why.
func LeavesOf(tally transfer.Tally) map[string]int {
	leaves := map[string]int{}
	maps.Copy(leaves, tally.Left)
	AddLeft(leaves, LeftUnsupported, tally.Unsupported)
	return leaves
}

// AddLeft adds to leaves, and lists no reason with a count of 0.
func AddLeft(leaves map[string]int, why string, count int) {
	if count > 0 {
		leaves[why] += count
	}
}

// WhyUnmatched says why a message stays if the filter does not pick it, or if origin is set and it is not from there.
func WhyUnmatched(delivery *broker.Delivery, filter dlq.Filter, origin string) string {
	switch from := dlq.InfoOf(delivery).Queue; {
	case origin != "" && from == "":
		return LeftNoOrigin
	case origin != "" && from != origin:
		return LeftOtherQueue
	case !filter.Match(delivery):
		return LeftByFilter
	}
	return ""
}
