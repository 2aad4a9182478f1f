// Package requeue tests everything that moves messages on an operator's word, and the watchdog.
package requeue

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"redeliver/dlq"
	"redeliver/redelivery/requeue"
	"redeliver/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// env is one test's queue on a broker, reached over one protocol.
type env struct{ rig.Env }

func newEnv(t *testing.T, protocol string, broker *rig.Broker) env {
	return env{rig.NewEnv(t, broker, protocol)}
}

func on(t *testing.T, test func(s env), kinds ...rig.Kind) { onPairs(t, test, rig.Pairs(kinds...)) }

func onPairs(t *testing.T, test func(s env), pairs []rig.Pair) {
	t.Parallel()
	rig.EachPair(t, pairs, func(t *testing.T, pair rig.Pair) {
		test(newEnv(t, pair.Protocol, rig.SharedBroker(t, pair.Kind)))
	})
}

func onClassic(t *testing.T, test func(s env)) { on(t, test, rig.Classic6) }
func onBoth(t *testing.T, test func(s env))    { on(t, test, rig.Classic6, rig.Artemis) }
func onArtemis(t *testing.T, test func(s env)) { on(t, test, rig.Artemis) }

// onClassicWithLimits leaves out OpenWire, which carries every kind of message.
func onClassicWithLimits(t *testing.T, test func(s env)) {
	onPairs(t, test, append(rig.PairsOver("amqp", rig.Classic6), rig.PairsOver("stomp", rig.Classic6)...))
}

// transacts is true where a move is all or nothing.
func (s env) transacts() bool { return s.Protocol != "amqp" && s.Broker.Kind != rig.Artemis }

func (s env) management() string {
	return "--management=" + rig.AsAdmin(s.Broker.JolokiaURL)
}

// args names the broker. Artemis gets management too, as it shows little without.
func (s env) args(args ...string) []string {
	args = append(args, "--broker", s.BrokerURL(), "--yes")
	if args[0] == "requeue" && s.Protocol == "stomp" {
		args = append(args, "--accept-stomp-limits")
	}
	if s.Broker.Kind == rig.Artemis {
		args = append(args, s.management())
	}
	return args
}

func (s env) requeueArgs(flags ...string) []string {
	return s.args(append([]string{"requeue", s.Queue}, flags...)...)
}

type report[Plan, Result any] struct {
	Plan   Plan
	Result Result
}

func decode[Plan, Result any](s env, result rig.Result) (r report[Plan, Result]) {
	s.Helper()
	if err := json.Unmarshal([]byte(result.Stdout), &r); err != nil {
		s.Fatalf("%v in %s", err, result)
	}
	return r
}

func (s env) requeue(exit int, flags ...string) report[requeue.Plan, requeue.Result] {
	s.Helper()
	return decode[requeue.Plan, requeue.Result](s, s.RunCLI(exit, s.requeueArgs(append(flags, "--json")...)...))
}

// letter is a dead letter of the env's queue, as the sidecar writes one.
func (s env) letter(reason string) rig.Message {
	return rig.Text("").With("OriginalQueue", rig.String(s.Queue)).With("DeadLetterReason", rig.String(reason)).
		With("DeadLetterCause", rig.String("timeout")).With("DeadLetterRetries", rig.Int(3))
}

func (s env) fill(queue string, first, count int, template rig.Message) {
	s.Judge.SendNumbered(s, queue, rig.Numbered{First: first, Count: count, Template: template})
}

func (s env) config(redis *rig.Redis, queue, policy string) string {
	return rig.Config(s.BrokerURL(), redis.URL(), fmt.Sprintf("queues:\n  %q: {%s}\n", queue, policy))
}

// fail has count messages fail once, and waits until the broker has moved them to the intake.
func (s env) fail(count int, template rig.Message) {
	before := s.Broker.Stats(s, s.Intake()).Enqueued
	consumer := s.Judge.Consume(s, rig.ConsumerOptions{Queue: s.Queue, Down: true, Lean: true})
	defer consumer.Stop()
	s.fill(s.Queue, before, count, template)
	rig.Eventually(s, "the failures", func() bool { return s.Broker.Stats(s, s.Intake()).Enqueued == before+count })
}

func (s env) awaitNoConsumers() {
	rig.Eventually(s, "the broker to drop its connections", func() bool {
		return !slices.ContainsFunc([]string{s.Queue, s.Hold(), s.Dead(), "HOLD.redeliver-lock." + s.Queue}, func(queue string) bool {
			return s.Broker.Stats(s, queue).Consumers > 0
		})
	})
}

// reader reaches the broker from this process, for a test that must act between two steps of a command.
func (s env) reader() dlq.Reader {
	return dlq.Reader{Broker: s.Broker.Client(s, s.Protocol)}
}
