package requeue

import (
	"testing"

	"redeliver/redelivery/move"
	"redeliver/redelivery/policy"
	"redeliver/redelivery/purge"
	"redeliver/test/rig"
)

func TestPurgeSparesAnOldMessageThatDiedAfterThePlan(t *testing.T) {
	onBoth(t, func(s env) {
		late := s.Judge.Send(s, s.Queue, rig.Text("late"))[0]
		s.fill(s.Dead(), 0, 3, s.letter("exhausted"))
		reader := s.reader()
		plan, err := purge.NewPlan(s.Context(), move.Mover{Reader: reader, Layout: policy.DefaultLayout}, purge.Request{Queue: s.Queue})
		s.Must(err)
		// One of the plan's goes, so that its count alone would not spare the other.
		s.Judge.Receive(s, s.Dead(), 1)
		_, err = reader.Broker.MoveByID(s.Context(), s.Queue, s.Dead(), late.ID)
		s.Must(err)

		result := plan.Run(s.Context(), nil)
		want(s, "deleted", result.Deleted, 2)
		want(s, "left", result.Leaves["not seen by the plan"], 1)
		want(s, "what stayed", s.Judge.Receive(s, s.Dead(), 1)[0].Text, "late")
	})
}

func TestPurgeFromAnotherQueue(t *testing.T) {
	onClassic(t, func(s env) {
		sandbox := "sandbox." + s.Queue
		s.fill(sandbox, 0, 1, rig.Text("").With("OriginalQueue", rig.String("billing")))
		s.fill(sandbox, 1, 450, s.letter("exhausted"))
		purge := s.args("dlq", "purge", s.Queue, "--from-queue", sandbox)
		// A browse of it ends at 400.
		s.wantText(s.RunCLI(1, purge...).Stdout, "399 messages from", "Only what the plan saw", "Broker")
		s.wantText(s.RunCLI(0, purge...).Stdout, "51 messages from")
		s.wantCount(sandbox, 1)

		config := rig.WriteConfig(s, rig.Config(s.BrokerURL(), "redis://"+rig.Loopback(rig.FreePort(s)), "queues:\n  \"mail.>\": {}\n"))
		for _, live := range []string{s.Queue, s.Intake(), s.Hold(), "RETRY.billing", "HOLD.billing", "mail.out"} {
			s.wantText(s.RunCLI(2, "dlq", "purge", s.Queue, "--from-queue", live, "--yes", "-c", config).Stderr, "live messages")
		}
	})
}

func TestPurgeDeletesOnlyWhatIsPicked(t *testing.T) {
	onBoth(t, func(s env) {
		s.fill(s.Dead(), 0, 300, s.letter("exhausted"))
		s.fill(s.Dead(), 300, 300, s.letter("expired"))
		s.fill(s.Dead(), 600, 10, s.letter("stuck"))
		purge := func(flags ...string) report[purge.Plan, purge.Result] {
			return decode[purge.Plan, purge.Result](s, s.RunCLI(0, s.args(append([]string{"dlq", "purge", s.Queue, "--json"}, flags...)...)...))
		}
		want(s, "the dry run's count", *purge("--dry-run").Plan.Messages, 610)
		want(s, "deleted", purge("--reason", "expired").Result.Deleted, 300)
		s.wantUntouched(s.Dead(), span(0, 300), span(600, 10))

		s.fill(s.Dead(), 0, 700, s.letter("stale"))
		want(s, "deleted with no filter", purge().Result.Deleted, 700)
		s.wantCount(s.Dead(), 0)
		s.wantCount(s.Queue, 0)
	})
}
