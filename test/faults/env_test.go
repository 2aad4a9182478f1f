package faults

import (
	"context"
	"testing"

	"redeliver/redelivery/schedule"
	"redeliver/test/rig"
	"redeliver/test/rig/stored"
)

// env is one queue on the shared broker, with a Redis, a ledger, and a consumer that fails each message once.
type env struct {
	rig.Env
	url      string
	schedule *schedule.Schedule
	ledger   *ledger
}

func newEnv(t *testing.T, protocol string) *env {
	s := newEnvWithoutConsumer(t, rig.Pair{Kind: rig.Classic6, Protocol: protocol})
	s.ledger.consume(t, s.Broker, rig.ConsumerOptions{Queue: s.Queue, Threads: 4, FailFirst: 1})
	return s
}

func newEnvWithoutConsumer(t *testing.T, pair rig.Pair) *env {
	s := &env{Env: rig.NewEnv(t, rig.SharedBroker(t, pair.Kind), pair.Protocol), ledger: newLedger()}
	s.url, s.Redis = s.BrokerURL(), rig.StartRedis(t)
	s.schedule = stored.Schedule(t, s.Redis)
	return s
}

func (s *env) config(policy string) string {
	return rig.Config(s.url, s.Redis.URL(), s.Settings(policy))
}

// fail puts failures in the intake.
func (s *env) fail(count int) {
	s.Judge.SendNumbered(s, s.Intake(), s.ledger.issue(count))
}

// failSteadily does so at a rate, until the returned function has returned.
func (s *env) failSteadily(count, perSecond int) (wait func()) {
	run, done := s.ledger.issue(count), make(chan error)
	run.PerSecond, run.Batch = perSecond, 10
	go func() { done <- s.Judge.TrySendNumbered(s.Intake(), run) }()
	return func() {
		if err := <-done; err != nil {
			s.Fatal(err)
		}
	}
}

func (s *env) awaitEnded(count int) {
	rig.Eventually(s, "messages to be processed", func() bool { return s.ledger.now().ended() >= count })
}

func (s *env) awaitStats(what string, done func(schedule.QueueStats) bool) {
	rig.Eventually(s, what, func() bool {
		stats, err := s.schedule.Stats(context.Background(), s.Queue)
		return err == nil && done(stats[0])
	})
}

func (s *env) awaitWaiting(count int) {
	s.awaitStats("retries to wait", func(stats schedule.QueueStats) bool { return stats.Waiting == count })
}
