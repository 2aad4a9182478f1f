// Package handler runs the files of `redeliver init --handler` in real applications, on stock brokers.
package handler

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"redeliver/broker"
	"redeliver/redelivery/doctor"
	"redeliver/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

func TestOnStockBrokers(t *testing.T) {
	rig.RequireServers(t)
	stock := map[rig.Kind]rig.BrokerOption{rig.Classic6: rig.StockClassic(), rig.Artemis: rig.StockDeadLettering()}
	for kind, option := range stock {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			b, redis := rig.StartBroker(t, kind, option, rig.WithJolokia()), rig.StartRedis(t)
			applications := map[string]rig.Application{"camel": {Framework: "camel"}, "spring": {Framework: "spring"}}
			if kind != rig.Artemis {
				applications["plain"] = rig.Application{Framework: "camel", Plain: true}
			}
			run := func(name string, test func(env)) {
				t.Run(name, func(t *testing.T) {
					test(env{Env: rig.Env{T: t, Broker: b, Judge: b.Judge(), Queue: name + ".orders", Redis: redis}})
				})
			}
			run("doctor", checkDoctor)
			for name, application := range applications {
				run(name, func(e env) { checkApplication(e, application) })
			}
		})
	}
}

type env struct {
	rig.Env
	config string
}

// init runs the command, and then edits the file as a user would.
func (e *env) init(framework string, queues []string, edits ...string) {
	e.config = filepath.Join(e.TempDir(), "redeliver.yaml")
	servers := []string{"--broker", e.Broker.JMSURL, "--redis", e.Redis.URL()}
	e.RunCLI(0, slices.Concat([]string{"init", "-c", e.config, "--handler", framework}, servers, queues)...)
	e.edit(edits...)
}

func (e *env) edit(pairs ...string) {
	e.Must(os.WriteFile(e.config, []byte(strings.NewReplacer(pairs...).Replace(e.yaml())), 0o600))
}

func (e *env) yaml() string {
	content, err := os.ReadFile(e.config)
	e.Must(err)
	return string(content)
}

func (e *env) doctor(exit int, texts ...string) string {
	e.Helper()
	output := e.RunCLI(exit, "doctor", "-c", e.config).Stdout
	for _, text := range texts {
		if !strings.Contains(output, text) {
			e.Errorf("%q is not in\n%s", text, output)
		}
	}
	return output
}

func checkDoctor(e env) {
	own := map[rig.Kind]string{rig.Classic6: "ActiveMQ.DLQ", rig.Artemis: "DLQ"}[e.Broker.Kind]
	e.init("spring", []string{e.Queue})
	e.doctor(0)
	e.edit("# management: http://localhost:8161/api/jolokia", "management: "+rig.AsAdmin(e.Broker.JolokiaURL))
	e.doctor(0, "ok           management")
	if enqueued := e.Broker.Stats(e, own).Enqueued; enqueued > 0 {
		e.Errorf("%d probes went to %s", enqueued, own)
	}

	// The same broker is not set up for rollback.
	e.edit("failures: handler", "failures: rollback", "  management:", "  # management:")
	faults := map[rig.Kind]string{rig.Classic6: "went to ActiveMQ.DLQ", rig.Artemis: "after 10 deliveries"}
	e.doctor(1, faults[e.Broker.Kind])
	if left := e.Broker.Count(e, own) + e.Broker.Count(e, doctor.Scratch); left > 0 {
		e.Errorf("%d probes were left", left)
	}
	e.edit("failures: rollback", "failures: handler")

	// A consumer with no handler.
	consumer := e.Judge.Consume(e, rig.ConsumerOptions{Queue: e.Queue, FailFirst: rig.Always})
	e.Judge.Send(e, e.Queue, rig.Text("escapes"))
	e.Broker.AwaitCount(e, own, 1)
	consumer.Stop()
	_, command, _ := strings.Cut(e.doctor(1, "escaped the handler"), "To retry them: redeliver ")
	command, _, _ = strings.Cut(command, "\n")
	e.RunCLI(0, append(strings.Fields(command), "--yes", "-c", e.config)...)
	if got := e.Judge.Receive(e, e.Queue, 1)[0]; got.Text != "escapes" {
		e.Errorf("got %+v", got)
	}
	e.doctor(0)
}

