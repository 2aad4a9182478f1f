package redelivery

import (
	"strings"
	"testing"
	"time"

	"redeliver/broker"
)

func (e env) wantUnsent(target, reason string) {
	e.Helper()
	_ = e.redis.with(func() {
		if got := e.redis.unsent["orders"]; got.Target != target || !strings.Contains(got.Reason, reason) {
			e.Errorf("reported %+v, want %q and %q", got, target, reason)
		}
	})
}

func TestSendsThatFailOrBlockAreReportedWhileThatLasts(t *testing.T) {
	refusal := &broker.RefusedError{Reason: "not allowed"}
	for _, target := range []string{"orders", "DEAD.orders"} {
		for _, reason := range []string{"not allowed", "unanswered"} {
			inEnv(t, func(e env) {
				if reason == refusal.Reason {
					e.broker.Refuse(target, refusal)
				} else {
					e.broker.Block(target, true)
				}
				e.due("orders", "retry", time.Time{})
				e.failExpired("dead letter")
				e.start()
				advance(2 * time.Second)
				e.wantUnsent("", "")
				advance(unansweredAfter)
				e.wantUnsent(target, reason)

				e.broker.Refuse(target, nil)
				e.broker.Block(target, false)
				advance(failingMemory + 2*reportUnsentEvery)
				e.wantUnsent("", "")
				var before int
				_ = e.redis.with(func() { before = e.redis.unsentReports })
				advance(time.Minute)
				if e.redis.unsentReports != before {
					t.Error("reports go on with no trouble")
				}
			})
		}
	}
}
