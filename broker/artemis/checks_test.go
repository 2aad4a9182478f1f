package artemis

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"redeliver/broker"
	"redeliver/broker/check"
	"redeliver/broker/jolokia/jolokiatest"
)

func TestAQueueIsJudgedByItsSettings(t *testing.T) {
	const routed, kept = `{"DLA":"RETRY.q","maxDeliveryAttempts":1}`, `{"maxDeliveryAttempts":-1}`
	for _, c := range []struct {
		work, dead   string
		queue        broker.QueueStats
		failed, text string
	}{
		{work: routed, dead: kept},
		{work: `{"DLA":"DLQ"}`, dead: kept, failed: "dead-lettering", text: "<dead-letter-address>RETRY.q<"},
		{work: routed, dead: `{}`, failed: "delivery limit", text: "leaves DEAD.q after 10 deliveries"},
		{routed, kept, broker.QueueStats{Name: "q", Disabled: true}, "dropped sends", "q is disabled"},
		{routed, kept, broker.QueueStats{Name: "q", Filter: "region LIKE 'e%'"}, "", ""},
		{routed, kept, broker.QueueStats{Name: "q", Filter: "AMQSize = 1"}, "dropped sends", "AMQSize = 1"},
		{routed, kept, broker.QueueStats{Name: "RETRY.q", Filter: "a = 1"}, "dropped sends", `name="RETRY.q"`},
	} {
		mock := jolokiatest.New(t, map[string]string{
			") q": jsonText(c.work), ") DEAD.q": jsonText(c.dead), ") RETRY.q": jsonText(kept), ") HOLD.q": jsonText(kept),
		})
		find := func(context.Context) (broker.Admin, error) { return admin{mock, "a:broker=b"}, nil }
		setUp := broker.SetUp{
			Client: broker.NewClient(broker.Options{FindAdmin: find}),
			Stats:  map[string]broker.QueueStats{"RETRY.q": {}, c.queue.Name: c.queue},
		}
		var checks check.List
		names := broker.QueueNames{Work: "q", Intake: "RETRY.q", DeadLetter: "DEAD.q", Hold: "HOLD.q"}
		Dialect{}.CheckQueue(t.Context(), setUp, names, &checks)
		if len(checks) != 3 {
			t.Fatalf("got %+v", checks)
		}
		for _, got := range checks {
			wanted := got.Status == check.OK
			if got.Name == c.failed {
				wanted = got.Status == check.Failed && strings.Contains(got.Detail+got.Fix, c.text)
			}
			if !wanted {
				t.Errorf("%+v: got %+v", c, got)
			}
		}
	}
}

func TestAdminReadsAndMoves(t *testing.T) {
	admins, err := FindAdmins(t.Context(), jolokiatest.New(t, map[string]string{
		"*:broker=*":                `{"a:broker=b":{"Active":true}}`,
		`queue="q"`:                 `{"bean":{"Name":"q","MessageCount":3,"MessagesKilled":1,"Enabled":true}}`,
		`queue="to"`:                `{"other":{"Name":"to"}}`,
		"bean moveMessage":          "false",
		"java.lang.String) 1234 to": "true",
	}))
	if err != nil || len(admins) != 1 {
		t.Fatal(admins, err)
	}
	stats, err := admins[0].Queue(t.Context(), "address::q")
	if err != nil || stats != (broker.QueueStats{Name: "q", Depth: 3, Dequeued: 1, Killed: 1}) {
		t.Errorf("got %+v, %v", stats, err)
	}
	if _, err := admins[0].Queue(t.Context(), "missing"); !errors.Is(err, broker.ErrNoQueue) {
		t.Errorf("got %v", err)
	}
	moved, err := admins[0].Move(t.Context(), broker.Capabilities{ShowsNumbers: true}, "q", "to", "1", "1234")
	if err != nil || !slices.Equal(moved, []string{"1234"}) {
		t.Errorf("moved %q, %v", moved, err)
	}
}

func TestASelectorKeepsMessagesWithNoID(t *testing.T) {
	got := broker.Selector{ExceptIDs: []string{"o'z"}}.Text(Syntax)
	if got != "(AMQUserID IS NULL OR AMQUserID NOT IN ('o''z'))" {
		t.Error(got)
	}
}
