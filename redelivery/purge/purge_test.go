package purge

import (
	"errors"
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

func moverOn(b *brokertest.Broker) move.Mover {
	return move.Mover{Reader: dlq.Reader{Broker: b.Client().WithoutAdmin()}, Layout: policy.DefaultLayout}
}

func TestLiveQueuesAreRefused(t *testing.T) {
	var policies policy.Set
	policies.Add("payments", new(policy.Default()))
	layout := policy.DefaultLayout
	for _, source := range []string{"orders", "payments", layout.IntakeOf("orders"), layout.HoldOf("orders")} {
		request := Request{Queue: "orders", FromQueue: source, Policies: &policies}
		if _, err := NewPlan(t.Context(), moverOn(brokertest.New()), request); !errors.As(err, new(move.RequestError)) {
			t.Errorf("%s: %v", source, err)
		}
	}
}

func TestQueueThatCannotBeShownIsRefused(t *testing.T) {
	b := brokertest.New()
	b.Capabilities = broker.Capabilities{}
	_, err := NewPlan(t.Context(), moverOn(b), Request{Queue: "orders"})
	if err == nil || !strings.Contains(err.Error(), "cannot show DEAD.orders over memory") {
		t.Error(err)
	}
}

func TestOnlyWhatThePlanPickedIsDeleted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := brokertest.New()
		put := func(text, reason string) {
			info := dlq.DeadLetterInfo{Queue: "orders", Reason: reason, Time: time.Now()}
			b.PutDelivery("DEAD.orders", broker.Delivery{Message: dlq.Letter(brokertest.Text(text), info)})
		}
		put("picked", "stale")
		put("other", "expired")
		request := Request{Queue: "orders", Filter: dlq.Filter{Reasons: []string{"stale"}}}
		plan, err := NewPlan(t.Context(), moverOn(b), request)
		if err != nil {
			t.Fatal(err)
		}
		put("later", "stale")
		if result := plan.Run(t.Context(), nil); result.Deleted != 1 || len(result.Problems) > 0 {
			t.Errorf("%+v", result)
		}
		if left := b.Texts("DEAD.orders"); !slices.Equal(left, []string{"other", "later"}) {
			t.Errorf("left: %q", left)
		}
	})
}
