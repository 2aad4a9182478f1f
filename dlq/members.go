package dlq

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"redeliver/broker"
)

// maxPinned bounds the ids in a Filter, which compares each with every message.
const maxPinned = 2000

// ErrNoMembers means that a group's messages have gone since it was listed.
var ErrNoMembers = errors.New("no dead letter belongs to that group any more")

// Mixed reports whether the group is where the causes went that a listing had no room for.
func (g Group) Mixed() bool { return g.Cause == otherCauses }

// Has reports whether List would count a info in this group. A Mixed group has none.
func (g Group) Has(info DeadLetterInfo) bool {
	shape := shapeOf(firstLine(info.Cause))
	return info.Queue == g.Queue && info.Reason == g.Reason && (shape == g.Cause || shape == shapeOf(g.Cause))
}

// FilterFor returns a filter that picks a group's messages in queue, and no others. Where reason and
// cause cannot tell them from their neighbours it names them by id, and note says if some had no room.
func (r Reader) FilterFor(ctx context.Context, queue string, group Group) (filter Filter, note string, err error) {
	literal := slices.MaxFunc(strings.Split(group.Cause, "#"), func(a, b string) int { return len(a) - len(b) })
	filter = Filter{Queue: group.Queue, Reasons: []string{group.Reason}, Cause: literal}
	var ids []string
	members := 0
	scan, err := r.QuickScan(ctx, queue, filter, func(delivery *broker.Delivery) error {
		if group.Has(InfoOf(delivery)) {
			members++
			if members <= maxPinned {
				ids = append(ids, delivery.Message.ID)
			}
		}
		return nil
	})
	switch {
	case err != nil:
		return filter, "", err
	case members == 0:
		return filter, "", ErrNoMembers
	case members == scan.Matched && scan.CutShort == "":
		return filter, "", nil
	case members > maxPinned:
		note = fmt.Sprintf("This takes the first %d of the group's %d messages. Repeat it for the rest.",
			maxPinned, members)
	case scan.CutShort != "":
		note = "This takes only those that can be seen: " + scan.CutShort + "."
	}
	filter.IDs = ids
	return filter, note, nil
}
