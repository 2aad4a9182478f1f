package console_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"

	"redeliver/test/rig"
)

const (
	markup   = `<b id="injected">bold</b><script>document.title = "ran"</script>`
	timedOut = "java.net.SocketTimeoutException: no answer from payments for order "
	shop     = `queues:
  orders: {initial_delay: 5m, multiplier: 1.4, max_delay: 45m, jitter: equal, max_retries: 12, outage: false}
  payments: {delays: [8m, 15m, 30m], jitter: equal, outage: false}
  invoices: {}
  "mail.>": {delays: [14m], jitter: equal, outage: false}
`
)

func TestOperatorFindsADeadLetterAndRequeuesIt(t *testing.T) {
	s := newEnv(t)
	judge := s.Judge
	sidecar := rig.StartSidecar(t, s.managedConfig("console_token: "+token+"\n"+shop))
	b := startBrowser(t)
	b.open(sidecar.URL)
	b.see("sign-in", "Sign in")
	b.fill("#token", token)
	b.click("Sign in")
	b.see("overview-empty", "No retry is waiting")

	// This one dies the real way: a Camel route fails it until its retries run out.
	consumer := judge.Consume(t, rig.ConsumerOptions{Queue: "orders", Kind: rig.CamelDeadLetter, Down: true, Cause: "card declined"})
	order := rig.Text(`{"order": 4711, "customer": "C-208", "total": "129.90", "currency": "EUR"}`).With("orderId", rig.Int(4711))
	judge.Send(t, "orders", order.With("OriginalQueue", rig.String("orders")).With("RetryAttempt", rig.Int(12)))
	s.Broker.AwaitCount(t, "DEAD.orders", 1)
	consumer.SetDown(false)
	var others []rig.Message
	for id := 5000; id < 5012; id++ {
		others = append(others, deadLetter("orders", "exhausted", fmt.Sprint(timedOut, id), fmt.Sprintf(`{"order": %d}`, id)))
	}
	judge.Send(t, "DEAD.orders", append(others, deadLetter("orders", "not-retryable", markup, markup+"\u202e").With("note", rig.String(markup)))...)
	for queue, count := range map[string]int{"orders": 240, "payments": 160, "mail.receipts": 310} {
		s.fail(t, queue, count)
		awaitText(t, sidecar, "/metrics", sample("waiting_messages", queue, count))
		s.Broker.AwaitCount(t, "RETRY."+queue, 0)
	}

	b.open(sidecar.URL + "/queues/payments")
	b.click("Pause retries")
	b.see("pause", "Pause the retries of payments?", "160")
	b.click("Pause")
	b.see("queue", "paused", "Retries due per")
	awaitText(t, sidecar, "/metrics", sample("paused", "payments", 1))
	b.click("Queues")
	b.see("overview", "710", "mail.receipts")
	b.onDarkPhone(func() {
		b.see("overview-phone")
		if b.evaluate("document.documentElement.scrollWidth > innerWidth") != "false" {
			t.Error("the page is wider than a phone")
		}
	})
	b.click("payments")
	b.click("Resume retries")
	b.click("Resume")
	awaitText(t, sidecar, "/metrics", sample("paused", "payments", 0))
	b.click("Dead letters")
	b.see("causes-empty", "No dead letters")

	b.open(sidecar.URL + "/queues/orders/policy")
	b.see("policy", "Wait before each retry", "DEAD.orders")
	b.click("Dead letters")
	b.see("causes", timedOut+"#", "card declined", markup)
	b.click(timedOut)
	b.see("messages", "12 of 14")

	b.click("Dead letters")
	for _, page := range []string{"messages", "message", "plan"} {
		b.click(map[bool]string{false: markup, true: "Requeue this message"}[page == "plan"])
		if page == "message" {
			b.see("message-markup", markup+`\u202e`)
		}
		if b.evaluate(`document.querySelector("#injected") !== null || document.title === "ran"`) != "false" {
			t.Errorf("a message's text became part of the %s page", page)
		}
	}
	b.click("Cancel")

	b.fill("select", "header")
	b.fill("input", "orderId=4711")
	b.click("Find")
	b.click("4711")
	b.see("message", order.Text, "card declined", "after 12 retries")
	b.click("Requeue this message")
	b.see("plan", "1 message", "Nothing has moved yet")
	if count := s.Broker.Count(t, "DEAD.orders"); count != 14 {
		t.Fatalf("planning left %d dead letters", count)
	}
	b.click("Requeue")
	b.see("result", "Requeued", "1 message from DEAD.orders to orders")
	// Classic marks whatever came over AMQP.
	added := []string{"OriginalQueue", "OriginalMessageId", "JMS_AMQP_HEADER", "JMS_AMQP_ORIGINAL_ENCODING", "JMS_AMQP_PROPERTIES"}
	if differences := rig.Diff(order, *consumer.AwaitProcessed(1)[0].Message, added...); len(differences) > 0 {
		t.Errorf("the consumer got another message: %q", differences)
	}
	s.Broker.AwaitCount(t, "DEAD.orders", 13)

	b.click("Sign out")
	b.see("sign-in", "Sign in")
}

