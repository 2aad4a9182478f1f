package redelivery

import (
	"errors"
	"strings"
	"testing"
	"time"

	"redeliver/broker"
	"redeliver/broker/brokertest"
	"redeliver/redelivery/binding"
	"redeliver/redelivery/schedule"
)

var never time.Time

func TestAFailureIsAcknowledgedOnlyOnceStored(t *testing.T) {
	inEnv(t, func(e env) {
		e.redis.storeErr = errors.New("away")
		e.broker.Put("RETRY.orders", "a")
		e.start()
		advance(time.Minute)
		e.wantQueue("RETRY.orders", "a")
		if e.sidecar.Ready() == nil {
			e.Error("ready while nothing can be stored")
		}
		_ = e.redis.with(func() { e.redis.storeErr = nil })
		advance(time.Minute)
		e.wantQueue("RETRY.orders")
		e.wantQueue("orders", "a")
		if err := e.sidecar.Ready(); err != nil {
			e.Error(err)
		}
	})
}

func TestARecordIsDeletedOnlyOnceSent(t *testing.T) {
	inEnv(t, func(e env) {
		e.broker.Block("orders", true)
		e.due("orders", "a", never)
		e.due("eu.orders", "b", never)
		e.start()
		advance(time.Minute)
		e.wantRecords(0, 1)
		e.wantQueue("eu.orders", "b")
		e.broker.Block("orders", false)
		advance(time.Second)
		e.wantRecords(0, 0)
		e.wantQueue("orders", "a")
	})
}

func TestARefusedRetryWaitsInRedis(t *testing.T) {
	inEnv(t, func(e env) {
		releaser := newReleaser(e.sidecar.shared, e.redis)
		e.broker.Refuse("orders", &broker.RefusedError{})
		for _, text := range []string{"a", "b", "c", "d"} {
			e.due("orders", text, never)
		}
		releaser.pass(e.Context(), e.Context(), "orders")
		e.broker.Refuse("orders", nil)
		releaser.pass(e.Context(), e.Context(), "orders")
		e.wantRecords(4, 0)
		advance(refusedPause)
		releaser.pass(e.Context(), e.Context(), "orders")
		// The batch that follows a failure is half as large.
		e.wantQueue("orders", "a", "b")
		e.wantRecords(2, 0)
	})
}

func TestAFullDeadLetterQueueHoldsUpNoRetry(t *testing.T) {
	inEnv(t, func(e env) {
		e.broker.Block("DEAD.orders", true)
		e.due("orders", "overdue", time.Now().Add(-time.Second))
		e.failExpired("expired")
		e.broker.Put("RETRY.orders", "retried")
		e.start()
		advance(time.Minute)
		e.wantQueue("orders", "retried")
		e.wantQueue("RETRY.orders", "expired")
		e.wantRecords(0, 1)
		e.broker.Block("DEAD.orders", false)
		advance(time.Minute)
		e.wantQueue("RETRY.orders")
		e.wantRecords(0, 0)
		if dead := e.broker.Texts("DEAD.orders"); len(dead) != 2 || dead[0] == dead[1] {
			e.Errorf("the dead letters are %q", dead)
		}
	})
}

func TestShutdownGivesBackWhatIsNotSent(t *testing.T) {
	inEnv(t, func(e env) {
		e.broker.Block("orders", true)
		e.broker.Block("DEAD.orders", true)
		e.due("orders", "a", never)
		e.failExpired("b")
		stop := e.start()
		advance(time.Second)
		e.wantRecords(0, 1)
		began := time.Now()
		if err := stop(); err != nil || time.Since(began) != shutdownGrace {
			e.Errorf("stopped after %v with %v", time.Since(began), err)
		}
		e.wantRecords(1, 0)
		e.wantQueue("RETRY.orders", "b")
	})
}

