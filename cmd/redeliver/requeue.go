package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"redeliver/redelivery/move"
	"redeliver/redelivery/report"
	"redeliver/redelivery/requeue"
)

func init() { commands = append(commands, newRequeueCommand) }

func newRequeueCommand() *cobra.Command {
	var request requeue.Request
	cmd := &cobra.Command{
		Use:   "requeue QUEUE",
		Short: "Get a stuck backlog moving, or put dead letters back",
		Long: `Put a queue's backlog back as clean messages, in order, and make its retries waiting in Redis due now.
The backlog goes out to the queue's hold queue and back. If that is interrupted, the same command finishes it.
It needs no sidecar and no configuration file: --broker is enough.
It exits 1 if anything that should have moved has not, such as the messages that consumers hold.`,
		Example: `  redeliver requeue orders --broker amqp://localhost:5672
  redeliver requeue orders --release-held --management http://localhost:8161/api/jolokia
  redeliver requeue orders --from dead --cause timeout --since 6h --rate 50
  redeliver requeue orders --from-queue ActiveMQ.DLQ --dry-run`,
		Args: cobra.MatchAll(oneQueue, checkRequeueFlags),
		RunE: withServers(withConsent(flaggedTarget), func(cmd *cobra.Command, args []string, s servers) error {
			request.Queue, request.FromDead, request.Unattended = args[0], cmd.Flag("from").Value.String() == "dead", isUnattended(cmd)
			return runRequeue(cmd, s, request)
		}),
	}
	flags := cmd.Flags()
	flags.String("from", "backlog", "the `source`: backlog, or dead for the queue's dead letters")
	addFromQueueFlag(cmd, &request.FromQueue, "take QUEUE's messages out of this other `queue`")
	flags.StringVar(&request.To, "to", "", "send them to this `queue`, such as a sandbox, instead")
	flags.BoolVar(&request.AllReasons, "all-reasons", false, "take expired and stale dead letters, and the broker's duplicates, too")
	flags.IntVar(&request.Limit, "limit", 0, "move at most this `many`")
	flags.Float64Var(&request.PerSecond, "rate", 0, "deliver at most this `many` a second")
	flags.BoolVar(&request.ReleaseHeld, "release-held", false, "close the connections that hold messages of the backlog; needs management")
	cmd.MarkFlagsMutuallyExclusive("from", "from-queue")
	addFilterFlags(cmd, &request.Filter)
	addTargetFlags(cmd)
	addConsentFlag(cmd)
	addConfirmFlags(cmd)
	addJSONFlag(cmd)
	return cmd
}

func checkRequeueFlags(cmd *cobra.Command, _ []string) error {
	if from := cmd.Flag("from").Value.String(); from != "backlog" && from != "dead" {
		return fmt.Errorf("--from is %q; use backlog or dead, or name a queue with --from-queue", from)
	}
	// In a request the zero value of these means the live queue, or no bound.
	for _, name := range []string{"to", "limit", "rate"} {
		if flag := cmd.Flag(name); flag.Changed && flag.Value.String() == flag.DefValue {
			return fmt.Errorf("--%s cannot be %q; leave it out instead", name, flag.DefValue)
		}
	}
	return nil
}

func runRequeue(cmd *cobra.Command, s servers, request requeue.Request) error {
	plan, err := requeue.NewPlan(cmd.Context(), s.Mover, request)
	if err != nil {
		return planError(err)
	}
	m := moveCommand[*requeue.Plan, requeue.Result]{plan: plan, printPlan: printRequeuePlan}
	if !plan.Empty() {
		m.question = "Requeue them?"
	}
	m.run = func(progress func(move.Progress)) (requeue.Result, move.Remarks) {
		result := plan.Run(cmd.Context(), progress)
		return result, result.Remarks
	}
	m.printResult = func(w io.Writer, result requeue.Result) { printRequeueResult(w, plan, result) }
	return m.execute(cmd)
}

func printRequeuePlan(w io.Writer, plan *requeue.Plan) {
	fmt.Fprintf(w, "Broker\t%s\nFrom\t%s", printable(plan.Broker), printable(plan.Source))
	if plan.Depth != nil {
		fmt.Fprintf(w, ", which has %s", messageCount(*plan.Depth))
	}
	fmt.Fprintf(w, "\nTo\t%s", printable(plan.Target))
	if plan.Via != "" {
		fmt.Fprintf(w, ", by way of %s", printable(plan.Via))
	}
	fmt.Fprintf(w, "\nMoves\t%s\n", describeCount(plan.Count))
	if parked := plan.Parked.Messages; parked != nil && *parked > 0 {
		fmt.Fprintf(w, "Finishes\tan interrupted run, which left %s in %s\n", describeCount(plan.Parked), printable(plan.Via))
	}
	printLeaves(w, "Leaves", plan.Leaves)
	if plan.Retries != nil && *plan.Retries == 0 {
		fmt.Fprintln(w, "Retries\tnone waits in Redis")
	} else if plan.Retries != nil {
		fmt.Fprintf(w, "Retries\t%d in Redis become due now, with their counts reset\n", *plan.Retries)
	}
	label := "Held by"
	if plan.Release {
		label = "Closes"
	}
	for _, holder := range plan.Holders {
		others := "no other queue"
		if len(holder.OtherQueues) > 0 {
			others = "also " + strings.Join(holder.OtherQueues, ", ")
		}
		fmt.Fprintf(w, "%s\t%s\n", label, printable(fmt.Sprintf("%s at %s: %s %s; it serves %s",
			holder.ID, holder.RemoteAddress, report.Number(holder.Consumers, "consumer holds", "consumers hold"), messageCount(holder.Held), others)))
	}
	printSentences(w, "Note", plan.Notes)
}

func printRequeueResult(w io.Writer, plan *requeue.Plan, result requeue.Result) {
	fmt.Fprintf(w, "Moved\t%s from %s to %s\n", messageCount(result.Moved), printable(plan.Source), printable(plan.Target))
	printLeaves(w, "Left", result.Leaves)
	if result.Retries != nil {
		fmt.Fprintf(w, "Retries\t%d made due\n", *result.Retries)
	}
	for _, closed := range result.Closed {
		fmt.Fprintf(w, "Closed\t%s\n", printable(closed.ID))
	}
	if plan.Empty() && len(result.Leaves) == 0 && plan.Depth == nil {
		fmt.Fprintf(w, "%s is empty, or there is no queue of that name.\n", printable(plan.Source))
	}
}
