package redelivery

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"time"

	"go.uber.org/zap"

	"redeliver/broker"
	"redeliver/redelivery/policy"
	"redeliver/redelivery/schedule"
	"redeliver/redelivery/wait"
)

const (
	// unansweredAfter is how long a send may go unanswered before it is reported.
	unansweredAfter = 10 * time.Second
	// Failed sends are reported once they have gone on for failingAfter, and until none has failed for failingMemory.
	// A send that works proves nothing, since a queue may refuse only some messages.
	failingAfter, failingMemory = 3 * time.Second, 15 * time.Second
	reportUnsentEvery           = time.Second
)

type unsentSchedule interface {
	ReportUnsent(ctx context.Context, sidecar string, unsent map[string]schedule.Unsent) error
}

// sendPath is a queue, and where its messages are being sent: to itself or to its dead-letter queue.
type sendPath struct{ queue, target string }

type sendTrouble struct {
	blocked     int
	first, last time.Time
	reason      string
}

// unsentMessages follows the sends that fail or block. One that works promptly costs only its timer.
type unsentMessages struct {
	mu     sync.Mutex
	byPath map[sendPath]sendTrouble
}

// begin is called before a send. Pass its result to end.
func (u *unsentMessages) begin(path sendPath, log *zap.Logger) *time.Timer {
	return time.AfterFunc(unansweredAfter, func() {
		log.Warn("the broker has not answered a send; the queue may be full", zap.String("queue", path.target))
		u.change(path, func(trouble *sendTrouble) { trouble.blocked++ })
	})
}

func (u *unsentMessages) end(path sendPath, blocked *time.Timer, failure error) {
	if !blocked.Stop() {
		u.change(path, func(trouble *sendTrouble) { trouble.blocked-- })
	}
	if failure == nil || errors.Is(failure, context.Canceled) {
		return
	}
	// Any other error may quote a login.
	reason := "the sends fail, and the sidecar's log says why"
	if refusal, is := errors.AsType[*broker.RefusedError](failure); is {
		reason = "the broker refuses them: " + broker.FitCause(refusal.Reason)
	}
	u.change(path, func(trouble *sendTrouble) {
		trouble.last, trouble.reason = time.Now(), reason
		trouble.first = cmp.Or(trouble.first, trouble.last)
	})
}

func (u *unsentMessages) change(path sendPath, apply func(*sendTrouble)) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.byPath == nil {
		u.byPath = map[sendPath]sendTrouble{}
	}
	trouble := u.byPath[path]
	apply(&trouble)
	u.byPath[path] = trouble
}

// current returns the trouble that lasts, by queue, and forgets what is over.
func (u *unsentMessages) current() map[string]schedule.Unsent {
	u.mu.Lock()
	defer u.mu.Unlock()
	unsent := map[string]schedule.Unsent{}
	for path, trouble := range u.byPath {
		queue := cmp.Or(path.queue, policy.UnknownQueue)
		switch {
		case trouble.blocked != 0:
			unsent[queue] = schedule.Unsent{Target: path.target, Reason: "the broker leaves a send unanswered"}
		case time.Since(trouble.last) > failingMemory:
			delete(u.byPath, path)
		case trouble.last.Sub(trouble.first) >= failingAfter:
			unsent[queue] = schedule.Unsent{Target: path.target, Reason: trouble.reason}
		}
	}
	return unsent
}

// runReports keeps the trouble in Redis, where status reads it. While there is none it writes nothing.
func (u *unsentMessages) runReports(stop context.Context, waiting unsentSchedule) {
	sidecarID, reported := rand.Text(), false
	for wait.For(stop, reportUnsentEvery) {
		unsent := u.current()
		if reported || len(unsent) > 0 {
			reported = waiting.ReportUnsent(stop, sidecarID, unsent) != nil || len(unsent) > 0
		}
	}
	if reported {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(stop), time.Second)
		defer cancel()
		_ = waiting.ReportUnsent(ctx, sidecarID, nil)
	}
}
