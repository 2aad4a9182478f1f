package drain

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"redeliver/broker"
	"redeliver/broker/brokertest"
	"redeliver/dlq"
	"redeliver/redelivery"
	"redeliver/redelivery/move"
	"redeliver/redelivery/policy"
	"redeliver/redelivery/schedule"
)

func planFor(pattern string, client *broker.Client) *Plan {
	var policies policy.Set
	policies.Add(pattern, new(policy.Default()))
	return &Plan{
		mover: move.Mover{Reader: dlq.Reader{Broker: client}},
		rules: redelivery.Rules{Layout: policy.DefaultLayout, Queues: &policies},
	}
}

func TestRoute(t *testing.T) {
	now := time.Now()
	for name, c := range map[string]struct {
		queue      string
		giveUp     policy.Reason
		expires    time.Time
		deadLetter bool
		target     string
		reason     policy.Reason
	}{
		"goes back":     {queue: "orders", target: "orders"},
		"no policy":     {queue: "other", target: "DEAD.other", reason: policy.NoPolicy},
		"expired":       {queue: "orders", expires: now, target: "DEAD.orders", reason: policy.Expired},
		"--dead-letter": {queue: "orders", deadLetter: true, target: "DEAD.orders", reason: policy.NotRetryable},
		"given up on":   {queue: "orders", giveUp: policy.Stale, target: "DEAD.orders", reason: policy.Stale},
	} {
		plan := planFor("orders", nil)
		plan.request.DeadLetter = c.deadLetter
		decision := redelivery.Decision{Queue: c.queue, Message: &broker.Message{Expires: c.expires}, FirstFailure: now}
		decision.GiveUp = c.giveUp
		target, message := plan.route(decision, now)
		reason := message.Properties.Get(broker.DeadLetterReason).Text
		if target != c.target || reason != string(c.reason) {
			t.Errorf("%s: to %s as %q", name, target, reason)
		}
	}
}

func TestManagementNamesTheIntakesOfAPattern(t *testing.T) {
	b := brokertest.New()
	b.Put("RETRY.orders.eu", "a")
	b.Put("RETRY.theirs", "b")
	for want, client := range map[string]*broker.Client{
		"RETRY.orders.eu": b.Client(), "RETRY.orders.*": b.Client().WithoutAdmin(),
	} {
		intakes, err := planFor("orders.*", client).intakes(t.Context(), []schedule.QueueStats{{Queue: "old"}})
		if err != nil || !slices.Equal(intakes, []string{"RETRY.old", want}) {
			t.Errorf("%q, %v, want %s", intakes, err, want)
		}
	}
}

// records has one record for each of its queues, and cannot read the one named damaged.
type records []string

func (r records) FindQueues(context.Context) ([]string, error) { return r, nil }

func (records) Stats(_ context.Context, queues ...string) ([]schedule.QueueStats, error) {
	if queues[0] == "damaged" {
		return nil, schedule.ErrDamaged
	}
	return []schedule.QueueStats{{Queue: queues[0], Waiting: 1}}, nil
}

func TestQueuesThatTheListHasLostAreFound(t *testing.T) {
	listed := []schedule.QueueStats{{Queue: "listed", Waiting: 1}}
	stats, err := withUnlisted(t.Context(), records{"damaged", "listed", "lost"}, listed)
	if len(stats) != 2 || stats[1].Queue != "lost" || !errors.Is(err, schedule.ErrDamaged) {
		t.Errorf("%+v, %v", stats, err)
	}
}
