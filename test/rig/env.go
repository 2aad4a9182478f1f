package rig

import (
	"fmt"
	"testing"
)

// Env is one test's queue on a broker, reached over one protocol. Each suite embeds it and adds what is its own.
type Env struct {
	*testing.T
	Broker   *Broker
	Judge    *Judge
	Protocol string
	Queue    string
	// Redis is set by the suites that need one.
	Redis *Redis
}

// NewEnv has a queue that no other test has.
func NewEnv(t *testing.T, broker *Broker, protocol string) Env {
	return Env{T: t, Broker: broker, Judge: broker.Judge(), Protocol: protocol, Queue: NewQueue()}
}

func (e Env) Intake() string    { return "RETRY." + e.Queue }
func (e Env) Dead() string      { return "DEAD." + e.Queue }
func (e Env) Hold() string      { return "HOLD." + e.Queue }
func (e Env) BrokerURL() string { return e.Broker.URL(e.Protocol) }

// Config is a configuration for the broker and the Redis. settings is the rest of the file, with its queues.
func (e Env) Config(settings string) string { return Config(e.BrokerURL(), e.Redis.URL(), settings) }

// Settings gives the queue a policy, with no jitter.
func (e Env) Settings(policy string) string {
	return fmt.Sprintf("defaults: {jitter: none}\nqueues:\n  %s: {%s}\n", e.Queue, policy)
}

// StartSidecar runs a sidecar that gives the queue a policy, with no jitter.
func (e Env) StartSidecar(policy string) *Sidecar {
	e.Helper()
	return StartSidecar(e, e.Config(e.Settings(policy)))
}

// RunCLI runs redeliver, which must end with the exit code.
func (e Env) RunCLI(exit int, args ...string) Result {
	e.Helper()
	result := RunCLI(e, args...)
	if result.Exit != exit {
		e.Fatalf("%v: want exit %d, got %s", args, exit, result)
	}
	return result
}

// Must ends the test on an error.
func (e Env) Must(err error) {
	e.Helper()
	must(e, err)
}
