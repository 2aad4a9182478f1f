package redelivery

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"redeliver/broker"
	"redeliver/redelivery/schedule"
)

// shutdownGrace is how long work in hand may take after the order to stop.
const shutdownGrace = 8 * time.Second

// Sidecar takes failures from the broker and releases them when they are due.
type Sidecar struct {
	rules    Rules
	broker   *broker.Client
	schedule *schedule.Schedule
	log      *zap.Logger
	metrics  *Metrics

	clock    clock
	firstRun time.Time
	left     *leftMessages
	evictor  *evictor
	throttle *throttle
	budget   *budget
	started  atomic.Bool
	// slowDeadLetters counts the intake's sends that a dead-letter queue has not answered for a while.
	slowDeadLetters atomic.Int32
	// loops, and when one was last logged for each queue, belong to the intake's goroutine.
	loops      *loopFinder
	loopLogged map[string]time.Time
	// background runs the sends of overdue records, and deadLettering has the queues with one under way.
	background    sync.WaitGroup
	deadLettering sync.Map
	// firstFailures has a firstFailure by queue.
	firstFailures sync.Map

	redisHealth, storeHealth, intakeHealth, sendHealth      *health
	queueStoreHealth, queueReleaseHealth, queueOutageHealth *queueHealth
}

// New does no I/O. It points metrics at rules.
func New(rules Rules, client *broker.Client, waiting *schedule.Schedule, metrics *Metrics, log *zap.Logger) *Sidecar {
	metrics.use(rules.Queues)
	s := &Sidecar{rules: rules, broker: client, schedule: waiting, log: log, metrics: metrics}
	s.left, s.throttle = newLeftMessages(log), newThrottle()
	if client.Managed() {
		s.evictor = &evictor{Sidecar: s, pause: evictEvery}
	}
	s.budget, s.loops, s.loopLogged = newBudget(), newLoopFinder(), map[string]time.Time{}
	s.redisHealth = s.newHealth("redis", "reaching Redis")
	s.storeHealth = s.newHealth("store", "storing failures in Redis")
	s.intakeHealth = s.newHealth("intake", "reading the broker's intake")
	s.sendHealth = s.newHealth("send", "sending to the broker")
	s.queueStoreHealth = s.newQueueHealth("queue-store", "storing a queue's failures in Redis")
	s.queueReleaseHealth = s.newQueueHealth("queue-release", "reading a queue's retries from Redis")
	s.queueOutageHealth = s.newQueueHealth("queue-outage", "stepping a queue's outage mode in Redis")
	s.metrics.connected.WithLabelValues("store").Set(1)
	return s
}

// Metrics returns what this sidecar has counted.
func (s *Sidecar) Metrics() *Metrics { return s.metrics }

// Ready says what keeps the sidecar from its job, if anything does.
func (s *Sidecar) Ready() error {
	err := errors.Join(s.redisHealth.err(), s.storeHealth.err(), s.intakeHealth.err(), s.sendHealth.err(),
		s.queueStoreHealth.err(), s.queueReleaseHealth.err(), s.queueOutageHealth.err())
	if err == nil && !s.started.Load() {
		return errors.New("not running")
	}
	return err
}

// Run works until stop ends, then finishes what it holds. It returns an error only for a set-up
// that it refuses; a server that is away is waited for.
func (s *Sidecar) Run(stop context.Context) error {
	if err := s.checkSetUp(stop); err != nil || stop.Err() != nil {
		return err
	}
	work, abandon := context.WithCancel(context.WithoutCancel(stop))
	defer abandon()

	releases := newDispatcher(stop, func(queue string) time.Duration { return s.release(stop, work, queue) })
	outages := newDispatcher(stop, func(queue string) time.Duration { return s.watchOutage(work, queue) })
	// A queue that no policy here covers is another sidecar's.
	wake := func(queue string, in time.Duration) {
		if p, _, covered := s.rules.Queues.Match(queue); covered && !s.rules.Layout.Reserved(queue) {
			releases.wake(queue, in)
			if p.Outage {
				outages.wake(queue, outageStep)
			}
		}
	}
	var duties sync.WaitGroup
	duties.Go(func() { s.runIntake(stop, work) })
	duties.Go(func() { s.schedule.Watch(stop, wake) })
	duties.Go(func() { s.runUpkeep(stop, wake) })
	duties.Go(func() { s.runLeftReports(stop) })

	<-stop.Done()
	s.started.Store(false)
	s.log.Info("stopping")
	defer time.AfterFunc(shutdownGrace, abandon).Stop()
	duties.Wait()
	s.leaveBounds(work)
	releases.wait()
	outages.wait()
	s.background.Wait()
	s.log.Info("stopped")
	return nil
}
