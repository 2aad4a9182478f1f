package main

import (
	"fmt"
	"io"

	"redeliver/redelivery/report"

	"github.com/spf13/cobra"

	"redeliver/redelivery/move"
	"redeliver/redelivery/purge"
)

func newPurgeCommand() *cobra.Command {
	var request purge.Request
	cmd := &cobra.Command{
		Use:   "purge QUEUE",
		Short: "Delete a queue's dead letters for good",
		Long:  "Delete a queue's dead letters, or those that a filter picks. Any that the plan did not see stay.",
		Example: `  redeliver dlq export orders > orders.jsonl && redeliver dlq purge orders
  redeliver dlq purge orders --reason expired --until 720h --yes`,
		Args: oneQueue,
		RunE: withServers(flaggedTarget, func(cmd *cobra.Command, args []string, s servers) error {
			request.Queue, request.Policies = args[0], s.policies()
			plan, err := purge.NewPlan(cmd.Context(), s.Mover, request)
			if err != nil {
				return err
			}
			source := report.Printable(plan.Source)
			return moveCommand[*purge.Plan, purge.Result]{
				plan: plan, question: "Delete them for good?", nothingToDo: plan.Empty(), run: plan.Run,
				remarks: func(result purge.Result) move.Remarks { return result.Remarks },
				printPlan: func(w io.Writer) {
					fmt.Fprintf(w, "Broker\t%s\nFrom\t%s\n", report.Printable(plan.Broker), source)
					fmt.Fprintf(w, "Deletes\t%s\n", report.Estimate(plan.Messages, plan.AtLeast))
					report.PrintLeaves(w, "Leaves", plan.Leaves)
				},
				printResult: func(w io.Writer, result purge.Result) {
					fmt.Fprintf(w, "Deleted\t%s from %s\n", report.MessageCount(result.Deleted), source)
					report.PrintLeaves(w, "Left", result.Leaves)
				},
			}.execute(cmd)
		}),
	}
	addFromQueueFlag(cmd, &request.FromQueue, "delete QUEUE's messages from this other `queue`, such as ActiveMQ.DLQ")
	addFilterFlags(cmd, &request.Filter)
	addTargetFlags(cmd)
	addConfirmFlags(cmd)
	addJSONFlag(cmd)
	return cmd
}
