package dlq

import (
	"context"
	"errors"
	"time"

	"golang.org/x/time/rate"

	"redeliver/broker"
)

// maxSpared keeps a selector within an AMQP frame.
const maxSpared = 500

// Transfer takes messages out of one queue, in order, and leaves the others as they are.
//
// Silence does not prove a queue empty, so a transfer alternates between browsing, which tells what
// is left to do, and consuming. What a browse still shows after consuming has got nothing is held
// by other consumers.
type Transfer struct {
	Reader
	Source string
	// Leave says why a message stays, or "" if it is to go. Nil takes all.
	Leave func(*broker.Delivery) string
	// LeavesReasons, if set, says that Leave keeps the dead letters with these reasons and hardly any other.
	// The transfer then need not see the whole queue first.
	LeavesReasons []string
	// Route says what replaces a message, and where. Nil deletes it.
	Route func(*broker.Delivery) (queue string, message *broker.Message)
	// WaitingSince, if set, takes only what has been in the queue since then.
	WaitingSince time.Time
	// Origin is the queue that Leave needs to recognise as a message's origin.
	Origin string
	// Epoch has Route told which deliveries are Newer, where the broker can say.
	Epoch time.Time
	// Prepare, if set, is called when Run starts, and never by a survey.
	Prepare func(context.Context) error
	// WorkQueue says that applications read the source. What stays there is never marked redelivered,
	// even if that puts the messages behind it out of reach.
	WorkQueue bool
	// Exclusive keeps those applications from getting messages meanwhile.
	Exclusive bool
	// Closed says that nobody sends to the source, so even its newest messages go.
	Closed bool
	// Limit is the most messages to take, and PerSecond how fast. Zero is no limit.
	Limit     int
	PerSecond float64
	// Moved, if set, is told of each message that has gone.
	Moved func(broker.Move)
	// Progress, if set, is told of each batch, and when the broker is slow to answer one.
	Progress func(moved int, stalled bool)
}

// run is a Transfer under way.
type run struct {
	*Transfer
	flavor  broker.Flavor
	limiter *rate.Limiter
	first   *Survey
	moved   int
	// idle counts the latest rounds that got nothing. Each waits longer, in case the broker is only slow.
	idle int
	// sifted counts what the last pass over the whole queue received and left.
	sifted *Tally
	// room is the batch size to keep to since the target had no room for the batch that began with withdrawn.
	room      int
	withdrawn sighting
	// unpickable is set once picking by id has got nothing.
	unpickable bool
}

// Run starts from a survey by the same Transfer, or makes one if that is nil. It finishes the batch
// in hand when ctx ends. The Outcome's count holds even with an error.
func (t *Transfer) Run(ctx context.Context, survey *Survey) (Outcome, error) {
	r := &run{Transfer: t, first: survey, limiter: rate.NewLimiter(rate.Inf, 0)}
	if t.PerSecond > 0 {
		r.limiter = rate.NewLimiter(rate.Limit(t.PerSecond), min(int(t.PerSecond/10)+1, maxBatch))
	}
	outcome, err := r.run(ctx)
	if outcome.Moved = r.moved; err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return outcome, err
}

func (r *run) run(ctx context.Context) (outcome Outcome, err error) {
	if r.flavor, err = r.Broker.Connect(ctx); err != nil {
		return outcome, err
	}
	if r.Prepare != nil {
		if err := r.Prepare(ctx); err != nil {
			return outcome, err
		}
	}
	if r.first == nil {
		if r.first, err = r.Glance(ctx); err != nil {
			return outcome, err
		}
	}
	killed, err := r.killed(ctx)
	if err != nil {
		return outcome, err
	}
	survey, setAside := r.first, 0
	for r.idle < r.idleRounds() && r.remaining() > 0 && (len(survey.wanted) > 0 || r.mustSift(survey)) {
		before := r.moved
		err := r.round(ctx, survey)
		if errors.Is(err, broker.ErrNoRoom) {
			err = r.resume(ctx)
		}
		if err != nil {
			return outcome, err
		}
		if r.idle++; r.moved > before {
			r.idle = 0
		}
		if survey, err = r.glance(ctx, r.first, r.idle > 0); err != nil {
			return outcome, err
		}
		killedSince, err := r.killed(ctx)
		if err != nil {
			return outcome, err
		}
		// Artemis offers such a message again, and would dead-letter another copy in each round.
		if setAside = max(killedSince-killed, 0); setAside > 0 && !r.WorkQueue {
			break
		}
	}
	outcome, err = r.conclude(ctx, survey)
	outcome.SetAside = r.first.SetAside + setAside
	return outcome, err
}

// resume moves the first message of a withdrawn batch. Until the broker notices the hang-up, that batch
// is still out, and any other message would pass it.
func (r *run) resume(ctx context.Context) error {
	for before, start := r.moved, time.Now(); time.Since(start) < 2*broker.SilenceLimit; {
		if err := r.pick(ctx, []sighting{r.withdrawn}); err != nil || r.moved > before {
			return err
		}
	}
	return broker.ErrNoRoom
}

