package redelivery

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"

	"redeliver/redelivery/wait"
)

const (
	firstPause   = 50 * time.Millisecond
	longestPause = time.Second
)

// health follows one thing that the sidecar depends on. It logs an outage once, and its end once.
type health struct {
	doing string
	log   *zap.Logger
	gauge prometheus.Gauge

	mu      sync.Mutex
	failure error
	since   time.Time
}

func (s *Sidecar) newHealth(label, doing string) *health {
	return &health{doing: doing, log: s.log, gauge: s.metrics.connected.WithLabelValues(label)}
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
		h.since = time.Now()
		h.log.Warn(h.doing+" fails; trying again until it works", zap.Error(err))
	case isRefusal(err) && !isRefusal(h.failure):
		h.log.Error(h.doing+" is refused", zap.Error(err))
	case err == nil && h.failure != nil:
		h.log.Info(h.doing+" works again", zap.Duration("after", time.Since(h.since).Round(time.Millisecond)))
	}
	h.record(err)
	return err
}

// set records a failure that the caller has logged.
func (h *health) set(err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.failure == nil {
		h.since = time.Now()
	}
	h.record(err)
}

func (h *health) record(err error) {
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

// await repeats try until it succeeds, fails for good, or ctx ends.
func (h *health) await(ctx context.Context, final func(error) bool, try func() error) error {
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		err := try()
		if err != nil && final(err) {
			return err
		}
		if h.note(err) == nil || !wait.For(ctx, pause) {
			return err
		}
	}
}

// persist repeats try until it succeeds or ctx ends.
func (h *health) persist(ctx context.Context, try func() error) error {
	return h.await(ctx, func(error) bool { return false }, try)
}
