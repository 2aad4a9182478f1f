package transfer

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"redeliver/broker"
)

const (
	// maxBatch is the messages in a transaction. Without one a batch is smaller, since a crash duplicates it
	// and may take the acks of the one before with it.
	maxBatch, maxUntransactedBatch = 500, 50
	batchBytes                     = 2 << 20
	// prefetchBytes is how much the broker may send ahead of the batch in hand.
	prefetchBytes = 8 << 20
	minPrefetch   = 400
	// renewBytes is how much a broker with RetainsAcks may keep before the connection is renewed.
	renewBytes = 64 << 20

	// fillTimeout is the wait for a batch to fill, and idleTimeout the silence after which no more is expected.
	fillTimeout = 20 * time.Millisecond
	idleTimeout = 1500 * time.Millisecond
	// The short one is for where a browse will show whether it was enough, the long one where only silence tells.
	shortIdleTimeout = 50 * time.Millisecond
	longIdleTimeout  = 3 * time.Second
)

var errRenew = errors.New("the connection is due to be renewed")

// pass is the work of one connection.
type pass struct {
	selector broker.Selector
	// expected is how many messages are to go, or 0 if that is not known.
	expected int
	// largest is the size of the largest message known.
	largest  int
	takesAll bool
	// left counts what is received and stays. Without it, the first such message ends the pass.
	left *Tally
}

func (r *run) batchLimit() int {
	limit := maxUntransactedBatch
	if r.can.AtomicMove {
		limit = min(maxBatch, r.Broker.BatchLimit(r.latest.queue))
	}
	return min(limit, cmp.Or(r.limiter.Burst(), limit))
}

func (r *run) consume(ctx context.Context, p pass) error {
	prefetch := min(max(prefetchBytes/max(p.largest, 1), 2), max(4*r.batchLimit(), minPrefetch))
	subscription := broker.Subscription{
		Queues: []string{r.Source}, Selector: p.selector, Origin: r.Origin, Prefetch: prefetch, WaitForAcks: true,
		Exclusive: r.Exclusive && r.can.ConsumerPriority, CumulativeAck: p.takesAll && r.can.CumulativeAck,
	}
	if r.can.ShowsArrival {
		subscription.Epoch = r.Epoch
	}
	consumer, err := r.Broker.Consume(ctx, subscription)
	if err != nil {
		return err
	}
	defer consumer.Close()

	start, bytes, lastBacklog := r.moved, 0, time.Now()
	wait := idleTimeout * time.Duration(1+2*r.idle)
	for r.remaining() > 0 && (p.expected == 0 || r.moved-start < p.expected) {
		if r.first.CannotBrowse || p.expected == 0 && p.left != nil && (p.left.Seen() > 0 || !r.takesMost()) {
			wait = max(wait, longIdleTimeout)
		}
		limit := min(r.batchLimit(), r.remaining(), max(prefetch/2, 1))
		if p.expected > 0 {
			limit = min(limit, p.expected-(r.moved-start))
		}
		batch, err := r.receive(ctx, consumer, p, limit, wait)
		if err != nil || len(batch.moves) == 0 {
			return err
		}
		began := time.Now()
		if err := r.move(ctx, consumer, batch.moves); err != nil || batch.last {
			return err
		}
		bytes += batch.bytes
		if bytes > renewBytes && !p.takesAll && r.can.RetainsAcks {
			return errRenew
		}
		// With an Epoch even these are acknowledged one by one. The next round goes on.
		if bytes > renewBytes && !r.Epoch.IsZero() && r.can.RetainsAcks {
			return nil
		}
		// Timestamps cannot end a pass over messages that have none, but having caught up with them can.
		if batch.backlog || p.expected > 0 || r.Closed {
			lastBacklog = time.Now()
		} else if time.Since(lastBacklog) > idleTimeout {
			return nil
		}
		if p.expected == 0 {
			// A broker that is slow to answer a batch is as slow to send the next.
			wait = min(max(shortIdleTimeout, time.Since(began)), idleTimeout)
		}
	}
	return nil
}

type batch struct {
	moves []broker.Move
	bytes int
	// backlog is false for a short batch of messages that may all be new.
	backlog bool
	// last means that the pass can go no further.
	last bool
}

// receive collects up to limit moves. It returns none once the broker has been silent for wait.
func (r *run) receive(
	ctx context.Context, consumer broker.Consumer, p pass, limit int, wait time.Duration,
) (b batch, err error) {
	ids := p.selector.IDs
	if len(ids) > 0 {
		// These make one batch, in the order in which they were named.
		limit, b.last = len(ids), true
		position := func(move broker.Move) int { return slices.Index(ids, move.Delivery.Message.ID) }
		defer func() {
			slices.SortStableFunc(b.moves, func(x, y broker.Move) int { return position(x) - position(y) })
		}()
	}
	for len(b.moves) < limit && (b.bytes < batchBytes || len(ids) > 0) {
		waiting, cancel := context.WithTimeout(ctx, wait)
		deliveries, err := consumer.Next(waiting, limit-len(b.moves))
		cancel()
		if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
			return b, nil
		}
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return b, err
		}
		for _, delivery := range deliveries {
			switch why := r.whyItStays(delivery); {
			case why == "":
				r.addMove(&b, delivery)
			case p.left != nil:
				p.left.count(why, delivery)
			default:
				b.last = true
				return b, nil
			}
		}
		if len(b.moves) > 0 && len(ids) == 0 {
			wait = fillTimeout
		}
	}
	b.backlog = true
	return b, nil
}

func (r *run) addMove(b *batch, delivery *broker.Delivery) {
	move := broker.Move{Delivery: delivery, Delete: r.Delete}
	if !r.Delete {
		move.Queue, move.Message = r.Route(delivery)
	}
	b.moves = append(b.moves, move)
	b.bytes += delivery.Message.Size()
	b.backlog = b.backlog || r.first.predates(delivery.Message.Timestamp)
}
