package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"redeliver/redelivery/drain"
	"redeliver/redelivery/move"
)

func init() { commands = append(commands, newDrainCommand) }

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
		RunE: withServers(withConsent(configuredTarget), func(cmd *cobra.Command, _ []string, s servers) error { return runDrain(cmd, s, request) }),
	}
	cmd.Flags().BoolVar(&all, "all", false, "drain every queue")
	cmd.Flags().BoolVar(&request.DeadLetter, "dead-letter", false, "dead-letter everything, and send nothing back")
	addConsentFlag(cmd)
	addConfirmFlags(cmd)
	addJSONFlag(cmd)
	return cmd
}

func runDrain(cmd *cobra.Command, s servers, request drain.Request) error {
	plan, err := drain.NewPlan(cmd.Context(), s.Mover, s.policies(), request)
	if err != nil {
		return planError(err)
	}
	if err := s.Binder().Check(cmd.Context()); err != nil {
		return conflictError(err)
	}
	return moveCommand[*drain.Plan, drain.Result]{
		plan: plan, printPlan: printDrainPlan, question: "Drain them?",
		run: func(progress func(move.Progress)) (drain.Result, move.Remarks) {
			result := plan.Run(cmd.Context(), progress)
			return result, result.Remarks
		},
		printResult: func(w io.Writer, result drain.Result) {
			fmt.Fprintf(w, "Returned\t%s\nDead-lettered\t%s\n", messageCount(result.Returned), messageCount(result.DeadLettered))
		},
	}.execute(cmd)
}

func printDrainPlan(w io.Writer, plan *drain.Plan) {
	fmt.Fprintf(w, "Broker\t%s\n", printable(plan.Broker))
	for _, queue := range plan.Schedules {
		fmt.Fprintf(w, "Schedule\t%s\t%s, to %s\n", printable(queue.Queue), messageCount(queue.Retries), printable(queue.Target))
	}
	for _, intake := range plan.Intakes {
		fmt.Fprintf(w, "Intake\t%s\t%s\n", printable(intake.Intake), describeCount(intake.Count))
		printLeaves(w, "Leaves\t"+printable(intake.Intake), intake.Leaves)
	}
	printSentences(w, "Note", plan.Notes)
}
