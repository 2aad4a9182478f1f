// Package transfer takes messages out of one queue, in order, and leaves the others as they are.
//
// Silence does not prove a queue empty, so a transfer works in rounds. A snapshot tells what is left to do, choose
// picks the strategy that harms nothing else, and that strategy consumes. What a snapshot still shows after
// consuming has got nothing is held by other consumers.
package transfer

import (
	"context"
	"errors"
	"math"
	"time"

	"golang.org/x/time/rate"

	"redeliver/broker"
)

// Transfer says which messages to take, and what becomes of them.
type Transfer struct {
	Broker *broker.Client
	Source string
	// Route says what replaces a message, and where. Delete takes its place.
	Route  func(*broker.Delivery) (queue string, message *broker.Message)
	Delete bool

	// Leave says why a message stays, or "" if it is to go. Nil takes all.
	Leave func(*broker.Delivery) string
	// LeavesReasons, if set, says that Leave keeps the dead letters with these reasons and hardly any other.
	// The transfer then need not see the whole queue first.
	LeavesReasons []string
	// WaitingSince, if set, takes only what has been in the queue since then.
	WaitingSince time.Time
	// Origin is the queue that Leave needs to recognise as a message's origin.
	Origin string
	// Epoch has Route told which deliveries are Newer, where the broker can say.
	Epoch time.Time
	// Prepare, if set, is called when Run starts, and never by a snapshot.
	Prepare func(context.Context) error

	// WorkQueue says that applications read the source. What stays there is never marked redelivered,
	// even if that puts the messages behind it out of reach.
	WorkQueue bool
	// Exclusive keeps those applications from getting messages meanwhile, as far as the broker can.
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

	// unsupported has the Problems that only a send showed, by id.
	unsupported map[string]error
}

func (t *Transfer) takesMost() bool { return t.Leave == nil || t.LeavesReasons != nil }

// run is a Transfer under way.
type run struct {
	*Transfer
	can     broker.Capabilities
	limiter *rate.Limiter
	first   *Snapshot
	moved   int
	// idle counts the latest rounds that got nothing. Each waits longer, in case the broker is only slow.
	idle int
	// passedOver counts what the last consumeAll received and left.
	passedOver *Tally
	// byIDFailed is set once consumeByID has got nothing.
	byIDFailed bool
	// latest is the first move of the latest batch.
	latest struct{ id, queue string }
}

// Run starts from a snapshot by the same Transfer, or takes one if that is nil. It finishes the batch in hand when
// ctx ends. The Outcome's count holds even with an error.
func (t *Transfer) Run(ctx context.Context, first *Snapshot) (Outcome, error) {
	if t.Delete == (t.Route != nil) {
		return Outcome{}, errors.New("a transfer must either route its messages or ask to delete them")
	}
	t.unsupported = map[string]error{}
	r := &run{Transfer: t, first: first, limiter: rate.NewLimiter(rate.Inf, 0)}
	if t.PerSecond > 0 {
		r.limiter = rate.NewLimiter(rate.Limit(t.PerSecond), min(int(t.PerSecond/10)+1, maxBatch))
	}
	outcome, err := r.run(ctx)
	outcome.Moved = r.moved
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return outcome, err
}

func (r *run) run(ctx context.Context) (Outcome, error) {
	server, err := r.Broker.Connect(ctx)
	if err == nil && r.Prepare != nil {
		err = r.Prepare(ctx)
	}
	if err == nil && r.first == nil {
		r.first, err = r.Preview(ctx)
	}
	if err != nil {
		return Outcome{}, err
	}
	r.can = server.Capabilities
	killedBefore, err := r.killed(ctx)
	if err != nil {
		return Outcome{}, err
	}
	snapshot, setAside := r.first, 0
	// The broker offers a message that it has set aside again, and would dead-letter another copy in each round.
	for r.hasWork(snapshot) && (setAside == 0 || r.WorkQueue) {
		if snapshot, err = r.round(ctx, snapshot); err != nil {
			return Outcome{}, err
		}
		killed, err := r.killed(ctx)
		if err != nil {
			return Outcome{}, err
		}
		setAside = max(killed-killedBefore, 0)
	}
	outcome, err := r.conclude(ctx, snapshot)
	outcome.SetAside = r.first.SetAside + setAside
	return outcome, err
}

func (r *run) hasWork(s *Snapshot) bool {
	// Only consuming can show what lies behind the messages that the snapshot saw.
	unseen := !s.Complete && s.Newer == 0 && r.passedOver == nil && (s.CannotBrowse || r.WaitingSince.IsZero())
	mayConsumeAll := !r.WorkQueue || !r.can.HandBackMarks
	return r.idle < r.idleRounds() && r.remaining() > 0 && (len(s.wanted) > 0 || unseen && mayConsumeAll)
}

// idleRounds is how many rounds must get nothing before the rest counts as held. In a queue that no application
// reads, the holder is likely a killed run's connection, which the broker is about to drop.
func (r *run) idleRounds() int {
	switch {
	case !r.WaitingSince.IsZero():
		return 1
	case r.WorkQueue:
		return 2
	}
	return 3
}

// round moves what a snapshot found, and takes the next.
func (r *run) round(ctx context.Context, snapshot *Snapshot) (*Snapshot, error) {
	before := r.moved
	err := r.apply(ctx, snapshot)
	if errors.Is(err, broker.ErrNoRoom) {
		err = r.resume(ctx)
	}
	foundUnsupported := errors.Is(err, errFoundUnsupported)
	if err != nil && !foundUnsupported {
		return nil, err
	}
	r.idle++
	if r.moved > before || foundUnsupported {
		r.idle = 0
	}
	return r.preview(ctx, r.first, r.idle > 0)
}

// resume moves the first message of a batch that was rolled back. Until the broker notices the hang-up, that batch
// is still out, and any other message would pass it.
func (r *run) resume(ctx context.Context) error {
	first := []messageRef{{id: r.latest.id}}
	for before, start := r.moved, time.Now(); time.Since(start) < 2*broker.SilenceLimit; {
		if err := r.consumeByID(ctx, first); err != nil || r.moved > before {
			return err
		}
	}
	return broker.ErrNoRoom
}

// killed is the broker's count of what it has dead-lettered from the source, where reading may add to that.
func (r *run) killed(ctx context.Context) (int, error) {
	if !r.can.ReadingDeadLetters || r.Broker.Managed() && !r.first.MayFailConversion {
		return 0, nil
	}
	stats, err := r.Broker.QueueStats(ctx, r.Source)
	return stats.Killed, err
}

func (r *run) selector() broker.Selector {
	return broker.Selector{SentBy: r.first.cutoff, WaitingSince: r.WaitingSince}
}

func (r *run) remaining() int {
	if r.Limit == 0 {
		return math.MaxInt
	}
	return r.Limit - r.moved
}