func checkApplication(e env, application rig.Application) {
	name, _, _ := strings.Cut(e.Queue, ".")
	topic := "VirtualTopic." + name
	second := "Consumer.shop." + topic
	application.First, application.Second, application.Done = e.Queue, second, name+".done"
	listed, secondTarget := []string{e.Queue, second}, second
	if e.Broker.Kind != rig.Artemis {
		application.First = name + ".orders.>"
		listed, secondTarget = []string{application.First, "Consumer.*." + topic}, "topic://"+topic
	}
	transactional := application.Done + ".transactional"
	e.init(application.Framework, append(listed, transactional),
		"initial_delay: 1s", "initial_delay: 10ms", "max_retries: 50", "max_retries: 2", "listen:", "# listen:")
	application.HandlerDir = filepath.Dir(e.config)
	process := application.Start(e, e.Broker)
	rig.Eventually(e, "the consumers", func() bool { return e.Broker.Stats(e, second).Consumers > 0 })

	// Before any sidecar runs, the intake shows what the handler sends.
	volatile := rig.Text("busy").Failing(1).With("busy", rig.Bool(true))
	volatile.NonPersistent, volatile.TTL = true, time.Hour
	volatile = e.Judge.Send(e, e.Queue, volatile)[0]
	got := e.Judge.Receive(e, e.Intake(), 1)[0]
	if drift := got.Expiration - volatile.Expiration; got.NonPersistent || drift < 0 || drift > 60_000 ||
		got.Property(broker.RetryAfter) != "3000" || got.Property(broker.OriginalMessageID) != volatile.ID {
		e.Errorf("sent %+v, and the intake got %+v", volatile, got)
	}

	if application.Framework == "spring" {
		e.Judge.Send(e, transactional, rig.Text("must not be committed"))
		process.WaitForLog("the database rolled back")
		e.Broker.AwaitCount(e, transactional, 0)
		if e.Broker.Count(e, "RETRY."+transactional) > 0 {
			e.Error("the handler took a failure from within a database's transaction")
		}
	}

	rig.StartSidecar(e, e.yaml())
	sent := e.Judge.Send(e, e.Queue, poison(e.Broker.Kind)...)
	e.wantDeadLetters(e.Queue, sent)
	e.wantDeadLetters(second, e.Judge.Send(e, secondTarget, rig.Text("event").Failing(rig.Always)))

	// Artemis's JMS client cannot write such a name, but other producers can.
	if e.Broker.Kind == rig.Artemis {
		foreign := &broker.Message{Body: broker.Body{Kind: broker.TextBody, Data: []byte("foreign")}}
		foreign.Properties.Set("trace-id", broker.StringValue("7"))
		foreign.Properties.Set("failFirst", broker.IntValue(rig.Always))
		e.Must(e.Broker.Client(e, "amqp").Send(e.Context(), e.Queue, []*broker.Message{foreign})[0])
		if letter := e.Judge.Receive(e, e.Dead(), 1)[0]; letter.Property("trace-id") != "7" {
			e.Errorf("got %+v", letter)
		}
	}

	flaky := e.Judge.Send(e, e.Queue, rig.Text("flaky").Failing(2))[0]
	for _, line := range e.Judge.Receive(e, application.Done, 3) {
		leaked := slices.ContainsFunc(retryHeaders, func(name string) bool { return line.Property(name) != "" })
		if leaked || line.Property("key") != flaky.ID || line.Property("attempt") != "2" {
			e.Errorf("the order was %s, and a line is %+v", flaky.ID, line)
		}
	}
	e.Broker.AwaitCount(e, e.Queue, 0)
	e.doctor(0)
}

var retryHeaders = []string{
	broker.OriginalQueue, broker.OriginalMessageID, broker.RetryAttempt, broker.RetryFirstFailure, broker.RetryCause,
}

func poison(kind rig.Kind) []rig.Message {
	full := rig.Text(`{"total": "5 €"}`).With("amount", rig.Long(5)).With("forward", rig.Bool(true))
	full.Priority, full.CorrelationID, full.ReplyTo, full.Type = new(7), "customer-1", "replies", "order"
	full.Group, full.GroupSeq = "customer-1", 3
	if kind != rig.Artemis {
		full = full.With("trace-id.x", rig.String("7"))
	}
	messages := []rig.Message{
		full,
		{Body: rig.MapBody, Map: map[string]rig.Value{"count": rig.Int(2), "item": rig.String("tea")}},
		{Body: rig.ObjectBody, Object: rig.String("an order")},
		{Body: rig.BytesBody, Bytes: rig.NoiseBody(1, 300_000)},
		rig.Text(rig.NumberedBody(1, 300_000)),
		// Another queue's history, copied by a producer, must not count.
		rig.Text("copied").With(broker.OriginalQueue, rig.String("elsewhere")).
			With(broker.OriginalMessageID, rig.String("ID:other")).With(broker.RetryAttempt, rig.Int(1)),
	}
	for i := range messages {
		messages[i] = messages[i].Failing(rig.Always)
	}
	return messages
}

func (e *env) wantDeadLetters(queue string, sent []rig.Message) {
	e.Helper()
	letters := map[string]rig.Message{}
	for _, letter := range e.Judge.Receive(e, "DEAD."+queue, len(sent)) {
		letters[letter.Property(broker.OriginalMessageID)] = letter
	}
	for i, want := range sent {
		letter, found := letters[want.ID]
		if !found {
			e.Errorf("no dead letter of %s has the id of message %d", queue, i)
			continue
		}
		ignored := []string{broker.OriginalQueue, broker.OriginalMessageID, broker.RetryAttempt,
			broker.DeadLetterReason, broker.DeadLetterCause, broker.DeadLetterRetries, broker.DeadLetterTime}
		for name := range letter.Properties {
			if strings.HasPrefix(name, "JMS_AMQP_") || strings.HasPrefix(name, "_AMQ_") || name == "NATIVE_MESSAGE_ID" {
				ignored = append(ignored, name)
			}
		}
		if lines := rig.Diff(want, letter, ignored...); lines != nil {
			e.Errorf("message %d of %s: %q", i, queue, lines)
		}
		ending := fmt.Sprint(letter.Property(broker.DeadLetterReason), " ", letter.Property(broker.DeadLetterRetries))
		cause := letter.Property(broker.DeadLetterCause)
		if ending != "exhausted 2" || !strings.Contains(cause, "IllegalStateException: refused") ||
			!strings.HasSuffix(cause, "; caused by java.io.IOException: root cause") {
			e.Errorf("message %d of %s: %s, %s", i, queue, ending, cause)
		}
	}
}
