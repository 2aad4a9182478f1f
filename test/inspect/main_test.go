// Package inspect tests the commands that look: dlq list, show and export, status, pause and doctor.
package inspect

import (
	"encoding/json"
	"strings"
	"testing"

	"redeliver/broker"
	"redeliver/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// onEach runs a test on the shared broker of each kind, over each protocol.
func onEach(t *testing.T, test func(t *testing.T, b *rig.Broker, protocol string)) {
	t.Parallel()
	for _, pair := range rig.Pairs(rig.Kinds...) {
		t.Run(string(pair.Kind)+"/"+pair.Protocol, func(t *testing.T) {
			t.Parallel()
			test(t, rig.SharedBroker(t, pair.Kind), pair.Protocol)
		})
	}
}

func management(t *testing.T, b *rig.Broker) broker.Admin {
	return b.Client(t, "amqp").Admin(t.Context())
}

// look runs a command with no configuration. Artemis over STOMP gets the management that it needs.
func look(t *testing.T, b *rig.Broker, protocol string, args ...string) rig.Result {
	t.Helper()
	args = append(args, "--broker", b.URL(protocol))
	if b.Kind == rig.Artemis && protocol == "stomp" {
		args = append(args, "--management", rig.AsAdmin(b.JolokiaURL))
	}
	return rig.RunCLI(t, args...)
}

// expect checks the exit code, and that each text is in the output.
func expect(t *testing.T, result rig.Result, exit int, texts ...string) {
	t.Helper()
	if result.Exit != exit {
		t.Fatalf("want exit %d, got %.3000s", exit, result)
	}
	for _, text := range texts {
		if !strings.Contains(result.Stdout+result.Stderr, text) {
			t.Errorf("%q is not in %.3000s", text, result)
		}
	}
}

func decode[Report any](t *testing.T, text string) (report Report) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &report); err != nil {
		t.Fatalf("%v in %.1000s", err, text)
	}
	return report
}

// setUp is a configuration.
type setUp struct {
	url, management string
	user            rig.User
	redis           *rig.Redis
	// queues is a YAML map, and more is any further top-level lines.
	queues, more string
}

func (s setUp) yaml() string {
	settings := "queues: " + s.queues + "\n" + s.more + "\n"
	return rig.Setup{BrokerURL: s.url, Management: s.management, User: s.user, RedisURL: s.redis.URL(), Settings: settings}.YAML()
}

func (s setUp) run(t *testing.T, args ...string) rig.Result {
	t.Helper()
	return rig.RunCLI(t, append([]string{"-c", rig.WriteConfig(t, s.yaml())}, args...)...)
}
