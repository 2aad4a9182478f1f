package console_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/Azure/go-amqp"

	"redeliver/test/rig"
)

func TestQueuesInTroubleAreCalledOut(t *testing.T) {
	s := newEnv(t)
	judge := s.Judge
	// The broker's browse limit is raised only for DEAD.>.
	sidecar := rig.StartSidecar(t, s.managedConfig(`dead_letter: GONE.{queue}
queues:
  billing: {outage: true, delays: [1s], max_retries: 1000}
  shipping: {}
  refunds: {max_retries: 0}
`))
	judge.Consume(t, rig.ConsumerOptions{Queue: "billing", Threads: 4, Down: true, Lean: true})
	judge.SendNumbered(t, "billing", rig.Numbered{Count: 120})
	judge.Consume(t, rig.ConsumerOptions{Queue: "shipping", Down: true, ClientBackoff: time.Hour})
	judge.Send(t, "shipping", rig.Text("held"))
	letters := make([]rig.Message, 410)
	for i := range letters {
		letters[i] = deadLetter("refunds", "exhausted", fmt.Sprint(timedOut, 7000+i), fmt.Sprintf(`{"refund": %d}`, 7000+i))
	}
	judge.Send(t, "GONE.refunds", letters...)
	awaitText(t, sidecar, "/metrics", sample("outage", "billing", 1), sample("stalled", "shipping", 1))

	b := startBrowser(t)
	b.open(sidecar.URL)
	b.see("overview-trouble", "Outage in billing", "shipping needs a look", "redeliver requeue --release-held shipping")
	b.onDarkPhone(func() { b.see("overview-trouble-phone") })
	b.click("billing")
	b.see("queue-outage", "only probes go out")
	b.open(sidecar.URL + "/queues/shipping")
	b.see("queue-stalled", "in flight, and none was completed")
	b.click("Requeue backlog")
	b.see("plan-stalled", "1 consumer holds 1 message", "--release-held shipping")
	b.open(sidecar.URL + "/queues/refunds/dead")
	b.see("causes-cut-short", "only 400 of the 410", "maxBrowsePageSize", "400+ in GONE.refunds")
	b.click(timedOut)
	b.see("messages-cut-short", "only 400 of the 410", "These are the first 100")
	b.click("Requeue these")
	b.see("plan-cut-short", "Nothing has moved yet")

	b.open(sidecar.URL + "/queues/refunds/dead/messages?by=cause&search=declined")
	b.see("messages-none", "No dead letter matches")
	b.open(sidecar.URL + "/queues/refunds/policy")
	b.see("policy-none", "The first failure is dead-lettered")
	b.open(sidecar.URL + "/queues/refnuds")
	b.see("no-such-queue", "No such queue")
}

// An AMQP producer need not set an id, and Artemis adds none.
func TestDeadLetterWithNoIDLinksNowhere(t *testing.T) {
	rig.RequireServers(t)
	t.Parallel()
	artemis, queue := rig.SharedBroker(t, rig.Artemis), rig.NewQueue()
	conn, err := amqp.Dial(t.Context(), artemis.AMQPURL, &amqp.ConnOptions{SASLType: amqp.SASLTypeAnonymous()})
	must(t, err)
	defer conn.Close()
	session, err := conn.NewSession(t.Context(), nil)
	must(t, err)
	sender, err := session.NewSender(t.Context(), "DEAD."+queue, &amqp.SenderOptions{TargetCapabilities: []string{"queue"}})
	must(t, err)
	must(t, sender.Send(t.Context(), &amqp.Message{Value: "nameless"}, nil))

	sidecar := rig.StartSidecar(t, rig.Config(artemis.AMQPURL, rig.StartRedis(t).URL(), "queues:\n  "+queue+": {}"))
	if page := awaitText(t, sidecar, "/queues/"+queue+"/dead/messages", "nameless"); strings.Contains(page, "/dead/message?") {
		t.Errorf("a link leads to no message:\n%s", page)
	}
}
