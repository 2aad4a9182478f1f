package requeue

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"redeliver/broker"
	"redeliver/broker/brokertest"
	"redeliver/dlq"
	"redeliver/redelivery/move"
	"redeliver/redelivery/policy"
)

var hold = policy.DefaultLayout.HoldOf("orders")

type env struct {
	*testing.T
	*brokertest.Broker
	mover move.Mover
}

func inMemory(t *testing.T, test func(env)) {
	synctest.Test(t, func(t *testing.T) {
		b := brokertest.New()
		test(env{t, b, move.Mover{Reader: dlq.Reader{Broker: b.Client()}, Layout: policy.DefaultLayout}})
	})
}

func (e env) plan(request Request) *Plan {
	e.Helper()
	request.Queue = "orders"
	plan, err := NewPlan(e.Context(), e.mover, request)
	if err != nil {
		e.Fatal(err)
	}
	return plan
}

// run expects so many to be moved, and problems that say this, or none.
func (e env) run(request Request, moved int, problem string) Result {
	e.Helper()
	result := e.plan(request).Run(e.Context(), nil)
	problems := strings.Join(result.Problems, "\n")
	if result.Moved != moved || !strings.Contains(problems, problem) || problem == "" && problems != "" {
		e.Errorf("%+v, want %d moved and the problem %q", result, moved, problem)
	}
	return result
}

func (e env) want(queue string, texts ...string) {
	e.Helper()
	if got := e.Texts(queue); !slices.Equal(got, texts) {
		e.Errorf("%s holds %q, want %q", queue, got, texts)
	}
}

func TestBadRequestsAreRefused(t *testing.T) {
	client := brokertest.New().Client().WithoutAdmin()
	mover := move.Mover{Reader: dlq.Reader{Broker: client}, Layout: policy.DefaultLayout}
	for want, request := range map[string]Request{
		"not a work queue":   {Queue: "DEAD.orders"},
		"--to DEAD.x":        {Queue: "orders", To: "DEAD.x"},
		"two sources":        {Queue: "orders", FromDead: true, FromQueue: "DLQ"},
		"neither the queue":  {Queue: "orders", FromQueue: "orders"},
		"no known queue":     {Queue: policy.UnknownQueue, FromDead: true},
		"negative":           {Queue: "orders", Limit: -1},
		"--rate NaN":         {Queue: "orders", PerSecond: math.NaN()},
		"is for the backlog": {Queue: "orders", FromDead: true, ReleaseHeld: true},
		"needs --management": {Queue: "orders", ReleaseHeld: true},
	} {
		_, err := NewPlan(t.Context(), mover, request)
		if !errors.As(err, new(move.RequestError)) || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: %v, want %q", request, err, want)
		}
	}
}

func TestPlanCountsAndMovesNothing(t *testing.T) {
	inMemory(t, func(e env) {
		if _, err := NewPlan(e.Context(), e.mover, Request{Queue: "orders"}); err == nil {
			e.Error("a queue that the broker lacks was planned for")
		}
		e.Put("orders", "a", "b", "c")
		plan := e.plan(Request{Limit: 2})
		if *plan.Messages != 2 || plan.Leaves[move.LeftByLimit] != 1 || plan.Via != hold || plan.Empty() {
			e.Errorf("%+v", plan)
		}
		e.want("orders", "a", "b", "c")
	})
}

func TestBacklogComesBackCleanAndInOrder(t *testing.T) {
	for _, managed := range []bool{true, false} {
		inMemory(t, func(e env) {
			if !managed {
				e.mover.Broker = e.mover.Broker.WithoutAdmin()
			}
			e.PutDelivery("orders", broker.Delivery{Message: brokertest.Text("a"), Redelivered: true})
			e.Put("orders", "b", "c")
			if notes := e.plan(Request{}).Notes; len(notes) > 0 {
				e.Errorf("notes: %q", notes)
			}
			e.run(Request{}, 3, "")
			e.want("orders", "a", "b", "c")
			e.want(hold)
			e.want(e.mover.LockQueue("orders"))
			if e.Messages("orders")[0].Redelivered {
				e.Error("it is still marked redelivered")
			}
		})
	}
}

func TestInterruptedWhileTaking(t *testing.T) {
	inMemory(t, func(e env) {
		e.Put("orders", "b", "c")
		e.Refuse(hold, errors.New("full"))
		e.run(Request{}, 0, "full")
		e.Refuse(hold, nil)
		e.Put(hold, "a")
		e.run(Request{}, 3, "")
		e.want("orders", "a", "b", "c")
	})
}

func TestInterruptedWhileReturning(t *testing.T) {
	inMemory(t, func(e env) {
		e.Put("orders", "b", "c")
		e.Refuse("orders", errors.New("full"))
		e.run(Request{}, 0, "may wait in "+hold)
		e.want(hold, "b", "c")
		e.Refuse("orders", nil)
		_, err := NewPlan(e.Context(), e.mover, Request{Queue: "orders", To: "other"})
		if err == nil || !strings.Contains(err.Error(), "finish that first") {
			e.Errorf("--to with a parked backlog: %v", err)
		}
		e.Put("orders", "a")
		e.run(Request{}, 3, "")
		e.want("orders", "a", "b", "c")
		e.want(hold)
	})
}

func TestDeadLettersByReason(t *testing.T) {
	inMemory(t, func(e env) {
		for _, reason := range []string{"no-policy", "expired", "stale", "not-retryable"} {
			info := dlq.DeadLetterInfo{Queue: "orders", Reason: reason, Cause: "duplicate", Time: time.Now()}
			e.PutDelivery("DEAD.orders", broker.Delivery{Message: dlq.Letter(brokertest.Text(reason), info)})
		}
		e.run(Request{FromDead: true}, 1, "")
		e.run(Request{FromDead: true, Filter: dlq.Filter{Reasons: []string{"stale"}}}, 1, "")
		e.want("orders", "no-policy", "stale")
		e.run(Request{FromDead: true, AllReasons: true, To: "other"}, 2, "")
		e.want("other", "expired", "not-retryable")
	})
}

func TestFromQueueTakesOnlyItsOwn(t *testing.T) {
	inMemory(t, func(e env) {
		for _, origin := range []string{"payments", "orders", ""} {
			failure := broker.Failure{Origin: origin}
			e.PutDelivery("DLQ", broker.Delivery{Message: brokertest.Text(origin), Failure: failure})
		}
		e.run(Request{FromQueue: "DLQ"}, 1, "")
		e.want("orders", "orders")
		e.want("DLQ", "payments", "")
	})
}

func TestHeldMessages(t *testing.T) {
	inMemory(t, func(e env) {
		e.Put("orders", "a", "b")
		consumer, err := e.Client().Consume(context.Background(), broker.Subscription{Queues: []string{"orders"}})
		if err != nil {
			e.Fatal(err)
		}
		defer consumer.Close()
		if _, err := consumer.Next(e.Context(), 1); err != nil {
			e.Fatal(err)
		}
		e.run(Request{}, 1, "1 message is still held")
		if result := e.run(Request{ReleaseHeld: true}, 2, "need a restart"); len(result.Closed) != 1 {
			e.Errorf("closed %v", result.Closed)
		}
		e.want("orders", "a", "b")
	})
}
