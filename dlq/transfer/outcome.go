package transfer

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"redeliver/broker"
)

// Outcome is what a transfer did, and what it found afterwards.
type Outcome struct {
	Moved int
	// Tally counts what is still in the source. Its Wanted are beyond the limit, or held.
	Tally
	// Held counts the wanted messages that other consumers hold. It is nil where that cannot be seen.
	Held *int
	// CutShort means that messages lie beyond what could be reached.
	CutShort bool
	// SetAside is as in a broker.BrowseResult.
	SetAside int
	// Checked means that a browse or a count, not just silence, showed the job to be done.
	Checked bool
}

func (r *run) conclude(ctx context.Context, last *Snapshot) (outcome Outcome, err error) {
	outcome = Outcome{Tally: last.Tally, Checked: !last.CannotBrowse}
	// Management's preview of a message does not show whether the protocol supports it.
	mayBePreviewed := !r.can.CanBrowse || r.can.ReadingDeadLetters
	if seen := r.passedOver; seen != nil && seen.Seen() > 0 && (!last.Complete || mayBePreviewed) {
		outcome.Left, outcome.Unsupported, outcome.Problem = seen.Left, seen.Unsupported, seen.Problem
		if last.Complete {
			outcome.Wanted = max(last.Wanted+last.Unsupported-seen.Unsupported, 0)
		}
	}
	if r.remaining() == 0 {
		return outcome, nil
	}

	// Messages that came after the start show that the browse got past all the older ones.
	endUnseen := !last.Complete && !last.CannotBrowse && last.Newer == 0 && last.Wanted == 0
	if endUnseen && r.passedOver == nil {
		outcome.CutShort = true
	} else if endUnseen {
		// What has been sent since the start is in the later depth only.
		outcome.Checked = last.Depth != nil && r.first.Depth != nil
		outcome.CutShort = outcome.Checked && min(*r.first.Depth-r.moved, *last.Depth) > r.passedOver.Seen()
	}
	outcome.Held, err = r.countHeld(ctx, last, outcome.Wanted)
	return outcome, err
}

// countHeld starts from the wanted messages that the last snapshot still showed.
func (r *run) countHeld(ctx context.Context, last *Snapshot, shown int) (*int, error) {
	hidesHeld := !r.can.BrowseShowsHeld
	switch {
	case !r.WaitingSince.IsZero():
	case hidesHeld && (r.Broker.Managed() || !r.WorkQueue) && !isPattern(r.Source):
		inFlight, err := r.fewestInFlight(ctx)
		if errors.Is(err, broker.ErrUnavailable) {
			return nil, nil
		}
		return new(shown + inFlight), err
	case hidesHeld && shown == 0, last.CannotBrowse:
		return nil, nil
	case shown > 0 && !last.Complete:
		held, err := r.countBeyondBrowseLimit(ctx, last)
		return &held, err
	}
	return &shown, nil
}

// fewestInFlight watches for a moment, so that a consumer at work does not count.
func (r *run) fewestInFlight(ctx context.Context) (int, error) {
	fewest := math.MaxInt
	for start := time.Now(); ; time.Sleep(shortIdleTimeout) {
		stats, err := r.Broker.QueueStats(ctx, r.Source)
		fewest = min(fewest, stats.InFlight)
		if err != nil || fewest == 0 || time.Since(start) > idleTimeout {
			return fewest, err
		}
	}
}

// countBeyondBrowseLimit goes on counting where a browse stopped. The limit counts only what a selector matches,
// and the broker has every held message loaded.
func (r *run) countBeyondBrowseLimit(ctx context.Context, window *Snapshot) (int, error) {
	seen := map[string]bool{}
	for {
		before := len(seen)
		for _, message := range window.wanted {
			seen[message.id] = true
		}
		if len(seen) == before {
			return len(seen), nil
		}
		options := broker.BrowseOptions{Queue: r.Source, Selector: r.selector(), Quick: true}
		options.Selector.SentFrom = window.wanted[len(window.wanted)-1].sent
		window = newSnapshot()
		err := r.Broker.BrowseOnce(ctx, options, func(delivery *broker.Delivery) error {
			window.add(r.Transfer, delivery, r.first)
			return nil
		})
		if err != nil {
			return len(seen), err
		}
	}
}

// DescribeSetAside words a count of SetAside for the operator.
func DescribeSetAside(count int, queue string) string {
	return fmt.Sprintf("Artemis sent messages of %s to that queue's dead-letter address meanwhile (%d, repeats "+
		"included), as it does with one that a consumer fails or that it cannot convert to AMQP. It may go on showing "+
		"the latter, and miscount the queue, until it restarts. With management, a mere look moves none", queue, count)
}
