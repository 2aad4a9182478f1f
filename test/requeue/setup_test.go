// Package requeue tests everything that moves messages on an operator's word, and the watchdog.
package requeue

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"redeliver/dlq"
	"redeliver/redelivery/ops"
	"redeliver/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// site is one test's queue on a broker, reached over one protocol.
type site struct {
	*testing.T
	protocol string
	broker   *rig.Broker
	judge    *rig.Judge
	queue    string
}

func newSite(t *testing.T, protocol string, broker *rig.Broker) site {
	return site{t, protocol, broker, broker.Judge(), rig.NewQueue()}
}

func on(t *testing.T, test func(s site), kinds ...rig.Kind) {
	t.Parallel()
	for _, kind := range kinds {
		for _, protocol := range rig.Protocols {
			t.Run(string(kind)+"-"+protocol, func(t *testing.T) {
				t.Parallel()
				test(newSite(t, protocol, rig.SharedBroker(t, kind)))
			})
		}
	}
}

func onClassic(t *testing.T, test func(s site)) { on(t, test, rig.Classic6) }
func onBoth(t *testing.T, test func(s site))    { on(t, test, rig.Classic6, rig.Artemis) }
func onArtemis(t *testing.T, test func(s site)) { on(t, test, rig.Artemis) }

func (s site) dead() string   { return "DEAD." + s.queue }
func (s site) hold() string   { return "HOLD." + s.queue }
func (s site) intake() string { return "RETRY." + s.queue }

// transacts is true where a move is all or nothing.
func (s site) transacts() bool { return s.protocol == "stomp" && s.broker.Kind != rig.Artemis }

func (s site) management() string {
	return "--management=" + strings.Replace(s.broker.JolokiaURL, "://", "://"+rig.AdminUser+":"+rig.AdminPassword+"@", 1)
}

// args names the broker. Artemis gets management too, as it shows little without.
func (s site) args(args ...string) []string {
	args = append(args, "--broker", s.broker.URL(s.protocol), "--yes")
	if args[0] == "requeue" && s.protocol == "stomp" {
		args = append(args, "--accept-stomp-limits")
	}
	if s.broker.Kind == rig.Artemis {
		args = append(args, s.management())
	}
	return args
}

func (s site) requeueArgs(flags ...string) []string {
	return s.args(append([]string{"requeue", s.queue}, flags...)...)
}

func (s site) run(exit int, args ...string) rig.Result {
	s.Helper()
	result := rig.RunCLI(s, args...)
	if result.Exit != exit {
		s.Fatalf("%v: want exit %d, got %s", args, exit, result)
	}
	return result
}

type report[Plan, Result any] struct {
	Plan   Plan
	Result Result
}

func decode[Plan, Result any](s site, result rig.Result) (r report[Plan, Result]) {
	s.Helper()
	if err := json.Unmarshal([]byte(result.Stdout), &r); err != nil {
		s.Fatalf("%v in %s", err, result)
	}
	return r
}

func (s site) requeue(exit int, flags ...string) report[ops.RequeuePlan, ops.RequeueResult] {
	s.Helper()
	return decode[ops.RequeuePlan, ops.RequeueResult](s, s.run(exit, s.requeueArgs(append(flags, "--json")...)...))
}

// letter is a dead letter of the site's queue, as the sidecar writes one.
func (s site) letter(reason string) rig.Message {
	return rig.Text("").With("OriginalQueue", rig.String(s.queue)).With("DeadLetterReason", rig.String(reason)).
		With("DeadLetterCause", rig.String("timeout")).With("DeadLetterRetries", rig.Int(3))
}

func (s site) fill(queue string, first, count int, template rig.Message) {
	s.judge.SendNumbered(s, queue, rig.Numbered{First: first, Count: count, Template: template})
}

func (s site) config(redis *rig.Redis, queue, policy string) string {
	return rig.Config(s.broker.URL(s.protocol), redis.URL(), fmt.Sprintf("queues:\n  %q: {%s}\n", queue, policy))
}

// fail has count messages fail once, and waits until the broker has moved them to the intake.
func (s site) fail(count int, template rig.Message) {
	before := s.broker.Stats(s, s.intake()).Enqueued
	consumer := s.judge.Consume(s, rig.ConsumerOptions{Queue: s.queue, Down: true, Lean: true})
	defer consumer.Stop()
	s.fill(s.queue, before, count, template)
	rig.Eventually(s, "the failures", func() bool { return s.broker.Stats(s, s.intake()).Enqueued == before+count })
}

func (s site) awaitNoConsumers() {
	rig.Eventually(s, "the broker to drop its connections", func() bool {
		return !slices.ContainsFunc([]string{s.queue, s.hold(), s.dead(), "HOLD.redeliver-lock." + s.queue}, func(queue string) bool {
			return s.broker.Stats(s, queue).Consumers > 0
		})
	})
}

// reader reaches the broker from this process, for a test that must act between two steps of a command.
func (s site) reader() dlq.Reader {
	return dlq.Reader{Broker: s.broker.Client(s, s.protocol)}
}
