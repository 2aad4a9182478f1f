package faults

import (
	"context"
	"fmt"
	"testing"

	"redeliver/redelivery/schedule"
	"redeliver/test/rig"
	"redeliver/test/rig/stored"
)

// site is one queue on the shared broker, with a Redis, a ledger, and a consumer that fails each message once.
type site struct {
	*testing.T
	broker   *rig.Broker
	url      string
	redis    *rig.Redis
	schedule *schedule.Schedule
	queue    string
	ledger   *ledger
}

func newSite(t *testing.T, protocol string) *site {
	s := &site{T: t, broker: rig.SharedBroker(t, rig.Classic6), queue: rig.NewQueue(), ledger: newLedger()}
	s.url, s.redis = s.broker.URL(protocol), rig.StartRedis(t)
	s.schedule = stored.Schedule(t, s.redis)
	s.ledger.consume(t, s.broker, rig.ConsumerOptions{Queue: s.queue, Threads: 4, FailFirst: 1})
	return s
}

func (s *site) settings(policy string) string {
	return fmt.Sprintf("defaults: {jitter: none}\nqueues:\n  %s: {%s}\n", s.queue, policy)
}

func (s *site) config(policy string) string {
	return rig.Config(s.url, s.redis.URL(), s.settings(policy))
}

// fail puts failures in the intake.
func (s *site) fail(count int) {
	s.broker.Judge().SendNumbered(s, "RETRY."+s.queue, s.ledger.issue(count))
}

// failSteadily does so at a rate, until the returned function has returned.
func (s *site) failSteadily(count, perSecond int) (wait func()) {
	run, done := s.ledger.issue(count), make(chan error)
	run.PerSecond, run.Batch = perSecond, 10
	go func() { done <- s.broker.Judge().TrySendNumbered("RETRY."+s.queue, run) }()
	return func() {
		if err := <-done; err != nil {
			s.Fatal(err)
		}
	}
}

func (s *site) awaitEnded(count int) {
	rig.Eventually(s, "messages to be processed", func() bool { return s.ledger.now().ended() >= count })
}

func (s *site) awaitStats(what string, done func(schedule.QueueStats) bool) {
	rig.Eventually(s, what, func() bool {
		stats, err := s.schedule.Stats(context.Background(), s.queue)
		return err == nil && done(stats[0])
	})
}

func (s *site) awaitWaiting(count int) {
	s.awaitStats("retries to wait", func(stats schedule.QueueStats) bool { return stats.Waiting == count })
}
