package transfer

import (
	"context"
	"errors"

	"redeliver/broker"
)

// maxExcludedIDs keeps a selector within a frame.
const maxExcludedIDs = 500

// apply moves what a snapshot found.
func (r *run) apply(ctx context.Context, snapshot *Snapshot) error {
	wanted := snapshot.wanted
	if handedBack := wanted[:snapshot.handedBack]; r.can.HandBackReorders && !r.byIDFailed && len(handedBack) > 0 {
		if err := r.tryByID(ctx, handedBack); err != nil {
			return err
		}
		if !r.byIDFailed {
			wanted = wanted[len(handedBack):]
		}
		if !r.byIDFailed && (!snapshot.Complete || len(wanted) == 0 || r.remaining() == 0) {
			return nil
		}
	}

	p := pass{selector: r.selector(), largest: snapshot.largest}
	if snapshot.Complete {
		p.expected = len(wanted)
	}
	narrowed, fits := snapshot.excludeUnwanted(p.selector, r.LeavesReasons)
	switch choose(situation{r.Transfer, r.can, snapshot, len(wanted), r.remaining(), fits, r.byIDFailed}) {
	case consumeSelected:
		p.selector, p.takesAll = narrowed, true
		return r.consume(ctx, p)
	case consumeByID:
		if r.can.HandBackMarks {
			return r.consumeByID(ctx, wanted)
		}
		if err := r.tryByID(ctx, wanted); err != nil || !r.byIDFailed {
			return err
		}
	}
	if r.can.HandBackReorders && snapshot.passesOver() {
		// It must receive all that stays, to the end of the queue.
		p.expected = 0
	}
	p.selector.ExceptIDs = snapshot.excludedIDs[:min(len(snapshot.excludedIDs), maxExcludedIDs)]
	return r.consumeAll(ctx, p)
}

// consumeAll keeps what stays unacknowledged, so that the broker sends what is behind it.
func (r *run) consumeAll(ctx context.Context, p pass) error {
	p.left = &Tally{}
	err := r.consume(ctx, p)
	if errors.Is(err, errRenew) {
		p.expected = 0
		return r.consumeAll(ctx, p)
	}
	if err == nil {
		r.passedOver = p.left
	}
	return err
}

// tryByID is consumeByID, and notes if that got nothing.
func (r *run) tryByID(ctx context.Context, wanted []messageRef) error {
	before := r.moved
	err := r.consumeByID(ctx, wanted)
	r.byIDFailed = r.moved == before && err == nil
	return err
}

// consumeByID asks for a selector's worth of ids at a time.
func (r *run) consumeByID(ctx context.Context, wanted []messageRef) error {
	for len(wanted) > 0 && r.remaining() > 0 {
		ids := leadingIDs(wanted[:min(len(wanted), r.remaining(), r.batchLimit())])
		p := pass{selector: broker.Selector{IDs: ids}, expected: len(ids), takesAll: true}
		if err := r.consume(ctx, p); err != nil {
			return err
		}
		wanted = wanted[len(ids):]
	}
	return nil
}

// leadingIDs returns the first ids that fit a selector and a batch, and at least one.
func leadingIDs(wanted []messageRef) (ids []string) {
	listBytes, messageBytes := 0, 0
	for _, next := range wanted {
		listBytes += broker.ListBytes(next.id)
		if len(ids) > 0 && (listBytes > broker.MaxSelectorList || messageBytes >= batchBytes) {
			break
		}
		ids = append(ids, next.id)
		messageBytes += next.size
	}
	return ids
}
