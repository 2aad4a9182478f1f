package status

import (
	"context"
	"net"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"redeliver/broker"
	"redeliver/broker/brokertest"
	"redeliver/redelivery/schedule"
)

type figures = map[string]broker.QueueStats

func TestProblemsThatShowOverTime(t *testing.T) {
	type state struct {
		onBroker figures
		orders   schedule.QueueStats
	}
	now := time.Now()
	late := schedule.QueueStats{Now: now, Waiting: 3, ClaimableAt: now.Add(-36 * time.Second)}
	releasing, refused := late, late
	releasing.Released, refused.Unsent = 1, schedule.Unsent{Target: "orders", Reason: "full"}
	left := schedule.QueueStats{Left: schedule.Left{Count: 200}}
	intake := func(depth, taken int) figures {
		return figures{"RETRY.orders": {Depth: depth, Consumers: 1, Dequeued: taken}}
	}
	busy := figures{"orders": {Depth: 1, InFlight: 1, Consumers: 1}}
	unread := figures{"orders": {Depth: 3000}}
	requeue := figures{"orders": {Depth: 5}, "HOLD.orders": {Depth: 9}, "HOLD.redeliver-lock.orders": {Consumers: 1}}
	unlisted, others := figures{"RETRY.mail": {Depth: 1}}, figures{"RETRY.mail": {Depth: 1, Consumers: 1}}

	for name, test := range map[string]struct {
		first, second state
		want          []ProblemKind
	}{
		"nothing releases":      {state{nil, late}, state{nil, late}, []ProblemKind{Overdue}},
		"a backlog is released": {state{nil, late}, state{nil, releasing}, nil},
		"sends are refused":     {state{nil, refused}, state{nil, refused}, []ProblemKind{Unsent}},
		"an intake grows behind left messages": {
			state{intake(201, 0), left}, state{intake(230, 0), left}, []ProblemKind{LeftOnBroker, StalledIntake}},
		"an intake flows past left messages": {
			state{intake(201, 0), left}, state{intake(230, 9), left}, []ProblemKind{LeftOnBroker}},
		"nothing is taken":       {state{onBroker: intake(1, 0)}, state{onBroker: intake(9, 0)}, []ProblemKind{Unseen}},
		"idle, then one message": {state{onBroker: figures{"orders": {}}}, state{onBroker: busy}, nil},
		"one message, held":      {state{onBroker: busy}, state{onBroker: busy}, []ProblemKind{StalledQueue}},
		"no consumer":            {state{onBroker: unread}, state{onBroker: unread}, []ProblemKind{NoConsumer}},
		"a running requeue":      {state{onBroker: requeue}, state{onBroker: requeue}, nil},
		"an unlisted queue":      {state{}, state{onBroker: unlisted}, []ProblemKind{Unlisted}},
		"another's intake":       {state{onBroker: others}, state{onBroker: others}, nil},
	} {
		monitor := monitorOf(brokertest.New().Client())
		var status Report
		for i, s := range []state{test.first, test.second} {
			at := now.Add(time.Duration(i) * DefaultStallAfter)
			r := &reading{began: at, ended: at, inRedis: map[string]schedule.QueueStats{"orders": s.orders}}
			r.onBroker, status = s.onBroker, Report{}
			monitor.describe(&status, nil, r)
		}
		var got []ProblemKind
		for _, problem := range status.Problems {
			got = append(got, problem.Kind)
		}
		if !slices.Equal(got, test.want) {
			t.Errorf("%s: got %+v, want %v", name, status.Problems, test.want)
		}
	}
}

func TestOnlyOwnFailuresInTheBrokersDLQAreAProblem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := brokertest.New()
		put := func(failure broker.Failure) {
			b.PutDelivery("DLQ", broker.Delivery{Message: brokertest.Text("a"), Failure: failure})
		}
		put(broker.Failure{Origin: "mail"})
		put(broker.Failure{Origin: "orders", Expired: true})
		monitor := monitorOf(b.Client())
		status := monitor.Status(t.Context())
		if len(status.Problems) > 0 || !strings.Contains(strings.Join(status.Notes, ""), "DLQ holds 2 messages") {
			t.Errorf("%+v", status)
		}
		put(broker.Failure{Origin: "orders"})
		time.Sleep(searchEvery)
		wantProblem(t, monitor.Glance(t.Context(), time.Second, 0), BrokerDLQ, "1 failure", "--from-queue DLQ orders")
	})
}

func TestFrozenBrokerIsUnknownWithinSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := broker.NewClient(broker.Options{
			Endpoints: []broker.Endpoint{{Address: "memory:0"}},
			FindAdmin: func(ctx context.Context) (broker.Admin, error) { <-ctx.Done(); return nil, ctx.Err() },
			Dial:      func(ctx context.Context, _ string) (net.Conn, error) { <-ctx.Done(); return nil, ctx.Err() },
		})
		began := time.Now()
		status := monitorOf(client).Status(t.Context())
		if took := time.Since(began); took > answerWithin || status.Complete() || status.Queues[0].Depth != nil {
			t.Errorf("after %s: %+v", took, status)
		}
	})
}
