package requeue

import (
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"redeliver/test/rig"
)

// batch is how many messages are under way at once.
func (s env) batch() int {
	if s.transacts() {
		return 500
	}
	return 100
}

// interrupt starts a requeue, and signals it once queue has had a random number of further messages.
func (s env) interrupt(random *rand.Rand, signal os.Signal, queue string, flags ...string) *rig.Process {
	at := s.Broker.Stats(s, queue).Enqueued + 1 + random.IntN(2*s.batch())
	run := rig.StartCLI(s, s.requeueArgs(flags...)...)
	rig.Eventually(s, "a point to stop at", func() bool { return !run.Running() || s.Broker.Stats(s, queue).Enqueued >= at })
	time.Sleep(time.Duration(random.IntN(10_000)) * time.Microsecond)
	run.Signal(signal)
	run.Wait()
	s.awaitNoConsumers()
	return run
}

// wantSurvivors allows for duplicates where the broker has no transactions. First copies are in order even then.
func (s env) wantSurvivors(count, kills int) {
	s.Helper()
	got := s.take(s.Queue)
	s.Logf("%d duplicates after %d kills", len(got)-count, kills)
	if !s.transacts() {
		if len(got) > count+kills*s.batch() {
			s.Errorf("%d kills made %d duplicates", kills, len(got)-count)
		}
		seen := map[int]bool{}
		got = slices.DeleteFunc(got, func(n int) bool {
			defer func() { seen[n] = true }()
			return seen[n]
		})
	}
	s.wantNumbers(got, span(0, count))
	for _, queue := range []string{s.Hold(), s.Dead(), s.Intake()} {
		s.wantCount(queue, 0)
	}
}

func TestKillsDuringARequeueOfTheBacklog(t *testing.T) {
	onBoth(t, func(s env) {
		count := 10 * s.batch()
		random := rand.New(rand.NewPCG(1, uint64(len(s.Name()))))
		s.fill(s.Queue, 0, count, rig.Text(""))
		for _, queue := range []string{s.Hold(), s.Hold(), s.Queue, s.Queue} {
			s.interrupt(random, os.Kill, queue)
		}
		s.requeue(0)
		s.wantSurvivors(count, 4)
	})
}

func TestKillsDuringARequeueOfDeadLetters(t *testing.T) {
	onBoth(t, func(s env) {
		count := 10 * s.batch()
		random := rand.New(rand.NewPCG(2, uint64(len(s.Name()))))
		s.fill(s.Dead(), 0, count, s.letter("exhausted"))
		for range 3 {
			s.interrupt(random, os.Kill, s.Queue, "--from", "dead")
		}
		s.requeue(0, "--from", "dead")
		s.wantSurvivors(count, 3)
	})
}

func TestCtrlCDuplicatesNothing(t *testing.T) {
	onBoth(t, func(s env) {
		s.fill(s.Queue, 0, 900, rig.Text(""))
		run := s.interrupt(rand.New(rand.NewPCG(3, 3)), os.Interrupt, s.Queue, "--rate", "100")
		want(s, "the exit code", run.Wait(), 1)
		s.wantText(run.Output(), "Interrupted", s.Hold())
		s.requeue(0)
		s.wantSurvivors(900, 0)
	})
}

func TestTwoRunsExcludeEachOther(t *testing.T) {
	onBoth(t, func(s env) {
		s.fill(s.Dead(), 0, 150, s.letter("exhausted"))
		first := rig.StartCLI(s, s.requeueArgs("--from", "dead", "--rate", "2")...)
		rig.Eventually(s, "the first move", func() bool { return s.Broker.Count(s, s.Queue) > 0 })

		rival := s
		rival.Protocol = map[string]string{"amqp": "stomp", "stomp": "amqp", "openwire": "amqp"}[s.Protocol]
		result := rival.requeue(1).Result
		s.wantText(strings.Join(result.Problems, "\n"), "another requeue")
		want(s, "what the second run moved", result.Moved+s.Broker.Stats(s, s.Hold()).Enqueued, 0)

		want(s, "whether the first run goes on", first.Running(), true)
		first.Stop()
		s.requeue(0, "--from", "dead")
		s.wantSurvivors(150, 0)
	})
}

func TestAFullOrForbiddenTargetLosesNothing(t *testing.T) {
	t.Parallel()
	rig.RequireServers(t)
	clerk := rig.User{Name: "clerk", Password: "clerk-secret", Rights: map[string]rig.Right{
		"DEAD.>": rig.All, "HOLD.>": rig.All, "full.>": rig.All, "forbidden.>": rig.Read,
	}}
	broker := rig.StartBroker(t, rig.Classic6, rig.WithUsers(clerk), rig.WithQueueLimit("full.>", 100_000))
	asClerk := []string{"--username", clerk.Name, "--password", clerk.Password}
	asAdmin := []string{"--username", rig.AdminUser, "--password", rig.AdminPassword}
	for _, protocol := range rig.Protocols(rig.Classic6) {
		t.Run("forbidden-"+protocol, func(t *testing.T) {
			s := newEnv(t, protocol, broker)
			s.Queue = "forbidden." + s.Queue
			s.fill(s.Queue, 0, 300, rig.Text(""))
			s.wantText(strings.Join(s.requeue(1, asClerk...).Result.Problems, "\n"), "refused", s.Queue, s.Hold())
			s.wantCount(s.Hold(), 300)
			s.requeue(0, asAdmin...)
			s.wantSurvivors(300, 0)
		})
		t.Run("full-"+protocol, func(t *testing.T) {
			t.Parallel()
			s := newEnv(t, protocol, broker)
			s.Queue = "full." + s.Queue
			s.fill(s.Dead(), 0, 300, s.letter("exhausted"))
			args := s.requeueArgs(append(asClerk, "--from", "dead", "--rate", "200")...)
			run := rig.StartCLI(s, args...)
			run.WaitForLog("the target may be full")
			want(s, "the exit code", run.Stop(), 1)

			consumer := s.Judge.Consume(s, rig.ConsumerOptions{Queue: s.Queue, Lean: true})
			rig.Eventually(s, "the broker to drop its connection", func() bool { return broker.Stats(s, s.Dead()).Consumers == 0 })
			s.RunCLI(0, args...)
			broker.AwaitCount(s, s.Queue, 0)
			consumer.Stop()
			got := slices.Sorted(slices.Values(s.numbers(consumer.Deliveries())))
			if !s.transacts() {
				got = slices.Compact(got)
			}
			s.wantNumbers(got, span(0, 300))
		})
	}
}

func TestARerunWithOtherFlagsDoesItsOwnWork(t *testing.T) {
	onClassic(t, func(s env) {
		s.fill(s.Queue, 0, 40, rig.Text(""))
		run := rig.StartCLI(s, s.requeueArgs("--limit", "30", "--rate", "2")...)
		rig.Eventually(s, "the first to come back", func() bool { return s.Broker.Stats(s, s.Queue).Enqueued > 40 })
		want(s, "the exit code", run.Stop(), 1)
		s.awaitNoConsumers()
		want(s, "moved", s.requeue(0, "--limit", "5").Result.Moved, 5)
		s.wantNumbers(s.take(s.Queue), span(35, 5), span(0, 35))
	})
}
