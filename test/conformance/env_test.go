// Package conformance holds redeliver to one standard on every broker and over both protocols.
package conformance

import (
	"encoding/json"
	"flag"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"redeliver/test/rig"
)

var servers struct {
	rig.Owner
	brokers map[rig.Kind]func() *rig.Broker
	redis   func() *rig.Redis
}

func TestMain(m *testing.M) {
	// The tests mostly wait, so more of them run at once than there may be cores.
	_ = flag.Set("test.parallel", "8")
	defer servers.Close()
	servers.redis = sync.OnceValue(func() *rig.Redis { return rig.StartRedis(&servers.Owner) })
	servers.brokers = map[rig.Kind]func() *rig.Broker{}
	for _, kind := range rig.Kinds {
		servers.brokers[kind] = sync.OnceValue(func() *rig.Broker { return rig.StartBroker(&servers.Owner, kind, brokerOptions(kind)...) })
	}
	if m.Run() != 0 && testing.Verbose() {
		servers.Fail()
	}
}

// env is one broker, reached over one protocol, with a queue and a schedule that no other test has.
type env struct {
	rig.Env
	*rig.Judge
	name  string
	login rig.User
}

func newEnv(t *testing.T, protocol string, broker *rig.Broker) env {
	base := rig.NewEnv(t, broker, protocol)
	return env{Env: base, Judge: base.Judge, name: base.Queue, login: admin}
}

func onPairs(t *testing.T, pairs []rig.Pair, test func(env)) {
	rig.RequireServers(t)
	t.Parallel()
	rig.EachPair(t, pairs, func(t *testing.T, pair rig.Pair) {
		test(newEnv(t, pair.Protocol, servers.brokers[pair.Kind]()))
	})
}

func everywhere(t *testing.T, test func(env)) { onPairs(t, rig.Pairs(rig.Kinds...), test) }

// onBothProducts leaves out Classic 5, for what is the sidecar's own doing.
func onBothProducts(t *testing.T, test func(env)) {
	onPairs(t, rig.Pairs(rig.Classic6, rig.Artemis), test)
}

func onArtemis(t *testing.T, test func(env)) {
	onPairs(t, rig.Pairs(rig.Artemis), test)
}

func (s env) artemis() bool  { return s.Broker.Kind == rig.Artemis }
func (s env) openWire() bool { return s.Protocol == "openwire" }
func (s env) stomp() bool    { return s.Protocol == "stomp" }

// on is the env with another queue.
func (s env) on(queue string) env {
	s.Queue = queue
	return s
}

func (s env) over(protocol string) env {
	s.Protocol = protocol
	return s
}

const quickly = "initial_delay: 20ms, jitter: none, max_retries: 2"

// config gives each of queues the policy, and ends with more top-level settings.
func (s env) config(policy string, queues []string, more string) string {
	settings := "queues:\n"
	for _, queue := range queues {
		settings += fmt.Sprintf("  %q: {%s}\n", queue, policy)
	}
	return rig.Setup{Name: s.name, BrokerURL: s.BrokerURL(), User: s.login, RedisURL: servers.redis().URL(), Settings: settings + more}.YAML()
}

// start runs a sidecar for the env's queue and any others.
func (s env) start(policy string, others ...string) *rig.Sidecar {
	s.Helper()
	return rig.StartSidecar(s, s.config(policy, append(others, s.Queue), ""))
}

// failing starts a consumer that rejects each message so many times.
func (s env) failing(times int) *rig.Consumer {
	s.Helper()
	return s.Consume(s, rig.ConsumerOptions{Queue: s.Queue, FailFirst: times, Prefetch: 1})
}

// leftIn returns the reason for each message that the sidecar has logged as left on the broker.
func leftIn(sidecar *rig.Sidecar) (reasons []string) {
	for line := range strings.Lines(sidecar.Output()) {
		var entry struct{ Why string }
		if strings.Contains(line, "left on the broker") && json.Unmarshal([]byte(line), &entry) == nil {
			reasons = append(reasons, entry.Why)
		}
	}
	return reasons
}

// wantDead takes the one dead letter of a queue.
func (s env) wantDead(reason string) rig.Message {
	s.Helper()
	letter := s.Receive(s, s.Dead(), 1)[0]
	if got := letter.Property("DeadLetterReason"); got != reason {
		s.Errorf("%.40q was dead-lettered as %q, want %q; it has %v", letter.Text, got, reason, letter.Properties)
	}
	return letter
}

// onAMQPAndSTOMP is for what comes of the broker converting a message, which it does not do for OpenWire.
func onAMQPAndSTOMP(t *testing.T, kinds []rig.Kind, test func(env)) {
	onPairs(t, slices.Concat(rig.PairsOver("amqp", kinds...), rig.PairsOver("stomp", kinds...)), test)
}