func TestAnUnsupportedMessageIsMovedByTheBroker(t *testing.T) {
	inEnv(t, func(e env) {
		e.broker.PutDelivery("RETRY.orders", broker.Delivery{Message: brokertest.Text("a"), Problem: errors.New("odd")})
		e.start()
		advance(time.Minute)
		e.wantQueue("RETRY.orders")
		e.wantQueue("DEAD.orders", "a")
	})
}

func TestCheckRulesLeavesNothingRunning(t *testing.T) {
	inEnv(t, func(e env) {
		if err := e.sidecar.CheckRules(e.Context(), testRules("")); err != nil {
			e.Fatal(err)
		}
		_ = e.redis.with(func() { e.redis.bindingReads = 0 })
		advance(time.Minute)
		if e.redis.bindingReads > 0 {
			e.Errorf("the binding was read %d times after the check", e.redis.bindingReads)
		}
	})
}

func TestASidecarStopsOnceItsScheduleIsAnotherBrokers(t *testing.T) {
	inEnv(t, func(e env) {
		stop := e.start()
		advance(time.Minute)
		_ = e.redis.Bind(e.Context(), "", "other-token", "elsewhere")
		advance(time.Minute)
		if !e.logged("stopped") {
			e.Error("it is still running")
		}
		err := stop()
		if !errors.As(err, new(*binding.ConflictError)) || !strings.Contains(err.Error(), "redeliver bind") {
			e.Errorf("it ended with %v", err)
		}
	})
}

func TestNothingIsStoredOrReleasedUnderAnotherToken(t *testing.T) {
	inEnv(t, func(e env) {
		e.start()
		advance(time.Minute)
		_ = e.redis.Bind(e.Context(), "", "other-token", "elsewhere")
		advance(time.Second)
		e.broker.Put("RETRY.orders", "ours")
		e.due("orders", "theirs", never)
		newReleaser(e.sidecar.shared, e.redis).pass(e.Context(), e.Context(), "orders")
		advance(time.Minute)
		e.wantQueue("RETRY.orders", "ours")
		e.wantQueue("orders")
		e.wantRecords(1, 0)
	})
}

func TestWorkGoesOnOnceTheScheduleIsBoundAgain(t *testing.T) {
	inEnv(t, func(e env) {
		e.redis.unanswered = true
		e.start()
		advance(time.Minute)
		_ = e.redis.Bind(e.Context(), "", "other-token", "elsewhere")
		advance(2 * time.Second)
		e.broker.Put("RETRY.orders", "a")
		advance(time.Minute)
		e.wantQueue("orders", "a")
	})
}

func TestJoiningAScheduleWhoseMarkerIsMissing(t *testing.T) {
	const list = "memory:0 or standby:0"
	for name, c := range map[string]struct {
		address          string
		running, refused bool
		damage           error
	}{
		"a failover list":                 {address: list, damage: schedule.ErrDamaged},
		"the same list, in use elsewhere": {address: list, running: true, refused: true},
		"another broker's, empty":         {address: "elsewhere:0"},
		"another broker's, damaged":       {address: "elsewhere:0", damage: schedule.ErrDamaged, refused: true},
	} {
		t.Run(name, func(t *testing.T) {
			inEnv(t, func(e env) {
				e.redis.binding = schedule.Binding{Token: "old", Address: c.address}
				e.redis.unanswered, e.redis.statsErr = !c.running, c.damage
				err := e.sidecar.newKeeper().Join(e.Context())
				// Under the old token, two brokers would each have a marker.
				kept := e.redis.binding.Token == "old"
				if errors.As(err, new(*binding.ConflictError)) != c.refused || kept != c.refused {
					e.Errorf("got %v, and the token %s", err, e.redis.binding.Token)
				}
			})
		})
	}
}

