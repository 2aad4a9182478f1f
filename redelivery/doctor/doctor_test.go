package doctor

import (
	"strings"
	"testing"
	"time"

	"redeliver/broker"
	"redeliver/broker/brokertest"
	"redeliver/broker/check"
	"redeliver/redelivery"
	"redeliver/redelivery/policy"
)

// wantChecks runs the checks of the broker and of one queue, and looks for a status and a text under each name.
func wantChecks(t *testing.T, b *brokertest.Broker, queue string, wanted map[string]string) {
	t.Helper()
	rules := redelivery.Rules{Layout: policy.DefaultLayout, Queues: &policy.Set{}}
	rules.Queues.Add(queue, &policy.Policy{})
	e := Doctor{Rules: rules, Broker: b.Client()}.examine()
	defer e.Broker.Close()
	var checks check.List
	connected := e.checkBroker(t.Context(), &checks)
	got := map[string]check.Check{}
	for _, c := range append(checks, e.checkQueue(t.Context(), e.namesOf(queue), connected)...) {
		got[c.Name] = c
	}
	for name, want := range wanted {
		status, text, _ := strings.Cut(want, ": ")
		if c := got[name]; string(c.Status) != status || !strings.Contains(c.Detail+c.Fix, text) {
			t.Errorf("%s: got %+v, want %s", name, c, want)
		}
	}
}

func TestASoundBrokerPassesAndKeepsNoProbe(t *testing.T) {
	b := brokertest.New()
	b.Put("orders", "waiting")
	wantChecks(t, b, "orders", map[string]string{
		"connection": "ok", "management": "ok", "protocol": "ok: keeps message and property types", "intake": "ok",
		"round trip": "ok", "consumers": "not checked", "strays": "ok", "rights": "ok: may send to DEAD.orders",
	})
	if len(b.Texts(Scratch)) != 0 || len(b.Texts("orders")) != 1 {
		t.Errorf("left %q and %q", b.Texts(Scratch), b.Texts("orders"))
	}
}

func TestNothingPassesWithoutAConnection(t *testing.T) {
	b := brokertest.New()
	b.SetDown(true)
	wantChecks(t, b, "orders", map[string]string{"connection": "failed", "all": "not checked", "rights": ""})
}

func TestOnlyARightThatTheSidecarNeedsIsAFailure(t *testing.T) {
	b := brokertest.New()
	for _, queue := range []string{Scratch, "DEAD.orders"} {
		b.Refuse(queue, &broker.RefusedError{Queue: queue, Reason: "no"})
	}
	wantChecks(t, b, "orders", map[string]string{
		"round trip": "not checked: grant", "rights": "failed: may not send to DEAD.orders",
	})
}

func TestStraysFailWhileTheIntakeIsEmpty(t *testing.T) {
	b := brokertest.New()
	for _, origin := range []string{"mail.in", "other"} {
		b.PutDelivery("DLQ", broker.Delivery{Message: brokertest.Text(""), Failure: broker.Failure{Origin: origin}})
	}
	wantChecks(t, b, "mail.in", map[string]string{"strays": "failed: route mail.in to RETRY.mail.in"})
	wantChecks(t, b, "mail.>", map[string]string{"strays": "failed: 1 of its failures"})
	b.Put("RETRY.mail.in", "failure")
	wantChecks(t, b, "mail.in", map[string]string{"strays": "ok: --from-queue DLQ mail.in"})
}

func TestAWildcardIsJudgedByCapabilities(t *testing.T) {
	b := brokertest.New()
	b.Capabilities.Wildcards, b.Capabilities.ShowsOrigin = false, false
	b.Put("DLQ", "stray")
	wantChecks(t, b, "mail.>", map[string]string{
		"intake": "failed: shared_intake: DLQ", "rights": "not checked: intake check", "strays": "not checked: wildcard",
	})
}

func TestUnderAHandlerEachEscapeIsReported(t *testing.T) {
	now := time.Now()
	for _, c := range []struct {
		failure broker.Failure
		sent    time.Time
		status  check.Status
		text    string
	}{
		{broker.Failure{Origin: "orders"}, now, check.Failed, "requeue --from-queue DLQ orders"},
		{broker.Failure{Origin: "orders"}, now.Add(-2 * recent), check.OK, "requeue --from-queue DLQ orders"},
		{broker.Failure{Origin: "orders", Expired: true}, now, check.OK, "none of its failures"},
		{broker.Failure{Origin: "other"}, now, check.OK, "none of its failures"},
		{broker.Failure{Origin: "RETRY.orders"}, now, check.Failed, "from RETRY.orders to DLQ"},
	} {
		b, stray := brokertest.New(), brokertest.Text("")
		stray.Timestamp = c.sent
		b.PutDelivery("DLQ", broker.Delivery{Message: stray, Failure: c.failure})
		b.Put("RETRY.orders", "a busy intake excuses nothing")
		rules := redelivery.Rules{Layout: policy.DefaultLayout, Queues: &policy.Set{}}
		e := Doctor{Rules: rules, Broker: b.Client(), ByHandler: true}.examine()
		e.checkConnection(t.Context())
		got := e.checkStrays(t.Context(), e.namesOf("orders"))
		e.Broker.Close()
		if got.Status != c.status || !strings.Contains(got.Detail+got.Fix, c.text) {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}
