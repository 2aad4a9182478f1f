package faults

import (
	"context"
	"strings"
	"testing"
	"time"

	"redeliver/redelivery/schedule"
	"redeliver/test/rig"
)

func TestARollingRestartOfManySidecarsDuplicatesNothing(t *testing.T) {
	t.Parallel()
	s := newEnv(t, "amqp")
	var sidecars []*rig.Sidecar
	for _, protocol := range []string{"amqp", "stomp", "amqp", "stomp"} {
		sidecars = append(sidecars, rig.StartSidecar(t, rig.Config(s.Broker.URL(protocol), s.Redis.URL(), s.Settings("initial_delay: 100ms"))))
	}
	wait := s.failSteadily(1500, 300)
	for i, sidecar := range sidecars {
		s.awaitEnded(200 * (i + 1))
		if exit := sidecar.Stop(); exit != 0 {
			t.Errorf("exit %d", exit)
		}
		sidecar.Start()
	}
	wait()
	s.ledger.wantWhole(t, 0)
}

func TestADeadSidecarsClaimsAreTakenOver(t *testing.T) {
	t.Parallel()
	s := newEnv(t, "stomp")
	link := rig.StartLink(t, s.url)
	doomed := rig.StartSidecar(t, rig.Config(link.URL, s.Redis.URL(), s.Settings("initial_delay: 1ms")))
	if err := s.schedule.Pause(context.Background(), s.Queue); err != nil {
		t.Fatal(err)
	}
	s.fail(50)
	s.Broker.AwaitCount(t, s.Intake(), 0)
	link.Silence()
	if err := s.schedule.Resume(context.Background(), s.Queue); err != nil {
		t.Fatal(err)
	}
	s.awaitStats("a claim", func(stats schedule.QueueStats) bool { return stats.Claimed > 0 })
	doomed.Kill()
	died := time.Now()
	rig.StartSidecar(t, s.config("initial_delay: 1ms"))
	s.ledger.wantWhole(t, 0)
	t.Logf("all arrived %v after the kill", time.Since(died))
}

func TestSidecarsLeaveOthersMessagesAlone(t *testing.T) {
	t.Parallel()
	s := newEnv(t, "amqp")
	owner := rig.StartSidecar(t, s.config("initial_delay: 2s"))
	s.fail(20)
	s.awaitWaiting(20)
	owner.Stop()

	// Each stranger then retries a message of its own that is due later than all of those.
	for _, name := range []string{"shop", "other"} {
		own := rig.NewQueue()
		queues := "defaults: {initial_delay: 2s, jitter: none}\nqueues:\n  " + own + ": {}\n"
		if name == "other" {
			queues += "  " + s.Queue + ": {}\n"
		}
		stranger := rig.StartSidecar(t, strings.Replace(rig.Config(s.url, s.Redis.URL(), queues), "name: shop", "name: "+name, 1))
		s.Judge.Send(t, "RETRY."+own, rig.Text("mine"))
		s.Judge.Receive(t, own, 1)
		stranger.Stop()
	}
	if got := s.ledger.now(); got.lost != 20 {
		t.Errorf("strangers released %d", 20-got.lost)
	}
	owner.Start()
	s.ledger.wantWhole(t, 0)
}

func TestARateHoldsAcrossSidecars(t *testing.T) {
	t.Parallel()
	s := newEnv(t, "stomp")
	for range 3 {
		rig.StartSidecar(t, s.config("initial_delay: 1ms, rate: 50"))
	}
	start := time.Now()
	s.fail(160)
	s.ledger.wantWhole(t, 0)
	if took := time.Since(start); took < 3*time.Second {
		t.Errorf("160 retries at 50 a second took %v", took)
	}
}

// Classic reads acks over AMQP far more slowly than the intake can store, and Artemis sends without limit over STOMP.
func TestAKillInABacklogDuplicatesOneStepOfTheIntake(t *testing.T) {
	rig.RequireServers(t)
	t.Parallel()
	const backlog, intakeStep = 3000, 150
	for _, pair := range rig.Pairs(rig.Classic6, rig.Artemis) {
		t.Run(string(pair.Kind)+"/"+pair.Protocol, func(t *testing.T) {
			s := newEnvWithoutConsumer(t, pair)
			link := rig.StartLink(t, s.BrokerURL())
			s.url = link.URL
			s.fail(backlog)
			sidecar := rig.StartSidecar(t, s.config("initial_delay: 5m"))
			s.awaitStats("a third of the backlog", func(stats schedule.QueueStats) bool { return stats.Waiting >= backlog/3 })
			link.Cut()
			sidecar.Kill()
			link.Mend()
			sidecar.Start()
			s.Broker.AwaitCount(t, s.Intake(), 0)
			stats, err := s.schedule.Stats(t.Context(), s.Queue)
			if err != nil || stats[0].Waiting < backlog || stats[0].Waiting > backlog+intakeStep {
				t.Errorf("Redis holds %+v, %v; want %d and at most %d more", stats, err, backlog, intakeStep)
			}
		})
	}
}

func TestWhatAnOutgoingSidecarStoredLastIsPulledInByATighterPolicy(t *testing.T) {
	t.Parallel()
	s := newEnv(t, "stomp")
	outgoing := rig.StartSidecar(t, s.config("initial_delay: 5m"))
	s.fail(1)
	s.awaitWaiting(1)
	tighten := func() {
		if _, err := s.schedule.Tighten(t.Context(), map[string]time.Duration{s.Queue: time.Second}); err != nil {
			t.Fatal(err)
		}
	}
	tighten()
	s.fail(1)
	s.Broker.AwaitCount(t, s.Intake(), 0)
	outgoing.Stop()
	rig.StartSidecar(t, s.config("initial_delay: 1s, max_delay: 1s"))
	s.ledger.wantWhole(t, 0)
}
