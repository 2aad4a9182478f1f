package redelivery

import (
	"context"
	"errors"
	"slices"
	"time"

	"go.uber.org/zap"

	"redeliver/broker"
	"redeliver/redelivery/wait"
)

const (
	// evictEvery is the least time between rounds. It doubles, up to evictAtLeastEvery, while none is moved.
	evictEvery        = time.Second
	evictAtLeastEvery = 5 * time.Minute
	// evictWindow is how long the intake stays closed for a round on Artemis. It is longer than evictEvery,
	// so that another sidecar, which gets the messages meanwhile, lets go of them within it.
	evictWindow = 3 * time.Second
	evictChunk  = 25
)

// evictor has the broker move what was left in the intakes to the dead-letter queues.
//
// Each round ends the intake's connection. Artemis moves nothing that is in delivery, so there the
// moves follow it. On Classic they come first, and the end frees the broker's record of the deliveries.
type evictor struct {
	*Sidecar
	pause time.Duration
}

// watch serves one connection of the intake. session ends when that should close, and afterClose must follow.
func (e *evictor) watch(stop context.Context, server broker.Server) (session context.Context, afterClose func()) {
	if e == nil {
		return stop, func() {}
	}
	session, end := context.WithCancel(stop)
	due := make(chan bool, 1)
	go func() {
		defer end()
		due <- e.awaitRound(session, server)
	}()
	return session, func() {
		end()
		if <-due && !server.AdminMovesHeld {
			e.report(e.moveWithin(stop, evictWindow))
		}
	}
}

// awaitRound returns true once the connection should be closed for a round.
func (e *evictor) awaitRound(session context.Context, server broker.Server) bool {
	// Closing would give up a dead letter's send, which the broker may still perform: each round would duplicate it.
	mayClose := func() bool { return e.slowDeadLetters.Load() == 0 }
	for movedAny := false; wait.For(session, e.pause); {
		left := e.left.toMove()
		switch {
		case len(left) == 0:
		case server.AdminMovesHeld:
			moved, err := e.move(session, left, func() bool { return true })
			e.report(moved, err)
			movedAny = movedAny || moved > 0
		case mayClose():
			err := e.checkRedeliveryIsFree(session, server, left)
			if err == nil {
				return true
			}
			e.report(0, err)
		}
		if movedAny && mayClose() {
			return true
		}
	}
	return false
}

// checkRedeliveryIsFree guards against pushing messages over an intake's delivery limit by letting go of them.
func (e *evictor) checkRedeliveryIsFree(ctx context.Context, server broker.Server, left map[route][]string) error {
	for from := range left {
		if err := server.CheckHandBack(ctx, e.broker, from.intake); err != nil {
			return err
		}
	}
	return nil
}

func (e *evictor) moveWithin(stop context.Context, window time.Duration) (total int, err error) {
	left, deadline := e.left.toMove(), time.Now().Add(window)
	inTime := func() bool { return time.Now().Before(deadline) }
	for {
		moved, err := e.move(stop, left, inTime)
		if total += moved; err != nil || len(left) == 0 || !inTime() || !wait.For(stop, 2*firstPause) {
			return total, err
		}
	}
}

// move takes the ids of those that the broker found out of left.
func (e *evictor) move(ctx context.Context, left map[route][]string, inTime func() bool) (total int, faults error) {
	for from, ids := range left {
		target, gone := e.rules.DeadLetterQueue(from.queue), map[string]bool{}
		for chunk := range slices.Chunk(ids, evictChunk) {
			if !inTime() {
				break
			}
			moved, err := e.broker.MoveByID(ctx, from.intake, target, chunk...)
			for _, id := range moved {
				gone[id] = true
				e.log.Warn("moved by the broker to the dead-letter queue, whole", zap.String("queue", from.queue), zap.String("to", target), zap.String("id", id))
			}
			if total += len(moved); err != nil {
				faults = errors.Join(faults, err)
				break
			}
		}
		e.left.remove(from, gone)
		if left[from] = slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return gone[id] }); len(left[from]) == 0 {
			delete(left, from)
		}
	}
	return total, faults
}

func (e *evictor) report(moved int, err error) {
	if e.pause = min(2*e.pause, evictAtLeastEvery); moved > 0 {
		e.pause = evictEvery
	}
	if err == nil && moved == 0 {
		err = errors.New("the broker did not find them; another sidecar may hold them, or management may be another broker's")
	}
	if err != nil && !errors.Is(err, context.Canceled) {
		e.log.Error("cannot have the broker move the messages left in the intake; they stay there", zap.Error(err), zap.Duration("next try in", e.pause))
	}
}
