package console_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"redeliver/dlq"
	"redeliver/redelivery/move"
	"redeliver/redelivery/policy"
	"redeliver/redelivery/status"
	"redeliver/test/rig"
)

// troubledBroker leaves sends to "blocking" unanswered once it is full. Artemis would drop what "refusing" has no
// room for, so every send to it is refused. The failures of "strayed" go to the broker's own dead-letter queue.
func troubledBroker(t *testing.T, kind rig.Kind) *rig.Broker {
	const limit = 100_000
	refuse := rig.EditXML(func(xml string) string {
		xml = regexp.MustCompile(`(?s)(match="blocking">.*?)BLOCK`).ReplaceAllString(xml, "${1}FAIL")
		return regexp.MustCompile(`(?s)(match="refusing">.*?)BLOCK`).ReplaceAllString(xml, "${1}DROP")
	})
	options := []rig.BrokerOption{rig.WithJolokia(), rig.WithQueueLimit("blocking", limit), rig.WithQueueLimit("strayed", limit)}
	if kind == rig.Artemis {
		options = append(options, rig.WithQueueLimit("refusing", limit), refuse)
	}
	return rig.StartBroker(t, kind, options...)
}

// awaitProblems waits until status finds exactly these, each spelled "queue kind".
func (s env) awaitProblems(config string, want ...string) {
	s.Helper()
	slices.Sort(want)
	var last []string
	rig.Eventually(s, fmt.Sprint("the problems ", want), func() bool {
		result := rig.RunCLI(s, "status", "--json", "--stall-after", "1s", "-c", config)
		var report status.Report
		s.Must(json.Unmarshal([]byte(result.Stdout), &report))
		var got []string
		for _, problem := range report.Problems {
			got = append(got, problem.Queue+" "+string(problem.Kind))
		}
		slices.Sort(got)
		if !slices.Equal(got, last) {
			last = got
			s.Log(report.Problems)
		}
		if slices.Equal(got, want) {
			return result.Exit == min(len(want), 1)
		}
		time.Sleep(time.Second)
		return false
	})
}

func TestEachProblemIsSeenAndClears(t *testing.T) {
	rig.RequireServers(t)
	t.Parallel()
	for _, kind := range []rig.Kind{rig.Classic6, rig.Artemis} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			s := env{rig.NewEnv(t, troubledBroker(t, kind), "amqp")}
			s.Redis = rig.StartRedis(t)
			s.seeProblems()
		})
	}
}

type problem struct {
	queue       string
	kinds       []string
	text        string
	cause, cure func()
}

func (s env) seeProblems() {
	const settings = `defaults: {delays: [10ms], outage: false}
queues: {blocking: {}, refusing: {}, strayed: {}, unread: {}, parked: {}, late: {}, clogged: {}}`
	t := s.T
	consume := func(queue string) { s.Judge.Consume(t, rig.ConsumerOptions{Queue: queue, Lean: true}) }
	overfill := func(queue string) { s.Judge.SendNumbered(t, "RETRY."+queue, rig.Numbered{Count: 30, Size: 10_000}) }
	brokerDLQ := map[rig.Kind]string{rig.Classic6: "ActiveMQ.DLQ", rig.Artemis: "DLQ"}[s.Broker.Kind]
	problems := []problem{
		{"blocking", []string{"unsent", "no-consumer"}, "leaves a send unanswered",
			func() { overfill("blocking") }, func() { consume("blocking") }},
		{"unread", []string{"no-consumer"}, "1 message waits in the queue",
			func() { s.Judge.Send(t, "unread", rig.Text("a")) }, func() { consume("unread") }},
		{"mail", []string{"unlisted"}, "mail is not listed",
			func() { s.fail(t, "mail", 1) }, func() { consume("RETRY.mail") }},
		{"strayed", []string{"broker-dlq"}, "1 failure lies in " + brokerDLQ, func() {
			s.Judge.Consume(t, rig.ConsumerOptions{Queue: "strayed", Down: true, Lean: true})
			s.Judge.Send(t, "strayed", rig.Text("a"))
		}, func() { consume(brokerDLQ) }},
	}
	var config string
	if s.Broker.Kind == rig.Artemis {
		problems = append(problems, problem{"refusing", []string{"unsent"}, "the broker refuses them",
			func() { s.fail(t, "refusing", 1) }, func() { s.RunCLI(0, "pause", "refusing", "-c", config) }})
	}
	for _, queue := range []string{"blocking", "refusing", "late"} {
		s.Judge.Consume(t, rig.ConsumerOptions{Queue: queue}).Stop()
	}
	sidecar := rig.StartSidecar(t, s.managedConfig(settings))
	config = sidecar.ConfigPath
	s.RunCLI(0, "pause", "late", "-c", config)
	s.fail(t, "late", 3)
	// As a running requeue does. That is no problem.
	lock, _, err := move.Mover{Layout: policy.DefaultLayout, Reader: dlq.Reader{Broker: s.Broker.Client(t, "amqp")}}.
		Lock(t.Context(), "parked")
	s.Must(err)
	s.Judge.Send(t, "HOLD.parked", rig.Text("a"))

	var found, samples, texts []string
	for _, problem := range problems {
		problem.cause()
		texts = append(texts, problem.text)
		for _, kind := range problem.kinds {
			found = append(found, problem.queue+" "+kind)
			samples = append(samples, fmt.Sprintf("redeliver_problems{kind=%q,queue=%q} 1\n", kind, problem.queue))
		}
	}
	s.awaitProblems(config, found...)
	awaitText(t, sidecar, "/metrics", samples...)
	awaitText(t, sidecar, "/", texts...)
	for _, problem := range problems {
		problem.cure()
	}
	s.awaitProblems(config)
	rig.Eventually(t, "the gauge to clear", func() bool {
		_, scrape := sidecar.Get("/metrics")
		return strings.Count(scrape, "\nredeliver_problems{") == 1
	})
	sidecar.Stop()

	// With no management a sidecar leaves what it cannot carry. Once it hangs, only status can tell of the rest.
	awkward := rig.Text("too many properties")
	for i := range 1000 {
		awkward = awkward.With(fmt.Sprint("p", i), rig.Int(1))
	}
	s.Judge.Send(t, "RETRY.clogged", awkward)
	hung := rig.StartSidecar(t, s.Config(settings))
	awaitText(t, hung, "/metrics", sample("left_on_broker_messages", "clogged", 1))
	consume("late")
	consume("clogged")
	hung.Signal(syscall.SIGSTOP)
	lock.Release()
	s.RunCLI(0, "resume", "late", "-c", config)
	s.fail(t, "clogged", 2)
	s.awaitProblems(config, "late overdue", "clogged left-on-broker", "clogged intake-stalled", "parked parked")
	hung.Signal(syscall.SIGCONT)
	s.awaitProblems(config, "clogged left-on-broker", "parked parked")

	s.Broker.Signal(syscall.SIGSTOP)
	defer s.Broker.Signal(syscall.SIGCONT)
	began := time.Now()
	frozen := s.RunCLI(1, "status", "unread", "-c", config).Stdout
	t.Log("with the broker frozen, status took", time.Since(began))
	if !strings.Contains(frozen, "cannot read the broker: no answer in 5s") || strings.Contains(frozen, " ok\n") {
		t.Error(frozen)
	}
}
