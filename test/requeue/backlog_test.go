package requeue

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"redeliver/redelivery/requeue"
	"redeliver/test/rig"
)

func TestBacklogComesBackCleanAndInOrder(t *testing.T) {
	onBoth(t, func(s env) {
		retried := rig.Text("").With("RetryAttempt", rig.Int(7)).With("CamelRedelivered", rig.Bool(true)).With("customer", rig.String("ünï"))
		retried.CorrelationID, retried.TTL = "c-1", time.Hour
		s.fill(s.Queue, 0, 1200, retried)
		before := s.Judge.Browse(s, s.Queue)[0]

		dry := s.RunCLI(0, s.requeueArgs("--dry-run")...)
		s.wantText(dry.Stdout, s.Hold(), "nothing was changed")
		want(s, "whether the plan states STOMP's limits", strings.Contains(dry.Stdout, "Over STOMP"), s.Protocol == "stomp")
		unconfirmed := s.RunCLI(2, "requeue", s.Queue, "--accept-stomp-limits", "--broker", s.BrokerURL())
		s.wantText(unconfirmed.Stderr, "--yes")
		if first := s.Judge.Browse(s, s.Queue)[0]; first.ID != before.ID || first.Redelivered {
			s.Fatalf("a plan alone touched %+v", first)
		}

		result := s.requeue(0).Result
		want(s, "moved", result.Moved, 1200)
		want(s, "held", *result.Held, 0)
		s.wantCount(s.Hold(), 0)
		s.wantCount("HOLD.redeliver-lock."+s.Queue, 0)
		after := s.Judge.Browse(s, s.Queue)[0]
		got := []string{after.Property("OriginalMessageId"), after.Property("customer"), after.CorrelationID, after.Property("RetryAttempt"), after.Property("CamelRedelivered")}
		if s.Broker.Kind == rig.Artemis && s.Protocol == "stomp" {
			// Artemis shows STOMP its own number for a message.
			got[0] = before.ID
		}
		if !slices.Equal(got, []string{before.ID, "ünï", "c-1", "", ""}) || after.ID == before.ID || after.Expiration == 0 {
			s.Errorf("%+v came back as %+v", before, after)
		}
		s.wantNumbers(s.take(s.Queue), span(0, 1200))
	})
}

func TestItEndsWhileProducersKeepSending(t *testing.T) {
	onBoth(t, func(s env) {
		// With no timestamps, only having caught up can end it.
		template := rig.Message{NoTimestamp: s.Protocol == "amqp"}
		s.fill(s.Queue, 0, 600, template)
		run, sent := rig.StartCLI(s, s.requeueArgs()...), 600
		for ; run.Running(); sent += 10 {
			s.Judge.SendNumbered(s, s.Queue, rig.Numbered{First: sent, Count: 10, PerSecond: 50, Template: template})
			if sent > 5000 {
				s.Fatalf("it does not end:\n%s", run.Output())
			}
		}
		want(s, "the exit code", run.Wait(), 0)
		got := s.take(s.Queue)
		s.wantNumbers(slices.DeleteFunc(slices.Clone(got), func(n int) bool { return n >= 600 }), span(0, 600))
		s.wantNumbers(slices.Sorted(slices.Values(got)), span(0, sent))
	})
}

func TestWhatAFilterOrLimitLeavesInTheBacklogIsUntouched(t *testing.T) {
	onBoth(t, func(s env) {
		sandbox := "sandbox." + s.Queue
		s.fill(s.Queue, 0, 250, rig.Text(""))
		s.fill(s.Queue, 250, 20, rig.Text("").With("tenant", rig.String("o'brien")))
		s.fill(s.Queue, 270, 30, rig.Text(""))
		want(s, "moved by filter", s.requeue(0, "--header", "tenant=o'brien", "--to", sandbox).Result.Moved, 20)
		want(s, "moved by limit", s.requeue(0, "--limit", "5", "--to", sandbox).Result.Moved, 5)
		s.wantUntouched(s.Queue, span(5, 245), span(270, 30))

		s.fill(sandbox, 900, 1, rig.Text("").With("OriginalQueue", rig.String("billing")))
		result := s.requeue(0, "--from-queue", sandbox).Result
		want(s, "what was left of other queues", result.Leaves["from another queue"], 1)
		s.wantNumbers(s.take(s.Queue), span(250, 20), span(0, 5))
		s.wantUntouched(sandbox, span(900, 1))
	})
}

