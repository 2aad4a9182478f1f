package status

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"redeliver/broker"
	"redeliver/broker/brokertest"
	"redeliver/dlq"
	"redeliver/redelivery/policy"
	"redeliver/redelivery/schedule"
)

func monitorOf(client *broker.Client) *Monitor {
	var policies policy.Set
	policies.Add("orders", new(policy.Default()))
	return &Monitor{Layout: policy.DefaultLayout, Policies: &policies, Reader: dlq.Reader{Broker: client}}
}

func wantProblem(t *testing.T, status Report, kind ProblemKind, phrases ...string) {
	t.Helper()
	if len(status.Problems) != 1 || status.Problems[0].Kind != kind {
		t.Fatalf("problems: %+v, want one of kind %s", status.Problems, kind)
	}
	problem := status.Problems[0]
	for _, phrase := range phrases {
		if !strings.Contains(problem.Text+"\n"+problem.Fix, phrase) {
			t.Errorf("%+v lacks %q", problem, phrase)
		}
	}
}

func describe(stats schedule.QueueStats) (status Report) {
	inRedis := map[string]schedule.QueueStats{stats.Queue: stats}
	monitorOf(brokertest.New().Client()).describe(&status, nil, &reading{inRedis: inRedis})
	return status
}

func TestProblemsInRedis(t *testing.T) {
	wantProblem(t, describe(schedule.QueueStats{Queue: "old one", Waiting: 2}), NotCovered, "drain 'old one'")
	left := schedule.Left{Count: 3, Reason: "a stream"}
	wantProblem(t, describe(schedule.QueueStats{Queue: "orders", Left: left}), LeftOnBroker, "RETRY.orders", "a stream")
	wantProblem(t, describe(schedule.QueueStats{Queue: "orders", Quarantined: 2}), UnreadableData,
		"cannot be read", "cannot be sent", "log")
}

func TestDamagedQueueHasUnknownFigures(t *testing.T) {
	status := describe(schedule.QueueStats{Queue: "old", Err: schedule.ErrDamaged})
	wantProblem(t, status, Unreachable, "the schedule of old")
	if damaged := status.Queues[0]; damaged != (QueueStatus{Queue: "old"}) {
		t.Errorf("%+v", damaged)
	}
	if waiting := status.Queues[1].Waiting; waiting == nil || *waiting != 0 {
		t.Errorf("the sound queue: %+v", status.Queues[1])
	}
}

func TestProblemsOnTheBroker(t *testing.T) {
	layout := policy.DefaultLayout
	for kind, queue := range map[ProblemKind]string{
		NoSidecar: layout.IntakeOf("orders"), ParkedBacklog: layout.HoldOf("orders"),
	} {
		b := brokertest.New()
		b.Put(queue, "a")
		wantProblem(t, monitorOf(b.Client()).Status(t.Context()), kind, queue)
	}
	monitor := monitorOf(brokertest.New().Client())
	wantProblem(t, monitor.Status(t.Context(), "ordres"), NoSuchQueue, "no such queue")
}

func TestWithoutManagementItCountsByBrowsing(t *testing.T) {
	b := brokertest.New()
	b.Put("orders", slices.Repeat([]string{"a"}, countMessages+1)...)
	b.Put("DEAD.orders", "b")
	status := monitorOf(b.Client().WithoutAdmin()).Status(t.Context())
	q := status.Queues[0]
	if len(status.Problems) > 0 || *q.Dead != 1 || q.DeadAtLeast || *q.Depth != countMessages || !q.DepthAtLeast {
		t.Errorf("%+v", status)
	}
	if q.InFlight != nil || q.Stalled != nil || q.Waiting != nil {
		t.Errorf("figures that cannot be known: %+v", q)
	}
}

func TestBrokerThatIsDownHasUnknownFigures(t *testing.T) {
	b := brokertest.New()
	b.SetDown(true)
	status := monitorOf(b.Client()).Glance(t.Context(), time.Minute, 1)
	wantProblem(t, status, Unreachable, "management")
	if q := status.Queues[0]; q != (QueueStatus{Queue: "orders", Policy: "orders"}) {
		t.Errorf("%+v", q)
	}
}

func holdOne(t *testing.T, b *brokertest.Broker, queue string) (broker.Consumer, []*broker.Delivery) {
	b.Put(queue, "a")
	consumer, err := b.Client().Consume(t.Context(), broker.Subscription{Queues: []string{queue}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(consumer.Close)
	held, err := consumer.Next(t.Context(), 1)
	if err != nil {
		t.Fatal(err)
	}
	return consumer, held
}

func TestStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := brokertest.New()
		monitor := monitorOf(b.Client())
		consumer, held := holdOne(t, b, "orders")
		holdOne(t, b, "orders")
		if stalled := monitor.Glance(t.Context(), time.Second, 0).Queues[0].Stalled; stalled != nil {
			t.Errorf("stalled is %v at first sight", *stalled)
		}
		wantProblem(t, monitor.Status(t.Context()), StalledQueue, "2 messages are in flight", "--release-held orders")
		if err := consumer.Ack(t.Context(), held); err != nil {
			t.Fatal(err)
		}
		if status := monitor.Status(t.Context()); *status.Queues[0].Stalled || len(status.Problems) > 0 {
			t.Errorf("after one was completed: %+v", status.Problems)
		}
	})
}

func TestMessageThatLiesStillInAnIntake(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := brokertest.New()
		holdOne(t, b, "RETRY.orders")
		status := Report{Queues: []QueueStatus{{Queue: "orders", Policy: "orders", Left: new(0)}}}
		server, _ := b.Client().Server(t.Context())
		monitorOf(b.Client()).findUnshown(t.Context(), server, &status)
		wantProblem(t, status, Unseen, "1 message has lain in RETRY.orders")
	})
}
