package requeue

import (
	"os"
	"strconv"
	"testing"
	"time"

	"redeliver/test/rig"
)

func TestDeadLettersGoBackExceptTheExpiredAndStale(t *testing.T) {
	onBoth(t, func(s env) {
		s.fill(s.Dead(), 0, 250, s.letter("stale"))
		s.fill(s.Dead(), 250, 600, s.letter("exhausted"))
		s.fill(s.Dead(), 850, 2, s.letter("expired"))

		got := s.requeue(0, "--from", "dead")
		want(s, "the plan's count", *got.Plan.Messages, 600)
		want(s, "the stale ones in the plan", got.Plan.Leaves["stale (--all-reasons takes them)"], 250)
		want(s, "moved", got.Result.Moved, 600)
		first := s.Judge.Browse(s, s.Queue)[0]
		want(s, "the dead letter's headers", first.Property("DeadLetterReason")+first.Property("DeadLetterCause")+first.Property("DeadLetterRetries"), "")

		want(s, "moved when asked", s.requeue(0, "--from", "dead", "--reason", "expired").Result.Moved, 2)
		start := time.Now()
		want(s, "moved at a rate", s.requeue(0, "--from", "dead", "--all-reasons", "--limit", "45", "--rate", "20").Result.Moved, 45)
		if took := time.Since(start); took < 2*time.Second {
			s.Errorf("45 messages at 20 a second took %s", took)
		}
		s.wantNumbers(s.take(s.Queue), span(250, 602), span(0, 45))
		s.wantUntouched(s.Dead(), span(45, 205))
	})
}

func TestDeadLettersThatComeMeanwhileStay(t *testing.T) {
	onBoth(t, func(s env) {
		s.fill(s.Dead(), 0, 60, s.letter("exhausted"))
		run := rig.StartCLI(s, s.requeueArgs("--from", "dead", "--rate", "20")...)
		rig.Eventually(s, "the first move", func() bool { return s.Broker.Count(s, s.Queue) > 0 })
		s.fill(s.Dead(), 60, 5, s.letter("exhausted"))
		want(s, "the exit code", run.Wait(), 0)
		s.wantNumbers(s.take(s.Queue), span(0, 60))
		s.wantUntouched(s.Dead(), span(60, 5))
	})
}

// A broker with a policyEntry shows 400 messages of its DLQ, and tells AMQP nothing of their origin.
func TestAnOldSharedDLQ(t *testing.T) {
	t.Parallel()
	rig.RequireServers(t)
	broker := rig.StartBroker(t, rig.Classic6, rig.ReplaceXML(`individualDeadLetterStrategy queuePrefix="RETRY."`, "sharedDeadLetterStrategy"), rig.WithJolokia())
	const dlq = "ActiveMQ.DLQ"
	// STOMP comes last, since it changes the order of what it passes over in so long a queue.
	envs := []env{newEnv(t, "amqp", broker), newEnv(t, "openwire", broker), newEnv(t, "stomp", broker)}
	total := 0
	die := func(s env, first, count int) {
		consumer := s.Judge.Consume(s, rig.ConsumerOptions{Queue: s.Queue, Down: true, Lean: true})
		defer consumer.Stop()
		s.fill(s.Queue, first, count, rig.Text(""))
		total += count
		broker.AwaitCount(t, dlq, total)
	}
	for _, s := range envs {
		die(s, 0, 5)
	}
	envs[0].fill(dlq, 0, 3000, rig.Text("").With("OriginalQueue", rig.String("billing")))
	total += 3000
	// Camel has forwarded this header from a queue that the message did not fail in.
	other := newEnv(t, "", broker)
	other.Judge.Consume(t, rig.ConsumerOptions{Queue: other.Queue, Down: true})
	other.fill(other.Queue, 99, 1, rig.Text("").With("OriginalQueue", rig.String(envs[0].Queue)))
	total++
	for _, s := range envs {
		die(s, 5, 5)
	}
	for _, s := range envs {
		got := s.requeue(0, "--from-queue", dlq, s.management())
		want(s, s.Protocol+": the plan's count", *got.Plan.Messages, 5)
		want(s, s.Protocol+": whether the plan says at least", got.Plan.AtLeast, true)
		total -= 10
		want(s, s.Protocol+": left", got.Result.Leaves["from another queue"], total)
		s.wantNumbers(s.take(s.Queue), span(0, 10))
		s.wantCount(dlq, total)
	}
}

// REDELIVER_REQUEUE_SIZE=100000 runs this at the size that the manual quotes.
func TestALongDeadLetterQueue(t *testing.T) {
	size, err := strconv.Atoi(os.Getenv("REDELIVER_REQUEUE_SIZE"))
	if err != nil {
		size = 4000
	}
	t.Parallel()
	rig.EachProtocol(t, rig.Classic6, func(t *testing.T, protocol string) {
		s := newEnv(t, protocol, rig.SharedBroker(t, rig.Classic6))
		s.fill(s.Dead(), 0, size, s.letter("exhausted"))

		start := time.Now()
		found := s.requeue(0, "--from", "dead", "--header", "seq="+strconv.Itoa(size/2))
		s.Logf("one match among %d: %s", size, time.Since(start))
		want(s, "left by the filter", found.Result.Leaves["not matching the filter"], size-1)
		s.wantNumbers(s.take(s.Queue), span(size/2, 1))

		start = time.Now()
		run := rig.StartCLI(s, s.requeueArgs("--from", "dead")...)
		peak := run.WaitForPeakMemory(20 * time.Minute)
		s.Logf("%d messages: %s, %d MB", size, time.Since(start), peak>>20)
		if want(s, "the exit code", run.Wait(), 0); peak == 0 || peak > 100<<20 && !rig.Race {
			s.Errorf("it took %d MB", peak>>20)
		}
		s.wantNumbers(s.take(s.Queue), span(0, size/2), span(size/2+1, size-size/2-1))
		s.wantCount(s.Dead(), 0)
	})
}

func TestTheBrokersDuplicatesStayUnlessAskedFor(t *testing.T) {
	onClassic(t, func(s env) {
		const cause = "duplicate from store for queue://orders"
		s.fill(s.Dead(), 0, 1, s.letter("not-retryable").With("DeadLetterCause", rig.String(cause)))
		s.fill(s.Dead(), 1, 1, rig.Text("").With("dlqDeliveryFailureCause", rig.String("java.lang.Throwable: "+cause)))
		s.fill(s.Dead(), 2, 1, s.letter("not-retryable"))
		want(s, "moved", s.requeue(0, "--from", "dead").Result.Moved, 1)
		want(s, "moved when asked", s.requeue(0, "--from", "dead", "--all-reasons").Result.Moved, 2)
		s.wantNumbers(s.take(s.Queue), span(2, 1), span(0, 2))
	})
}
