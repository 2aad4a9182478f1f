package dlq

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"redeliver/broker"
)

const (
	// maxGroups keeps memory flat when every cause differs. Further causes share a group for each reason.
	maxGroups   = 1000
	otherCauses = "(other causes)"
)

// Listing is a queue's dead letters, counted by what they died of.
type Listing struct {
	Scan
	// Groups has the largest first.
	Groups []Group `json:"groups"`
}

// Group is the dead letters that share a queue, a reason and a cause.
type Group struct {
	Queue  string `json:"original_queue"`
	Reason string `json:"reason"`
	// Cause is the first line of theirs. Where they differ in ids or long numbers, those read #.
	Cause string    `json:"cause"`
	Count int       `json:"count"`
	First time.Time `json:"first,omitzero"`
	Last  time.Time `json:"last,omitzero"`
}

// particulars are what tells one message's exception from the next one's. Status codes are shorter.
var particulars = regexp.MustCompile(`(?i)\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b[0-9a-f]{12,}\b|\d{4,}`)

func shapeOf(cause string) string { return particulars.ReplaceAllString(cause, "#") }

func firstLine(cause string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(cause), "\n")
	return strings.TrimSpace(line)
}

// List groups the messages of queue that filter picks.
func (r Reader) List(ctx context.Context, queue string, filter Filter) (Listing, error) {
	groups := grouper{}
	scan, err := r.QuickScan(ctx, queue, filter, func(delivery *broker.Delivery) error {
		groups.add(InfoOf(delivery))
		return nil
	})
	return Listing{Scan: scan, Groups: groups.sorted()}, err
}

type grouper map[[3]string]Group

func (g grouper) add(info DeadLetterInfo) {
	cause := firstLine(info.Cause)
	key := [3]string{info.Queue, info.Reason, cause}
	if _, known := g[key]; !known {
		key[2] = shapeOf(cause)
	}
	if _, known := g[key]; !known && len(g) >= maxGroups {
		key[2], cause = otherCauses, otherCauses
	}
	group, known := g[key]
	if !known {
		group = Group{Queue: info.Queue, Reason: info.Reason, Cause: cause}
	} else if group.Cause != cause {
		group.Cause = key[2]
	}
	info.Time = writable(info.Time)
	group.Count++
	if at := info.Time; !at.IsZero() && (group.First.IsZero() || at.Before(group.First)) {
		group.First = at
	}
	if info.Time.After(group.Last) {
		group.Last = info.Time
	}
	g[key] = group
}

func (g grouper) sorted() []Group {
	groups := slices.AppendSeq([]Group{}, maps.Values(g))
	slices.SortFunc(groups, func(a, b Group) int {
		return cmp.Or(b.Count-a.Count,
			cmp.Compare(a.Queue, b.Queue), cmp.Compare(a.Reason, b.Reason), cmp.Compare(a.Cause, b.Cause))
	})
	return groups
}
