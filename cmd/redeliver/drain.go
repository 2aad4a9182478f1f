package main

import (
	"errors"
	"fmt"
	"io"

	"redeliver/redelivery/report"

	"github.com/spf13/cobra"

	"redeliver/redelivery/drain"
	"redeliver/redelivery/move"
)

func newDrainCommand() *cobra.Command {
	var request drain.Request
	var all bool
	cmd := &cobra.Command{
		Use:   "drain QUEUE|--all",
		Short: "Empty the schedule and intake, to retire a queue or the sidecar",
		Long: `Send every retry waiting in Redis, and every failure in the intake, back to its queue now.
What the sidecar would not retry is dead-lettered. It exits 0 only when both are empty.`,
		Example: `  redeliver drain orders
  redeliver drain --all --dead-letter --yes`,
		Args: func(cmd *cobra.Command, args []string) error {
			if all == (len(args) > 0) {
				return errors.New("name one queue, or give --all")
			}
			if all {
				return nil
			}
			request.Queue = args[0]
			return oneQueue(cmd, args)
		},
		RunE: withServers(withConsent(configuredTarget), func(cmd *cobra.Command, _ []string, s servers) error {
			plan, err := drain.NewPlan(cmd.Context(), s.Mover, s.policies(), request)
			if err != nil {
				return err
			}
			if err := s.Binder().Check(cmd.Context()); err != nil {
				return err
			}
			return moveCommand[*drain.Plan, drain.Result]{
				plan: plan, printPlan: func(w io.Writer) { printDrainPlan(w, plan) },
				question: "Drain them?", run: plan.Run,
				remarks: func(result drain.Result) move.Remarks { return result.Remarks },
				printResult: func(w io.Writer, result drain.Result) {
					fmt.Fprintf(w, "Returned\t%s\n", report.MessageCount(result.Returned))
					fmt.Fprintf(w, "Dead-lettered\t%s\n", report.MessageCount(result.DeadLettered))
				},
			}.execute(cmd)
		}),
	}
	cmd.Flags().BoolVar(&all, "all", false, "drain every queue")
	cmd.Flags().BoolVar(&request.DeadLetter, "dead-letter", false, "dead-letter everything, and send nothing back")
	addConsentFlag(cmd)
	addConfirmFlags(cmd)
	addJSONFlag(cmd)
	return cmd
}

func printDrainPlan(w io.Writer, plan *drain.Plan) {
	fmt.Fprintf(w, "Broker\t%s\n", report.Printable(plan.Broker))
	for _, queue := range plan.Schedules {
		fmt.Fprintf(w, "Schedule\t%s\t%s, to %s\n",
			report.Printable(queue.Queue), report.MessageCount(queue.Retries), report.Printable(queue.Target))
	}
	for _, intake := range plan.Intakes {
		name := report.Printable(intake.Intake)
		fmt.Fprintf(w, "Intake\t%s\t%s\n", name, report.Estimate(intake.Messages, intake.AtLeast))
		report.PrintLeaves(w, "Leaves\t"+name, intake.Leaves)
	}
	report.PrintSentences(w, "Note", plan.Notes)
}
