package e2e

import (
	"fmt"
	"slices"
	"testing"

	"redeliver/test/rig"
)

func TestGoodMessagesFlowPastAPoisonOne(t *testing.T) {
	eachProtocol(t, func(s env) {
		s.StartSidecar("initial_delay: 8s")
		s.Judge.Send(s, s.Queue, rig.Text("poison").Failing(rig.Always))
		s.Judge.SendNumbered(s, s.Queue, rig.Numbered{Count: 100})
		consumer := s.Judge.Consume(s, rig.ConsumerOptions{Queue: s.Queue, Kind: rig.CamelRollback, Threads: 1, Lean: true})

		deliveries := consumer.Await(102)
		if retry := slices.IndexFunc(deliveries, func(d rig.Delivery) bool { return d.Attempt == 1 }); !deliveries[0].Failed || retry != 101 {
			s.Errorf("the poison message's first retry was delivery %d, want it after the 100 good ones", retry)
		}
	})
}

func TestARetryDueInAnHourDoesNotDelayOneDueInASecond(t *testing.T) {
	eachProtocol(t, func(s env) {
		s.StartSidecar("initial_delay: 1s")
		s.Judge.Send(s, s.Intake(), rig.Text("in an hour").With("RetryAfter", rig.Int(3600)))
		s.awaitTaken(1)
		s.Judge.Send(s, s.Intake(), rig.Text("in a second"))
		if got := s.Judge.Receive(s, s.Queue, 1)[0]; got.Text != "in a second" || s.Broker.Count(s, s.Queue) != 0 {
			s.Errorf("got %q, and %d more", got.Text, s.Broker.Count(s, s.Queue))
		}
	})
}

func TestWildcardsAndExactNamesShareASidecar(t *testing.T) {
	eachProtocol(t, func(s env) {
		rig.StartSidecar(s, s.Config(fmt.Sprintf("defaults: {initial_delay: 50ms}\nqueues:\n  %q: {max_retries: 1}\n  %s.vip: {max_retries: 2}\n", s.Queue+".>", s.Queue)))
		for queue, retries := range map[string]string{s.Queue + ".a.b": "1", s.Queue + ".vip": "2"} {
			s.Judge.Consume(s, rig.ConsumerOptions{Queue: queue, FailFirst: rig.Always})
			s.Judge.Send(s, queue, rig.Text(queue))
			if got := s.Judge.Receive(s, "DEAD."+queue, 1)[0]; got.Text != queue || got.Property("DeadLetterRetries") != retries {
				s.Errorf("%s: got %+v, want %s retries", queue, got, retries)
			}
		}
	})
}

func TestATightenedPolicyPullsRetriesIn(t *testing.T) {
	eachProtocol(t, func(s env) {
		first := s.StartSidecar("initial_delay: 1h, max_delay: 1h")
		s.Judge.Send(s, s.Intake(), rig.Text("order 1"))
		s.awaitTaken(1)
		first.Stop()
		s.StartSidecar("initial_delay: 100ms, max_delay: 1s")
		if got := s.Judge.Receive(s, s.Queue, 1)[0]; got.Text != "order 1" {
			s.Errorf("got %+v", got)
		}
	})
}

func TestASharedIntake(t *testing.T) {
	t.Parallel()
	rig.RequireServers(t)
	s := newEnv(t, "stomp", rig.StartBroker(t, rig.Classic6, rig.StockDeadLettering()))
	s.Judge.Consume(s, rig.ConsumerOptions{Queue: "other", FailFirst: rig.Always})
	consumer := s.Judge.Consume(s, rig.ConsumerOptions{Queue: s.Queue, Kind: rig.CamelRollback, FailFirst: 2})
	s.Judge.Send(s, s.Queue, rig.Text("settled by hand long ago"))
	s.Broker.AwaitCount(s, "ActiveMQ.DLQ", 1)
	consumer.Stop()
	s.Judge.Send(s, s.Queue, rig.Text("backlog"))

	rig.StartSidecar(s, s.config(doubling)+"shared_intake: ActiveMQ.DLQ\n")
	consumer.Start()
	s.Judge.Send(s, "other", rig.Text("not ours"))
	s.Judge.Send(s, "ActiveMQ.DLQ", rig.Text("from nowhere"))

	if got := consumer.AwaitProcessed(1)[0]; got.Message.Text != "backlog" || got.Attempt != 2 {
		t.Errorf("processed %+v", got.Message)
	}
	for queue, reason := range map[string]string{s.Dead(): "stale", "DEAD.other": "no-policy", "DEAD.unknown": "no-origin"} {
		if got := s.Judge.Receive(s, queue, 1)[0]; got.Property("DeadLetterReason") != reason {
			t.Errorf("%s holds %+v, want reason %s", queue, got, reason)
		}
	}
}