// killed is Artemis's count of what it has dead-lettered from the source, where reading it over AMQP may add to that.
func (r *run) killed(ctx context.Context) (int, error) {
	if r.flavor != broker.Artemis || r.Broker.Protocol() != "AMQP" || r.Management != nil && !r.first.fragile {
		return 0, nil
	}
	figures, err := r.figures(ctx, r.Source)
	return figures.Killed, err
}

// idleRounds is how many rounds must get nothing before the rest counts as held. In a queue that no
// application reads, the holder is likely a killed run's connection, which the broker is about to drop.
func (r *run) idleRounds() int {
	switch {
	case !r.WaitingSince.IsZero():
		return 1
	case r.WorkQueue:
		return 2
	}
	return 3
}

// mustSift reports whether only consuming can show what lies behind the messages that a survey saw.
func (r *run) mustSift(survey *Survey) bool {
	return !survey.Complete && r.sifted == nil && (!r.WorkQueue || !r.marksWhatItLeaves()) &&
		survey.Newer == 0 && (survey.Blind || r.WaitingSince.IsZero())
}

// marksWhatItLeaves is true where even a clean hand-back counts as a delivery.
func (r *run) marksWhatItLeaves() bool { return r.Broker.Transacts(r.flavor) }

// round moves what a survey found, in the fastest way that harms nothing else.
func (r *run) round(ctx context.Context, survey *Survey) error {
	wanted := survey.wanted
	// Classic dispatches what was handed back in the order of the hand-backs, but browses in the true one.
	if handedBack := survey.handedBack; handedBack > 0 && r.flavor == broker.Classic {
		if picked, err := r.tryPick(ctx, wanted[:handedBack]); err != nil {
			return err
		} else if picked {
			if wanted = wanted[handedBack:]; !survey.Complete || len(wanted) == 0 || r.remaining() == 0 {
				return nil
			}
		}
	}
	all := pass{selector: r.selector(), largest: survey.largest}
	if survey.Complete {
		all.expected = len(wanted)
	}
	if r.flavor == broker.Classic && !r.marksWhatItLeaves() && !survey.Blind {
		// What is handed back goes behind all earlier hand-backs. So to keep the order of what stays, a pass
		// must receive either none of it or all.
		cutShort := r.Limit > 0 && (!survey.Complete || len(wanted) > r.remaining())
		passesOver := survey.Complete && len(survey.Left)+survey.Uncarriable > 0
		if cutShort || passesOver && len(wanted) < glanceLimit {
			if picked, err := r.tryPick(ctx, wanted); err != nil || picked {
				return err
			}
		}
		if passesOver {
			all.expected = 0
		}
	}
	if !r.marksWhatItLeaves() || survey.Blind {
		all.selector.ExceptIDs = survey.spared[:min(len(survey.spared), maxSpared)]
		return r.sift(ctx, all)
	}
	allGo := survey.Complete && len(wanted) <= r.remaining() || !survey.Complete && r.Limit == 0 && r.takesMost() && survey.Uncarriable == 0
	if selector, ok := survey.narrow(all.selector, r.LeavesReasons); allGo && ok {
		all.selector, all.takesAll = selector, true
		return r.consume(ctx, all)
	}
	if survey.Complete || r.WorkQueue || len(wanted) > survey.Seen()/2 {
		return r.pick(ctx, wanted)
	}
	return r.sift(ctx, all)
}

// sift receives everything, and keeps what stays unacknowledged so that the broker sends what is behind it.
func (r *run) sift(ctx context.Context, all pass) error {
	all.left = &Tally{}
	err := r.consume(ctx, all)
	if errors.Is(err, errRenew) {
		return r.sift(ctx, pass{selector: all.selector, largest: all.largest})
	}
	if err == nil {
		r.sifted = all.left
	}
	return err
}

// tryPick reports whether picking got anything. It is not tried again once it has got nothing.
func (r *run) tryPick(ctx context.Context, wanted []sighting) (picked bool, err error) {
	if r.unpickable || len(wanted) == 0 {
		return false, nil
	}
	before := r.moved
	err = r.pick(ctx, wanted)
	r.unpickable = r.moved == before && err == nil
	return !r.unpickable, err
}

// pick asks for messages by id, a selector's worth at a time.
func (r *run) pick(ctx context.Context, wanted []sighting) error {
	for len(wanted) > 0 && r.remaining() > 0 {
		chunk := pass{takesAll: true}
		for listBytes, bytes := 0, 0; len(wanted) > 0 && chunk.expected < r.remaining() && chunk.expected < r.batchLimit() && bytes < batchBytes; {
			next := wanted[0]
			if listBytes += broker.ListBytes(next.id); listBytes > broker.MaxSelectorList && chunk.expected > 0 {
				break
			}
			chunk.selector.IDs = append(chunk.selector.IDs, next.id)
			wanted, bytes, chunk.expected = wanted[1:], bytes+next.size, chunk.expected+1
		}
		if err := r.consume(ctx, chunk); err != nil {
			return err
		}
	}
	return nil
}

func (t *Transfer) takesMost() bool { return t.Leave == nil || t.LeavesReasons != nil }

func (r *run) selector() broker.Selector {
	return broker.Selector{SentBy: r.first.cutoff, WaitingSince: r.WaitingSince}
}

func (r *run) remaining() int {
	if r.Limit == 0 {
		return maxCount
	}
	return r.Limit - r.moved
}