func TestARetryThatWaitsForRoomHoldsUpNoneThatFits(t *testing.T) {
	inEnv(t, func(e env) {
		large := strings.Repeat("x", 20e6)
		for _, queue := range []string{"a.orders", "b.orders"} {
			e.broker.Block(queue, true)
			e.due(queue, large, never)
		}
		e.start()
		advance(time.Second)
		e.due("c.orders", large, never)
		advance(time.Minute)
		e.due("orders", large[:1e6], never)
		advance(time.Minute)
		e.wantRecords(1, 2)
		if e.sidecar.Ready() == nil {
			e.Error("ready while a retry finds no room")
		}
		e.broker.Block("a.orders", false)
		advance(time.Second)
		e.wantRecords(0, 1)
		if err := e.sidecar.Ready(); err != nil {
			e.Error(err)
		}
	})
}

func TestADamagedKeyAtSettlingIsNoOutage(t *testing.T) {
	inEnv(t, func(e env) {
		e.redis.finishErr = schedule.ErrDamaged
		e.due("orders", "a", never)
		go newReleaser(e.sidecar.shared, e.redis).pass(e.Context(), e.Context(), "orders")
		advance(time.Minute)
		if health := e.sidecar.health; health.redis.err() != nil || health.queueRelease.err() == nil {
			e.Errorf("the trouble is: %v", health.err())
		}
		_ = e.redis.with(func() { e.redis.finishErr = nil })
		advance(time.Minute)
		e.wantRecords(0, 0)
		e.wantQueue("orders", "a")
		if err := e.sidecar.health.err(); err != nil {
			e.Error(err)
		}
	})
}

func TestALostLeaseEndsTheSettling(t *testing.T) {
	inEnv(t, func(e env) {
		e.redis.finishErr = schedule.ErrLeaseLost
		e.due("orders", "a", never)
		newReleaser(e.sidecar.shared, e.redis).pass(e.Context(), e.Context(), "orders")
		if err := e.sidecar.health.err(); err != nil || !e.logged("may arrive twice") {
			e.Errorf("the trouble is %v, and the log has %v", err, e.logs.All())
		}
	})
}

func TestAnIDWithNoRecordIsNotSaidToBeKept(t *testing.T) {
	inEnv(t, func(e env) {
		e.redis.records = []*fakeRecord{{queue: "orders", Claim: schedule.Claim{ID: "1", Err: schedule.ErrCorrupt}}}
		newReleaser(e.sidecar.shared, e.redis).pass(e.Context(), e.Context(), "orders")
		if len(e.redis.quarantined) != 1 || e.logged("kept in Redis") || !e.logged("drops its id") {
			e.Errorf("%q went to quarantine, and the log has %v", e.redis.quarantined, e.logs.All())
		}
	})
}

func TestLeavingBoundsIsNoWholeUpkeep(t *testing.T) {
	inEnv(t, func(e env) {
		e.due("eu.orders", "a", never)
		upkeep{e.sidecar.shared, e.redis}.leaveBounds(e.Context())
		if bounds := e.redis.bounds; bounds["orders"] == 0 || bounds["eu.orders"] == 0 || e.redis.continuityChecks > 0 {
			e.Errorf("the bounds are %v, after %d checks of continuity", bounds, e.redis.continuityChecks)
		}
	})
}

func TestTheWatchdogTakesOnlyWhatIsStuckAndNotPaused(t *testing.T) {
	inEnv(t, func(e env) {
		queuePolicy, _, _ := e.sidecar.rules.Queues.Match("orders")
		queuePolicy.StuckAfter = time.Minute
		dog := watchdog{e.sidecar.shared, e.redis, map[string]bool{}}
		e.broker.Put("orders", "old")
		advance(2 * time.Minute)
		e.broker.Put("orders", "new")
		e.redis.paused = true
		dog.pass(e.Context())
		e.wantQueue("orders", "old", "new")
		e.redis.paused = false
		dog.pass(e.Context())
		e.wantQueue("orders", "new")
		e.wantQueue("DEAD.orders", "old")
	})
}
