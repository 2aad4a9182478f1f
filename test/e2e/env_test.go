// Package e2e tests the sidecar's main job on Classic, over both protocols, as a user would meet it.
package e2e

import (
	"strings"
	"testing"
	"time"

	"redeliver/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// env is one test's queue and Redis, on the shared broker.
type env struct{ rig.Env }

func eachProtocol(t *testing.T, test func(s env)) {
	t.Parallel()
	rig.EachProtocol(t, rig.Classic6, func(t *testing.T, protocol string) {
		test(newEnv(t, protocol, rig.SharedBroker(t, rig.Classic6)))
	})
}

func newEnv(t *testing.T, protocol string, broker *rig.Broker) env {
	s := env{rig.NewEnv(t, broker, protocol)}
	s.Redis = rig.StartRedis(t)
	return s
}

// config gives the env's queue a policy, with no jitter.
func (s env) config(policy string) string {
	return s.Config(s.Settings(policy))
}

// awaitTaken waits until the sidecar has let go of n failures, and so has them in Redis.
func (s env) awaitTaken(n int) {
	rig.Eventually(s, "the failures to be taken", func() bool {
		stats := s.Broker.Stats(s, s.Intake())
		return stats.Enqueued >= n && stats.Depth == 0
	})
}

// ours are the headers that the sidecar, or Classic's AMQP connector, adds to a message.
var ours = []string{
	"OriginalQueue", "OriginalMessageId", "JMS_AMQP_HEADER", "JMS_AMQP_PROPERTIES", "JMS_AMQP_ORIGINAL_ENCODING",
}

func (s env) wantSame(sent, got rig.Message, added ...string) {
	s.Helper()
	if differences := rig.Diff(sent, got, append(added, ours...)...); len(differences) > 0 {
		s.Errorf("the message changed:\n%s", strings.Join(differences, "\n"))
	}
	if got.Redelivered || got.Property("OriginalQueue") != s.Queue || got.Property("OriginalMessageId") != sent.ID || got.ID == sent.ID {
		s.Errorf("the message sent as %s came as %+v", sent.ID, got)
	}
}

// wantWaits checks that no retry was early. How late one is depends on the machine, so the benchmark judges that.
func (s env) wantWaits(failures []time.Time, waits ...time.Duration) {
	s.Helper()
	for i, wait := range waits {
		if got := failures[i+1].Sub(failures[i]); got < wait {
			s.Errorf("retry %d came after %v, before its %v", i+1, got, wait)
		} else {
			s.Logf("retry %d came %v late", i+1, got-wait)
		}
	}
}
