package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"redeliver/redelivery/move"
	"redeliver/redelivery/purge"
)

func init() { dlqCommands = append(dlqCommands, newPurgeCommand) }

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
			return runPurge(cmd, s, request)
		}),
	}
	addFromQueueFlag(cmd, &request.FromQueue, "delete QUEUE's messages from this other `queue`, such as ActiveMQ.DLQ")
	addFilterFlags(cmd, &request.Filter)
	addTargetFlags(cmd)
	addConfirmFlags(cmd)
	addJSONFlag(cmd)
	return cmd
}

func runPurge(cmd *cobra.Command, s servers, request purge.Request) error {
	plan, err := purge.NewPlan(cmd.Context(), s.Mover, request)
	if err != nil {
		return planError(err)
	}
	m := moveCommand[*purge.Plan, purge.Result]{plan: plan}
	if !plan.Empty() {
		m.question = "Delete them for good?"
	}
	m.printPlan = func(w io.Writer, plan *purge.Plan) {
		fmt.Fprintf(w, "Broker\t%s\nFrom\t%s\nDeletes\t%s\n", printable(plan.Broker), printable(plan.Source), describeCount(plan.Count))
		printLeaves(w, "Leaves", plan.Leaves)
	}
	m.run = func(progress func(move.Progress)) (purge.Result, move.Remarks) {
		result := plan.Run(cmd.Context(), progress)
		return result, result.Remarks
	}
	m.printResult = func(w io.Writer, result purge.Result) {
		fmt.Fprintf(w, "Deleted\t%s from %s\n", messageCount(result.Deleted), printable(plan.Source))
		printLeaves(w, "Left", result.Leaves)
	}
	return m.execute(cmd)
}