func TestPagesSayWhatIsWrong(t *testing.T) {
	s := newEnv(t)
	queue := s.Queue
	link, management := rig.StartLink(t, s.Broker.AMQPURL), rig.StartLink(t, s.Broker.JolokiaURL)
	sidecar := rig.StartSidecar(t, managed(link.URL, management.URL, s.Redis.URL(), "queues:\n  "+queue+": {}"))
	b := startBrowser(t)

	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><a href="%[1]s/queues/%[2]s">Look</a><form method="post" action="%[1]s/queues/%[2]s/pause"><button>Send</button></form>`, sidecar.URL, queue)
	}))
	defer other.Close()
	b.open(other.URL)
	b.click("Send")
	b.see("refused", "Nothing was changed")
	b.open(other.URL)
	b.click("Look")
	b.click("Continue")
	b.see("queue-empty", "nothing waiting", "Pause retries")

	s.Judge.SendNumbered(t, queue, rig.Numbered{Count: 3})
	b.click("Requeue backlog")
	b.see("plan-backlog", "3 messages")
	link.Silence()
	b.click("Requeue")
	b.see("progress", "under way")
	ask(t, "POST", b.evaluate("location.href")+"/stop", "").expect(t, http.StatusSeeOther)
	link.Cut()
	b.see("result-stopped", "not complete", "Nothing is lost")
	s.Broker.AwaitCount(t, queue, 3)

	management.Cut()
	s.Redis.Kill()
	b.click("Dead letters")
	b.see("error", "The dead letters cannot be read")
	b.open(sidecar.URL)
	b.see("overview-away", "This sidecar is not ready", "The schedule cannot be read", "unknown")
	sidecar.Kill()
	b.see("offline", "The sidecar does not answer")
}

// plan asks for a requeue, and returns the path of its page.
func plan(t *testing.T, sidecar *rig.Sidecar, path string) string {
	t.Helper()
	return ask(t, "POST", sidecar.URL+path, "").expect(t, http.StatusSeeOther).header.Get("Location")
}

func TestRequeueOfAGroupTakesNoNeighbourAndRunsOnce(t *testing.T) {
	s := newEnv(t)
	queue := s.Queue
	sidecar := rig.StartSidecar(t, s.Config("queues:\n  "+queue+": {}"))
	for _, cause := range []string{"timeout", "timeout in billing", "", "order 10001 is locked", "order 10002 is locked", "stock is locked"} {
		s.Judge.Send(t, "DEAD."+queue, deadLetter(queue, "exhausted", cause, "<"+cause+">"))
	}
	left := 6
	for _, group := range [][]string{{"", "<>"}, {"timeout", "<timeout>"}, {"order # is locked", "<order 10001 is locked>", "<order 10002 is locked>"}, {"stock is locked", "<stock is locked>"}} {
		request := "/queues/" + queue + "/dead/requeue?" + url.Values{"origin": {queue}, "reason": {"exhausted"}, "cause": {group[0]}}.Encode()
		page := plan(t, sidecar, request)
		for range 2 {
			ask(t, "POST", sidecar.URL+page+"/start", "").expect(t, http.StatusSeeOther)
		}
		awaitText(t, sidecar, page, "Requeued")
		var got []string
		for _, message := range s.Judge.Receive(t, queue, len(group)-1) {
			got = append(got, message.Text)
		}
		if left -= len(got); !slices.Equal(got, group[1:]) || s.Broker.Count(t, "DEAD."+queue) != left || s.Broker.Count(t, queue) != 0 {
			t.Fatalf("group %q moved %q, or more", group[0], got)
		}
		ask(t, "POST", sidecar.URL+request, "").expect(t, http.StatusNotFound, "No longer there")
	}
	if runs := strings.Count(sidecar.Output(), "console: requeue ended"); runs != 4 {
		t.Errorf("%d runs of 4 plans", runs)
	}
}

func TestBacklogRequeueMakesRetriesDue(t *testing.T) {
	s := newEnv(t)
	queue := s.Queue
	sidecar := rig.StartSidecar(t, s.Config("queues:\n  "+queue+": {delays: [30m]}"))
	s.fail(t, queue, 2)
	s.Judge.SendNumbered(t, queue, rig.Numbered{Count: 3})
	awaitText(t, sidecar, "/metrics", sample("waiting_messages", queue, 2))

	page := plan(t, sidecar, "/queues/"+queue+"/requeue")
	awaitText(t, sidecar, page, "3 messages", "2 in Redis")
	ask(t, "POST", sidecar.URL+page+"/start", "")
	awaitText(t, sidecar, page, "Requeued", "2 made due")
	s.Broker.AwaitCount(t, queue, 5)
}
