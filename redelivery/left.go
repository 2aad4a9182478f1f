package redelivery

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"redeliver/broker"
	"redeliver/redelivery/policy"
	"redeliver/redelivery/schedule"
	"redeliver/redelivery/wait"
)

type leftSchedule interface {
	ReportLeft(ctx context.Context, sidecar string, left map[string]schedule.Left) error
}

// leftMessages counts, by queue, the messages that this connection cannot carry and leaves on the broker.
type leftMessages struct {
	log     *zap.Logger
	changed chan struct{}

	mu      sync.Mutex
	byQueue map[string]schedule.Left
	// movable has the ids of those that management could find.
	movable map[route][]string
}

// route is an intake, and the queue that a message in it failed in.
type route struct{ intake, queue string }

func newLeftMessages(log *zap.Logger) *leftMessages {
	return &leftMessages{
		log: log, changed: make(chan struct{}, 1),
		byQueue: map[string]schedule.Left{}, movable: map[route][]string{},
	}
}

func (l *leftMessages) add(queue string, delivery *broker.Delivery) {
	queue = cmp.Or(queue, policy.UnknownQueue)
	l.log.Warn("left on the broker, intact: the message cannot be carried unchanged", zap.String("queue", queue),
		zap.String("in", delivery.Queue), zap.String("id", delivery.Message.ID),
		zap.NamedError("why", delivery.Problem))
	l.change(func() {
		l.byQueue[queue] = schedule.Left{Count: l.byQueue[queue].Count + 1, Reason: delivery.Problem.Error()}
		if delivery.Message.ID != "" && policy.CheckQueueName(delivery.Queue) == nil {
			from := route{delivery.Queue, queue}
			l.movable[from] = append(l.movable[from], delivery.Message.ID)
		}
	})
}

// remove is for messages that the broker has moved away.
func (l *leftMessages) remove(from route, gone map[string]bool) {
	l.change(func() {
		left := l.byQueue[from.queue]
		left.Count -= removeIDs(l.movable, from, gone)
		l.byQueue[from.queue] = left
	})
}

// removeIDs returns how many it removed. It leaves the old slice as it was, since copies of ids share it.
func removeIDs(ids map[route][]string, from route, gone map[string]bool) int {
	before := ids[from]
	ids[from] = slices.DeleteFunc(slices.Clone(before), func(id string) bool { return gone[id] })
	removed := len(before) - len(ids[from])
	if removed == len(before) {
		delete(ids, from)
	}
	return removed
}

// forget is for when the connection ends: the broker then offers its messages anew.
func (l *leftMessages) forget() {
	l.change(func() {
		clear(l.byQueue)
		clear(l.movable)
	})
}

func (l *leftMessages) toMove() map[route][]string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.movable)
}

func (l *leftMessages) change(apply func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	apply()
	select {
	case l.changed <- struct{}{}:
	default:
	}
}

func (l *leftMessages) snapshot() map[string]schedule.Left {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.byQueue)
}

// runReports keeps the count in Redis, where status reads it.
func (l *leftMessages) runReports(stop context.Context, waiting leftSchedule) {
	sidecarID, reported := rand.Text(), false
	for wait.For(stop, firstPause) {
		select {
		case <-stop.Done():
		case <-l.changed:
		case <-time.After(schedule.LeftLifetime / 6):
		}
		left := l.snapshot()
		if reported || len(left) > 0 {
			reported = waiting.ReportLeft(stop, sidecarID, left) != nil || len(left) > 0
		}
	}
	if reported {
		// Another sidecar is about to count the same messages.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(stop), time.Second)
		defer cancel()
		_ = waiting.ReportLeft(ctx, sidecarID, nil)
	}
}
