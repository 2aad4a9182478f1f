package redelivery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"redeliver/broker"
	"redeliver/redelivery/binding"
)

// shutdownGrace is how long work in hand may take after the order to stop.
const shutdownGrace = 8 * time.Second

// Schedule is what the duties together need of a *schedule.Schedule.
type Schedule interface {
	binding.Schedule
	startUpSchedule
	intakeSchedule
	releaseSchedule
	outageSchedule
	upkeepSchedule
	leftSchedule
	unsentSchedule
	watchdogSchedule
	Watch(ctx context.Context, tell func(queue string, in time.Duration))
}

// shared is what the duties of one sidecar have in common. Start-up completes it.
type shared struct {
	rules    Rules
	broker   *broker.Client
	log      *zap.Logger
	metrics  *Metrics
	health   healths
	clock    clock
	unsent   unsentMessages
	firstRun time.Time
	// running is set from when the intake first connects until the order to stop.
	running atomic.Bool
	// inDoubt is the keeper's InDoubt.
	inDoubt atomic.Bool
}

var errInDoubt = errors.New("waiting to learn whether the schedule still belongs to this broker")

// Sidecar takes failures from the broker and releases them when they are due.
type Sidecar struct {
	*shared
	schedule Schedule
}

// New does no I/O. It points metrics at rules.
func New(rules Rules, client *broker.Client, waiting Schedule, metrics *Metrics, log *zap.Logger) *Sidecar {
	metrics.use(rules.Queues)
	health := newHealths(metrics, log)
	return &Sidecar{&shared{rules: rules, broker: client, log: log, metrics: metrics, health: health}, waiting}
}

// Metrics returns what this sidecar has counted.
func (s *Sidecar) Metrics() *Metrics { return s.metrics }

// Ready says what keeps the sidecar from its job, if anything does.
func (s *Sidecar) Ready() error {
	if s.inDoubt.Load() {
		return errInDoubt
	}
	err := s.health.err()
	if err == nil && !s.running.Load() {
		return errors.New("not running")
	}
	return err
}

// CheckRules returns why a sidecar with these rules would refuse to start on this one's servers.
// It waits for a server that is away, and leaves this sidecar's work and metrics alone.
func (s *Sidecar) CheckRules(ctx context.Context, rules Rules) error {
	trial := New(rules, s.broker, s.schedule, NewMetrics(), s.log)
	err := startUp{trial.shared, s.schedule}.run(ctx, trial.newKeeper().Join, func() {})
	return cmp.Or(ctx.Err(), err)
}

func (s *Sidecar) newKeeper() *binding.Keeper {
	binder := binding.Binder{Broker: s.broker, Schedule: s.schedule, Layout: s.rules.Layout}
	return &binding.Keeper{Binder: binder, Intakes: s.rules.Intakes(), Log: s.log, InDoubt: &s.inDoubt}
}

// Run works until ctx ends, then finishes what it holds. It returns an error only for a set-up that it refuses,
// at the start or because the schedule has passed to another broker. A server that is away is waited for.
func (s *Sidecar) Run(ctx context.Context) error {
	work, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	stop, halt := context.WithCancel(ctx)
	defer halt()

	var keeping sync.WaitGroup
	var conflict error
	keeper := s.newKeeper()
	keepBound := func() {
		conflict = keeper.Run(stop)
		if conflict != nil {
			// Whatever is stored or claimed from here on would reach the wrong broker.
			abandon()
			halt()
		}
	}
	err := startUp{s.shared, s.schedule}.run(stop, keeper.Join, func() { keeping.Go(keepBound) })
	if err == nil {
		s.runDuties(stop, work, abandon)
	}
	halt()
	keeping.Wait()
	switch {
	case conflict != nil:
		return fmt.Errorf("refusing to go on: %w", conflict)
	case err != nil && ctx.Err() == nil:
		return fmt.Errorf("refusing to start: %w", err)
	}
	return nil
}

// runDuties starts nothing new once stop has ended, and gives up what is in hand once work has.
func (s *Sidecar) runDuties(stop, work context.Context, abandon func()) {
	releaser := newReleaser(s.shared, s.schedule)
	outage := &outageMode{shared: s.shared, schedule: s.schedule, releaser: releaser}
	left := newLeftMessages(s.log)
	intake := newIntake(s.shared, s.schedule, left, outage)
	upkeep := upkeep{s.shared, s.schedule}

	releases := newDispatcher(stop, func(queue string) time.Duration { return releaser.pass(stop, work, queue) })
	outages := newDispatcher(stop, func(queue string) time.Duration { return outage.pass(work, queue) })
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
	duties.Go(func() { intake.run(stop, work) })
	duties.Go(func() { s.schedule.Watch(stop, wake) })
	duties.Go(func() { upkeep.run(stop, wake) })
	duties.Go(func() { upkeep.runRepairs(stop) })
	duties.Go(func() { left.runReports(stop, s.schedule) })
	duties.Go(func() { s.unsent.runReports(stop, s.schedule) })
	duties.Go(func() { watchdog{s.shared, s.schedule, map[string]bool{}}.run(stop) })

	<-stop.Done()
	s.running.Store(false)
	s.log.Info("stopping")
	defer time.AfterFunc(shutdownGrace, abandon).Stop()
	duties.Wait()
	upkeep.leaveBounds(work)
	releases.wait()
	outages.wait()
	releaser.background.Wait()
	s.log.Info("stopped")
}

// clock tells Redis's time without asking each time, so that a sidecar whose own clock is wrong
// judges ages as the others do.
type clock struct{ last atomic.Pointer[clockReading] }

type clockReading struct{ redis, local time.Time }

func (c *clock) set(ctx context.Context, read func(context.Context) (time.Time, error)) error {
	now, err := read(ctx)
	if err == nil {
		c.last.Store(&clockReading{now, time.Now()})
	}
	return err
}

func (c *clock) now() time.Time {
	reading := c.last.Load()
	return reading.redis.Add(time.Since(reading.local))
}
