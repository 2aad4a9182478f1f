package dlq

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"redeliver/broker"
)

const (
	maxCount = math.MaxInt
	// maxBatch is the messages in a transaction. Without one a batch is smaller, since a crash duplicates it
	// and may take the acks of the one before with it.
	maxBatch, maxUntransactedBatch = 500, 50
	batchBytes                     = 2 << 20
	// aheadBytes is how much the broker may send ahead of the batch in hand.
	aheadBytes  = 8 << 20
	minPrefetch = 400
	// renewBytes is how much may be acknowledged one by one in transactions before the connection is
	// renewed. Classic keeps those messages in memory for as long as it lasts.
	renewBytes = 64 << 20

	// linger is the wait for a batch to fill, and patience the silence after which no more is expected.
	linger   = 20 * time.Millisecond
	patience = 1500 * time.Millisecond
	// lull is patience where a browse will show whether it was enough.
	lull = 50 * time.Millisecond
	// longPatience is patience where silence is the only sign of the end.
	longPatience = 3 * time.Second

	stallWarning = 5 * time.Second
	stallLimit   = 2 * time.Minute
	// stopGrace is how long the batch in hand may take after the order to stop.
	stopGrace = 3 * time.Second
)

var errRenew = errors.New("the connection is due to be renewed")

// StalledError is a send that the broker neither took nor refused.
type StalledError struct{ Queue string }

func (e *StalledError) Error() string {
	return fmt.Sprintf("the broker has not answered a send to %s for %s: that queue, or the broker's store, is probably full", e.Queue, stallLimit)
}

// Patiently returns the context for one send to queue. It outlasts stop by a moment, and ends with a
// StalledError if the broker takes too long.
func Patiently(stop context.Context, queue string) (ctx context.Context, finish func()) {
	ctx, abandon := context.WithCancelCause(context.WithoutCancel(stop))
	unwatch := context.AfterFunc(stop, func() { time.AfterFunc(stopGrace, func() { abandon(context.Cause(stop)) }) })
	ctx, cancel := context.WithTimeoutCause(ctx, stallLimit, &StalledError{queue})
	return ctx, func() {
		unwatch()
		cancel()
		abandon(nil)
	}
}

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
	if r.Broker.Transacts(r.flavor) {
		limit = maxBatch
	}
	return min(limit, cmp.Or(r.limiter.Burst(), limit), cmp.Or(r.room, limit))
}

func (r *run) consume(ctx context.Context, p pass) error {
	prefetch := min(max(aheadBytes/max(p.largest, 1), 2), max(4*r.batchLimit(), minPrefetch))
	consumer, err := r.Broker.Consume(ctx, broker.Subscription{
		Queues: []string{r.Source}, Selector: p.selector, Exclusive: r.Exclusive, Origin: r.Origin, Prefetch: prefetch, TakesAll: p.takesAll,
		Epoch: r.Epoch, Settles: true,
	})
	if err != nil {
		return err
	}
	defer consumer.Close()

	start, bytes, busy := r.moved, 0, time.Now()
	for wait := patience * time.Duration(1+2*r.idle); r.remaining() > 0; {
		if r.first.Blind || p.expected == 0 && p.left != nil && (p.left.Seen() > 0 || !r.takesMost()) {
			wait = max(wait, longPatience)
		}
		limit := min(r.batchLimit(), r.remaining(), max(prefetch/2, 1))
		if p.expected > 0 {
			limit = min(limit, p.expected-(r.moved-start))
		}
		if limit == 0 {
			return nil
		}
		batch, err := r.gather(ctx, consumer, p, limit, wait)
		if err != nil || len(batch.moves) == 0 {
			return err
		}
		began := time.Now()
		if err := r.move(ctx, consumer, batch.moves); err != nil || batch.last {
			return err
		}
		bytes += batch.bytes
		if bytes > renewBytes && r.Broker.Transacts(r.flavor) {
			if !p.takesAll {
				return errRenew
			}
			// With an Epoch these are acknowledged one by one too. The next round goes on.
			if !r.Epoch.IsZero() {
				return nil
			}
		}
		// Timestamps cannot end a pass over messages that have none, but having caught up with them can.
		if batch.backlog || p.expected > 0 || r.Closed {
			busy = time.Now()
		} else if time.Since(busy) > patience {
			return nil
		}
		if p.expected == 0 {
			// A broker that is slow to answer a batch is as slow to send the next.
			wait = min(max(lull, time.Since(began)), patience)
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

// gather collects up to limit moves. It returns none once the broker has been silent for wait.
func (r *run) gather(ctx context.Context, consumer broker.Consumer, p pass, limit int, wait time.Duration) (b batch, err error) {
	picked := p.selector.IDs
	if len(picked) > 0 {
		limit = len(picked)
		defer func() {
			b.last = true
			slices.SortStableFunc(b.moves, func(x, y broker.Move) int {
				return slices.Index(picked, x.Delivery.Message.ID) - slices.Index(picked, y.Delivery.Message.ID)
			})
		}()
	}
	for len(b.moves) < limit && (b.bytes < batchBytes || len(picked) > 0) {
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
			if why := r.judge(delivery); why == "" {
				b.add(r, delivery)
			} else if b.last = p.left == nil; b.last {
				return b, nil
			} else {
				p.left.count(why, delivery)
			}
		}
		if len(b.moves) > 0 && len(picked) == 0 {
			wait = linger
		}
	}
	b.backlog = true
	return b, nil
}

func (b *batch) add(r *run, delivery *broker.Delivery) {
	move := broker.Move{Delivery: delivery}
	b.bytes, b.backlog = b.bytes+delivery.Message.Size(), b.backlog || r.first.predates(delivery.Message.Timestamp)
	if r.Route != nil {
		move.Queue, move.Message = r.Route(delivery)
	}
	b.moves = append(b.moves, move)
}

func (r *run) move(stop context.Context, consumer broker.Consumer, moves []broker.Move) error {
	if err := r.limiter.WaitN(stop, len(moves)); err != nil {
		return err
	}
	ctx, finish := Patiently(stop, cmp.Or(moves[0].Queue, r.Source))
	defer finish()
	answer := make(chan error, 1)
	var done []broker.Move
	go func() {
		var err error
		done, err = r.Broker.Move(ctx, consumer, moves)
		answer <- err
	}()
	for slow := time.After(stallWarning); ; {
		select {
		case <-slow:
			r.report(true)
		case err := <-answer:
			for _, move := range done {
				if r.moved++; r.Moved != nil {
					r.Moved(move)
				}
			}
			if errors.Is(err, broker.ErrNoRoom) {
				r.room, r.withdrawn = max(len(moves)/8, 1), sighting{id: moves[0].Delivery.Message.ID}
			}
			if r.report(false); err != nil {
				return cmp.Or(context.Cause(ctx), err)
			}
			return nil
		}
	}
}

func (r *run) report(stalled bool) {
	if r.Progress != nil {
		r.Progress(r.moved, stalled)
	}
}
