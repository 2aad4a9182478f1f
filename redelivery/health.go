package redelivery

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"

	"redeliver/redelivery/schedule"
	"redeliver/redelivery/wait"
)

const (
	firstPause   = 50 * time.Millisecond
	longestPause = time.Second
)

// healths has all that a sidecar depends on. The last three can fail for some queues while they work for the rest.
type healths struct {
	redis, store, intake, send            *health
	queueStore, queueRelease, queueOutage *health
}

func newHealths(metrics *Metrics, log *zap.Logger) healths {
	follow := func(label, doing string, up float64) *health {
		gauge := metrics.connected.WithLabelValues(label)
		gauge.Set(up)
		return &health{doing: doing, log: log, gauge: gauge, failingQueues: map[string]bool{}}
	}
	return healths{
		redis:        follow("redis", "reaching Redis", 0),
		store:        follow("store", "storing failures in Redis", 1),
		intake:       follow("intake", "reading the broker's intake", 0),
		send:         follow("send", "sending to the broker", 0),
		queueStore:   follow("queue-store", "storing a queue's failures in Redis", 1),
		queueRelease: follow("queue-release", "reading a queue's retries from Redis", 1),
		queueOutage:  follow("queue-outage", "stepping a queue's outage mode in Redis", 1),
	}
}

func (h healths) err() error {
	return errors.Join(h.redis.err(), h.store.err(), h.intake.err(), h.send.err(),
		h.queueStore.err(), h.queueRelease.err(), h.queueOutage.err())
}

// noteKeys records the outcome of a duty's call on one queue's keys, and returns it.
// Damage to them is no outage of Redis.
func (h healths) noteKeys(duty *health, queue string, err error) error {
	if errors.Is(err, schedule.ErrDamaged) {
		duty.noteQueue(queue, err)
		return err
	}
	if err == nil {
		duty.noteQueue(queue, nil)
	}
	return h.redis.note(err)
}

// health follows one thing that the sidecar depends on. It logs an outage once, and its end once.
type health struct {
	doing string
	log   *zap.Logger
	gauge prometheus.Gauge

	mu            sync.Mutex
	failure       error
	since         time.Time
	failingQueues map[string]bool
}

// note records the outcome of one try, and returns it.
func (h *health) note(err error) error {
	if errors.Is(err, context.Canceled) {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case err != nil && h.failure == nil:
		h.log.Warn(h.doing+" fails; trying again until it works", zap.Error(err))
	case err != nil && isRefusal(err) && !isRefusal(h.failure):
		h.log.Error(h.doing+" is refused", zap.Error(err))
	}
	h.record(err)
	return err
}

// noteQueue records the outcome of one try for a queue.
func (h *health) noteQueue(queue string, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err == nil {
		delete(h.failingQueues, queue)
	} else if !h.failingQueues[queue] {
		h.failingQueues[queue] = true
		h.log.Error(h.doing+" fails; other queues go on", zap.String("queue", queue), zap.Error(err))
		h.record(err)
	}
	if len(h.failingQueues) == 0 {
		h.record(nil)
	}
}

func (h *health) record(err error) {
	switch {
	case err != nil && h.failure == nil:
		h.since = time.Now()
	case err == nil && h.failure != nil:
		h.log.Info(h.doing+" works again", zap.Duration("after", time.Since(h.since).Round(time.Millisecond)))
	}
	h.failure = err
	if err == nil {
		h.gauge.Set(1)
	} else {
		h.gauge.Set(0)
	}
}

func (h *health) err() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.failure == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", h.doing, h.failure)
}

// await repeats try until it succeeds, is refused, or ctx ends.
func (h *health) await(ctx context.Context, try func(context.Context) error) (err error) {
	repeat(ctx, func() bool {
		err = try(ctx)
		return isRefusal(err) || h.note(err) == nil
	})
	return err
}

// retry repeats try until it succeeds or ctx ends.
func (h *health) retry(ctx context.Context, try func() error) (err error) {
	repeat(ctx, func() bool {
		err = h.note(try())
		return err == nil
	})
	return err
}

// repeat calls try, with growing pauses, until it is done or ctx ends.
func repeat(ctx context.Context, try func() (done bool)) {
	for pause := firstPause; !try() && wait.For(ctx, pause); {
		pause = min(2*pause, longestPause)
	}
}
