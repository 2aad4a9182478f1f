package admin

import (
	"net/http"
	"strings"
	"testing"

	"go.uber.org/zap"

	"redeliver/broker/brokertest"
	"redeliver/dlq"
	"redeliver/redelivery"
	"redeliver/redelivery/policy"
	"redeliver/redelivery/status"
)

func TestOverviewAndMetricsShowWhatNeedsALook(t *testing.T) {
	b := brokertest.New()
	var policies policy.Set
	policies.Add("orders", new(policy.Default()))
	reader := dlq.Reader{Broker: b.Client()}
	monitor := &status.Monitor{Layout: policy.DefaultLayout, Policies: &policies, Reader: reader}
	pages := (&Console{Loopback: true, Log: zap.NewNop()}).For(monitor, func() error { return nil }).Handler()
	metrics := Metrics(redelivery.NewMetrics(), monitor)
	want := func(h http.Handler, texts ...string) {
		t.Helper()
		for _, text := range texts {
			if body := ask(h, "GET", "http://localhost/", "").Body.String(); !strings.Contains(body, text) {
				t.Errorf("no %q in:\n%s", text, body)
			}
		}
	}
	want(pages, "0</span> <small>of 1<", ">nothing waiting<")
	want(metrics, `redeliver_problems{kind="unreachable",queue=""} 0`)

	b.Put("DEAD.orders", "a")
	b.Put("RETRY.mail", "b")
	want(pages, "<b>2 <small>of 2<", ">dead letters<", "mail is not listed")
	want(metrics, `redeliver_problems{kind="unlisted",queue="mail"} 1`)

	b.SetDown(true)
	want(pages, `need a look</span><b><span class="unknown">`, `"badge">unknown<`)
}