func TestWhatCannotBeCarriedStaysAndIsCounted(t *testing.T) {
	onClassicWithLimits(t, func(s env) {
		stubborn := []rig.Message{{Body: rig.NoBody}, {Body: rig.NoBody}}
		if s.Protocol == "stomp" {
			stubborn = []rig.Message{{Body: rig.MapBody, Map: map[string]rig.Value{"total": rig.Int(5)}}, {Text: "grouped", Group: "g"}}
		}
		for _, source := range []string{s.Queue, s.Dead()} {
			s.fill(source, 0, 10, rig.Text(""))
			// The second lies beyond what a browse of the work queue shows.
			sent := s.Judge.Send(s, source, stubborn[1])
			s.fill(source, 10, 500, rig.Text(""))
			sent = append(sent, s.Judge.Send(s, source, stubborn[0])...)
			s.fill(source, 510, 10, rig.Text(""))

			from := map[string]string{s.Queue: "backlog", s.Dead(): "dead"}[source]
			result := s.requeue(1, "--from", from, "--to", "to."+source[:4]+s.Queue).Result
			want(s, from+": left", result.Leaves["cannot be carried unchanged"], 2)
			s.wantNumbers(s.take("to."+source[:4]+s.Queue), span(0, 520))
			s.wantCount(source, 2)
			for i, got := range s.Judge.Browse(s, source) {
				if differences := rig.Diff(sent[i], got); len(differences) > 0 || got.ID != sent[i].ID {
					s.Errorf("%s: it changed: %v", from, differences)
				}
			}
		}
	})
}

func TestAMistypedNameIsNoSuccessStory(t *testing.T) {
	onClassic(t, func(s env) {
		for _, from := range []string{"backlog", "dead"} {
			s.wantText(s.RunCLI(0, s.requeueArgs("--from", from)...).Stdout, "0 messages", "no queue of that name")
			s.wantText(s.RunCLI(1, s.requeueArgs("--from", from, s.management())...).Stderr, "the broker has n", s.Queue)
		}
	})
}

func TestManagementThatRefusesIsNoObstacle(t *testing.T) {
	onClassic(t, func(s env) {
		s.fill(s.Queue, 0, 3, rig.Text(""))
		s.wantText(s.RunCLI(0, s.requeueArgs("--management", s.Broker.JolokiaURL)...).Stdout, "without management", "access denied")
		s.wantNumbers(s.take(s.Queue), span(0, 3))
	})
}

func TestRequeueMakesWaitingRetriesDueAfresh(t *testing.T) {
	onClassic(t, func(s env) {
		config := rig.Config(s.BrokerURL(), rig.StartRedis(s).URL(), fmt.Sprintf("queues:\n  %s: {delays: [1h]}\n", s.Queue))
		sidecar := rig.StartSidecar(s, config)
		s.fail(3, rig.Text("").With("OriginalQueue", rig.String(s.Queue)).With("RetryAttempt", rig.Int(9)))
		s.Broker.AwaitCount(s, s.Intake(), 0)

		result := decode[requeue.Plan, requeue.Result](s, s.RunCLI(0, "requeue", s.Queue, "-c", sidecar.ConfigPath, "--yes", "--json")).Result
		want(s, "the retries made due", *result.Retries, 3)
		for _, retry := range s.Judge.Receive(s, s.Queue, 3) {
			want(s, "RetryAttempt", retry.Property("RetryAttempt"), "1")
		}
	})
}
