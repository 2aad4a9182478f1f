package binding

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"redeliver/redelivery/schedule"
	"redeliver/redelivery/wait"
)

const (
	pollEvery  = time.Second
	renewEvery = 10 * time.Second
	// longestJoinPause spaces the tries of an account that the broker refuses, since each fills the broker's log.
	longestJoinPause = 5 * time.Minute
	lastSend         = time.Second
)

// Keeper keeps up the binding for one sidecar.
type Keeper struct {
	Binder
	Intakes []string
	Log     *zap.Logger
	// InDoubt is set while the schedule may be another broker's. Nothing must be stored or claimed meanwhile.
	InDoubt *atomic.Bool

	// joined is nil while the sidecar has no token.
	joined    atomic.Pointer[membership]
	joinPause time.Duration
	nextJoin  time.Time
	sharedNow bool
}

type membership struct {
	schedule.Binding
	since time.Time
}

// Join binds the schedule to this broker, or returns its Conflict. It lets pass an account that may not keep a marker.
func (k *Keeper) Join(ctx context.Context) error {
	bound, err := k.join(ctx)
	switch {
	case errors.Is(err, ErrUnchecked):
		if k.nextJoin.IsZero() {
			k.Log.Warn("the schedule is not protected from a second broker; "+UncheckedFix, zap.Error(err))
		}
		k.joined.Store(nil)
		k.joinPause = min(2*k.joinPause+pollEvery, longestJoinPause)
		k.nextJoin = time.Now().Add(k.joinPause)
		return nil
	case err == nil:
		k.joined.Store(&membership{bound, time.Now()})
	}
	return err
}

// Run follows Join. It returns nil when stop ends, or the Conflict if the schedule has passed to another broker, as
// an empty one can while this sidecar is cut off from Redis.
func (k *Keeper) Run(stop context.Context) error {
	ctx, cancel := context.WithCancel(stop)
	var renewing sync.WaitGroup
	defer renewing.Wait()
	defer cancel()
	renewing.Go(func() { k.keepRenewing(ctx) })

	for range wait.Every(stop, pollEvery) {
		// The sidecar's other duties report a server that is away.
		if err := k.poll(stop); errors.As(err, new(*ConflictError)) {
			return err
		}
	}
	if joined := k.joined.Load(); joined != nil {
		// The next start needs a marker, and the last one may have been purged a moment ago.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(stop), lastSend)
		defer cancel()
		_ = k.sendMarker(ctx, joined.Token)
	}
	return nil
}

// poll joins again if the token has changed, and answers a process that finds no marker.
func (k *Keeper) poll(ctx context.Context) error {
	bound, err := k.Schedule.Binding(ctx)
	joined := k.joined.Load()
	switch {
	case err != nil || joined == nil && time.Now().Before(k.nextJoin):
		return err
	case joined == nil || joined.Token != bound.Token:
		k.InDoubt.Store(joined != nil || bound.Token != "")
		if err := k.Join(ctx); err != nil {
			return err
		}
		k.InDoubt.Store(false)
		return nil
	}
	k.InDoubt.Store(false)
	if joined.Question == bound.Question {
		return nil
	}
	if err := k.Schedule.AnswerAsSidecar(ctx, bound.Token); err != nil {
		return err
	}
	k.joined.Store(&membership{bound, joined.since})
	// A broker that is away must not keep the next question waiting.
	ctx, cancel := context.WithTimeout(ctx, answerWait/2)
	defer cancel()
	return k.sendMarker(ctx, bound.Token)
}

func (k *Keeper) keepRenewing(ctx context.Context) {
	sidecar := rand.Text()
	for range wait.Every(ctx, renewEvery) {
		joined := k.joined.Load()
		if joined == nil {
			continue
		}
		if err := errors.Join(k.findSharers(ctx, sidecar, joined), k.renewMarker(ctx, joined.Token)); err != nil {
			k.Log.Debug("the notes on the broker were not renewed", zap.Error(err))
		}
	}
}

func (k *Keeper) findSharers(ctx context.Context, sidecar string, joined *membership) error {
	own := Reader{Sidecar: sidecar, Name: joined.Name, Token: joined.Token, Intakes: k.Intakes, Time: time.Now()}
	readers, err := k.announce(ctx, own)
	if err != nil {
		return err
	}
	sharers := sharersAmong(readers, own, joined.since)
	if len(sharers) > 0 && !k.sharedNow {
		k.Log.Warn(sharers.Problem(sharers[0].Intakes[0]) + "; " + SharedFix)
	}
	k.sharedNow = len(sharers) > 0
	if !k.sharedNow {
		// An earlier report lapses by itself. Its readers may be missing only because another sidecar holds them.
		return nil
	}
	report, err := json.Marshal(sharers)
	if err != nil {
		return err
	}
	return k.Schedule.ReportSharers(ctx, joined.Token, string(report))
}
