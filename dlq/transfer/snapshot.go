package transfer

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"time"

	"redeliver/broker"
)

// previewLimit is how much of a queue is browsed when all of it is to go anyway. It covers what an interrupted pass
// can have handed back.
const previewLimit = 5*maxBatch + 1

// Snapshot is what a browse shows of a Transfer's source.
type Snapshot struct {
	Tally
	// Complete means that the browse reached the end of the queue. CannotBrowse means that there was none.
	Complete, CannotBrowse bool
	// These are as in a broker.BrowseResult.
	Depth             *int
	Missing           bool
	CutShort          string
	SetAside          int
	MayFailConversion bool

	wanted []messageRef
	// handedBack is how many of wanted there are up to the last one that a consumer has had.
	handedBack int
	largest    int
	// unwanted holds ids by their dead-letter reason, but not many more than a selector has room for.
	unwanted      map[string][]string
	wantedReasons map[string]bool
	// excludedIDs are the messages that are to stay, and that the broker may fail to convert.
	excludedIDs []string

	ended time.Time
	// cutoff is the newest timestamp to take, or zero for any.
	cutoff time.Time
	// undated holds the ids of wanted messages whose timestamp is missing or ahead of this clock.
	undated map[string]bool
}

type messageRef struct {
	id          string
	size        int
	sent        time.Time
	redelivered bool
}

func newSnapshot() *Snapshot {
	return &Snapshot{unwanted: map[string][]string{}, wantedReasons: map[string]bool{}}
}

// Snapshot browses the whole source, as far as the broker shows it. It changes nothing.
func (t *Transfer) Snapshot(ctx context.Context) (*Snapshot, error) {
	return t.snapshot(ctx, nil, math.MaxInt, t.WorkQueue)
}

// Preview is a Snapshot that may stop once it has seen plenty to do.
func (t *Transfer) Preview(ctx context.Context) (*Snapshot, error) { return t.preview(ctx, nil, false) }

// preview is the snapshot before and after each round. first is the one that the transfer began with.
func (t *Transfer) preview(ctx context.Context, first *Snapshot, exact bool) (*Snapshot, error) {
	if !t.takesMost() {
		return t.snapshot(ctx, first, math.MaxInt, exact)
	}
	return t.snapshot(ctx, first, previewLimit, exact)
}

// snapshot can take an unsupported message for a wanted one, unless it is exact.
func (t *Transfer) snapshot(ctx context.Context, first *Snapshot, limit int, exact bool) (*Snapshot, error) {
	server, err := t.Broker.Connect(ctx)
	if err != nil {
		return nil, err
	}
	s := newSnapshot()
	s.CannotBrowse = isPattern(t.Source) || !server.CanBrowse && !t.Broker.Managed()
	if !s.CannotBrowse {
		err = s.browse(ctx, t, server, first, limit, exact)
	}
	if err == nil && s.MayFailConversion && len(s.wanted) > 0 {
		err = server.CheckDeadLetterQueue(ctx, t.Broker, t.Source)
	}
	if first == nil {
		s.setCutoff(t)
	} else if s.Complete && !t.Closed {
		s.dropNew(first)
	}
	s.Wanted = len(s.wanted)
	for i, message := range s.wanted {
		if message.redelivered {
			s.handedBack = i + 1
		}
	}
	return s, err
}

func isPattern(queue string) bool { return strings.ContainsAny(queue, "*>") }

func (s *Snapshot) browse(
	ctx context.Context, t *Transfer, server broker.Server, first *Snapshot, limit int, exact bool,
) error {
	options := broker.BrowseOptions{Queue: t.Source, Quick: !exact, Origin: t.Origin}
	if !server.BrowseStopsEarly {
		options.Selector.WaitingSince = t.WaitingSince
	}
	result, err := t.Broker.Browse(ctx, options, func(delivery *broker.Delivery) error {
		previewed := errors.Is(delivery.Problem, broker.ErrPreview)
		if previewed {
			delivery.Problem = nil
		}
		if wanted := s.add(t, delivery, first); previewed && server.CanBrowse && !wanted {
			s.excludedIDs = append(s.excludedIDs, delivery.Message.ID)
		}
		if len(s.wanted)+s.Newer == limit {
			return broker.ErrEnough
		}
		return nil
	})
	s.Depth, s.Missing, s.CutShort = result.Depth, result.Missing, result.CutShort
	s.SetAside, s.MayFailConversion = result.SetAside, result.MayFailConversion
	// What a whole browse does not show is held or scheduled, and so out of any consumer's reach.
	s.Complete = len(s.wanted)+s.Newer < limit && (s.CutShort == "" || !server.BrowseStopsEarly)
	return err
}

func (s *Snapshot) add(t *Transfer, delivery *broker.Delivery, first *Snapshot) (wanted bool) {
	m := delivery.Message
	if first != nil && !first.cutoff.IsZero() && m.Timestamp.After(first.cutoff) ||
		!t.WaitingSince.IsZero() && (m.Timestamp.IsZero() || m.Timestamp.After(t.WaitingSince)) {
		s.Newer++
		return false
	}
	// A header's text can share its memory with the whole frame.
	id, reason := strings.Clone(m.ID), strings.Clone(m.Properties.Get(broker.DeadLetterReason).Plain())
	s.largest = max(s.largest, m.Size())
	if why := t.whyItStays(delivery); why != "" {
		s.count(why, delivery)
		if len(s.unwanted[reason]) <= broker.MaxSelectorList/len("'ID:1:1:1'") {
			s.unwanted[reason] = append(s.unwanted[reason], id)
		}
		return false
	}
	s.wanted = append(s.wanted, messageRef{id, m.Size(), m.Timestamp, delivery.Redelivered})
	s.wantedReasons[reason] = true
	return true
}

// passesOver reports whether messages that are to stay are known to lie among the wanted ones.
func (s *Snapshot) passesOver() bool { return s.Complete && len(s.Left)+s.Unsupported > 0 }

// excludeUnwanted makes a selector leave out what is to stay, and reports whether it has room for that.
func (s *Snapshot) excludeUnwanted(selector broker.Selector, reasons []string) (broker.Selector, bool) {
	selector.ExceptReasons = slices.Clone(reasons)
	for reason, ids := range s.unwanted {
		if s.Complete && reason != "" && !s.wantedReasons[reason] {
			selector.ExceptReasons = append(selector.ExceptReasons, reason)
		} else if !slices.Contains(reasons, reason) {
			selector.ExceptIDs = append(selector.ExceptIDs, ids...)
		}
	}
	size := 0
	for _, text := range slices.Concat(selector.ExceptReasons, selector.ExceptIDs) {
		size += broker.ListBytes(text)
	}
	return selector, size <= broker.MaxSelectorList
}
