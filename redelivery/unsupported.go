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
	// moveEvery is the least time between rounds. It doubles, up to moveAtLeastEvery, while none is moved.
	moveEvery        = time.Second
	moveAtLeastEvery = 5 * time.Minute
	// moveWindow is how long the intake stays closed for a round. It is longer than moveEvery,
	// so that another sidecar, which gets the messages meanwhile, lets go of them within it.
	moveWindow = 3 * time.Second
	moveChunk  = 25
)

// unsupportedMover has the broker move what was left in the intakes to the dead-letter queues.
//
// Each round ends the intake's connection. Where management moves nothing that is in delivery, the moves follow
// that. Elsewhere they come first, and the end frees the broker's record of the deliveries.
type unsupportedMover struct {
	*shared
	left *leftMessages
	// mayClose is false while a dead letter's send is unanswered. Closing would give it up, though the broker may
	// still perform it, so each round would duplicate it.
	mayClose func() bool
	pause    time.Duration
}

// watch serves one connection of the intake. The context ends when that should close. Call the function once it has.
func (m *unsupportedMover) watch(stop context.Context, server broker.Server) (context.Context, func()) {
	session, end := context.WithCancel(stop)
	if !m.broker.Managed() {
		return session, end
	}
	due := make(chan bool, 1)
	go func() {
		defer end()
		due <- m.awaitRound(session, server)
	}()
	return session, func() {
		end()
		if <-due && !server.AdminMovesHeld {
			m.report(m.moveWithin(stop, moveWindow))
		}
	}
}

// awaitRound returns true once the connection should be closed for a round.
func (m *unsupportedMover) awaitRound(session context.Context, server broker.Server) bool {
	for movedAny := false; wait.For(session, m.pause); {
		left := m.left.toMove()
		switch {
		case len(left) == 0:
		case server.AdminMovesHeld:
			moved, err := m.move(session, left, func() bool { return true })
			m.report(moved, err)
			movedAny = movedAny || moved > 0
		case m.mayClose():
			err := m.checkHandBack(session, server, left)
			if err == nil {
				return true
			}
			m.report(0, err)
		}
		if movedAny && m.mayClose() {
			return true
		}
	}
	return false
}

// checkHandBack guards against pushing messages over an intake's delivery limit by letting go of them.
func (m *unsupportedMover) checkHandBack(ctx context.Context, server broker.Server, left map[route][]string) error {
	for from := range left {
		if err := server.CheckHandBack(ctx, m.broker, from.intake); err != nil {
			return err
		}
	}
	return nil
}

func (m *unsupportedMover) moveWithin(stop context.Context, window time.Duration) (total int, err error) {
	left, deadline := m.left.toMove(), time.Now().Add(window)
	inTime := func() bool { return time.Now().Before(deadline) }
	for {
		moved, err := m.move(stop, left, inTime)
		total += moved
		if err != nil || len(left) == 0 || !inTime() || !wait.For(stop, 2*firstPause) {
			return total, err
		}
	}
}

// move takes the ids of those that the broker found out of left.
func (m *unsupportedMover) move(
	ctx context.Context, left map[route][]string, inTime func() bool,
) (total int, faults error) {
	for from, ids := range left {
		target, gone := m.rules.DeadLetterQueue(from.queue), map[string]bool{}
		for chunk := range slices.Chunk(ids, moveChunk) {
			if !inTime() {
				break
			}
			moved, err := m.broker.MoveByID(ctx, from.intake, target, chunk...)
			for _, id := range moved {
				gone[id] = true
				m.log.Warn("moved by the broker to the dead-letter queue, whole",
					zap.String("queue", from.queue), zap.String("to", target), zap.String("id", id))
			}
			total += len(moved)
			if err != nil {
				faults = errors.Join(faults, err)
				break
			}
		}
		m.left.remove(from, gone)
		removeIDs(left, from, gone)
	}
	return total, faults
}

func (m *unsupportedMover) report(moved int, err error) {
	m.pause = min(2*m.pause, moveAtLeastEvery)
	if moved > 0 {
		m.pause = moveEvery
	}
	if err == nil && moved == 0 {
		err = errors.New("the broker did not find them; " +
			"another sidecar may hold them, or management may be another broker's")
	}
	if err != nil && !errors.Is(err, context.Canceled) {
		m.log.Error("cannot have the broker move the messages left in the intake; they stay there",
			zap.Error(err), zap.Duration("next try in", m.pause))
	}
}
