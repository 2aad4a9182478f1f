package redelivery

import (
	"errors"
	"sync"

	"go.uber.org/zap"

	"redeliver/redelivery/schedule"
)

// queueHealth follows one duty that can fail for some queues while it works for the rest.
type queueHealth struct {
	*health

	failingMu sync.Mutex
	failing   map[string]error
}

func (s *Sidecar) newQueueHealth(label, doing string) *queueHealth {
	h := &queueHealth{health: s.newHealth(label, doing), failing: map[string]error{}}
	h.gauge.Set(1)
	return h
}

// noteQueue records the outcome of one try for a queue.
func (h *queueHealth) noteQueue(queue string, err error) {
	h.failingMu.Lock()
	defer h.failingMu.Unlock()
	wasFailing := h.failing[queue] != nil
	switch {
	case err != nil && !wasFailing:
		h.failing[queue] = err
		h.log.Error(h.doing+" fails; other queues go on", zap.String("queue", queue), zap.Error(err))
		h.set(err)
	case err == nil && wasFailing:
		delete(h.failing, queue)
		if len(h.failing) == 0 {
			_ = h.note(nil)
		}
	}
}

// noteKeys records the outcome of a duty's call on one queue's keys, and returns it.
// Damage to them is no outage of Redis.
func (s *Sidecar) noteKeys(duty *queueHealth, queue string, err error) error {
	if errors.Is(err, schedule.ErrDamaged) {
		duty.noteQueue(queue, err)
		return err
	}
	if err == nil {
		duty.noteQueue(queue, nil)
	}
	return s.redisHealth.note(err)
}
