package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"redeliver/redelivery/move"
	"redeliver/redelivery/requeue"
)

func newRequeueCommand() *cobra.Command {
	var request requeue.Request
	cmd := &cobra.Command{
		Use:   "requeue QUEUE",
		Short: "Get a stuck backlog moving, or put dead letters back",
		Long: `Put a queue's backlog back as clean messages, in order, and make its retries waiting in Redis due now.
The backlog goes out to the queue's hold queue and back. If that is interrupted, the same command finishes it.
It needs no sidecar and no configuration file: --broker is enough.
It exits 1 if anything that should have moved has not, such as the messages that consumers hold.`,
		Example: `  redeliver requeue orders --broker tcp://localhost:61616
  redeliver requeue orders --release-held --management http://localhost:8161/api/jolokia
  redeliver requeue orders --from dead --cause timeout --since 6h --rate 50
  redeliver requeue orders --from-queue ActiveMQ.DLQ --dry-run`,
		Args: cobra.MatchAll(oneQueue, checkRequeueFlags),
		RunE: withServers(withConsent(flaggedTarget), func(cmd *cobra.Command, args []string, s servers) error {
			request.Queue, request.Unattended = args[0], isUnattended(cmd)
			request.FromDead = flagText(cmd, "from") == "dead"
			plan, err := requeue.NewPlan(cmd.Context(), s.Mover, request)
			if err != nil {
				return err
			}
			return moveCommand[*requeue.Plan, requeue.Result]{
				plan: plan, printPlan: plan.Print, question: "Requeue them?", nothingToDo: plan.Empty(),
				run: plan.Run, printResult: plan.PrintResult,
				remarks: func(result requeue.Result) move.Remarks { return result.Remarks },
			}.execute(cmd)
		}),
	}
	flags := cmd.Flags()
	flags.String("from", "backlog", "the `source`: backlog, or dead for the queue's dead letters")
	addFromQueueFlag(cmd, &request.FromQueue, "take QUEUE's messages out of this other `queue`")
	flags.StringVar(&request.To, "to", "", "send them to this `queue`, such as a sandbox, instead")
	flags.BoolVar(&request.AllReasons, "all-reasons", false,
		"take expired and stale dead letters, and the broker's duplicates, too")
	flags.IntVar(&request.Limit, "limit", 0, "move at most this `many`")
	flags.Float64Var(&request.PerSecond, "rate", 0, "deliver at most this `many` a second")
	flags.BoolVar(&request.ReleaseHeld, "release-held", false,
		"close the connections that hold messages of the backlog; needs management")
	cmd.MarkFlagsMutuallyExclusive("from", "from-queue")
	addFilterFlags(cmd, &request.Filter)
	addTargetFlags(cmd)
	addConsentFlag(cmd)
	addConfirmFlags(cmd)
	addJSONFlag(cmd)
	return cmd
}

func checkRequeueFlags(cmd *cobra.Command, _ []string) error {
	if from := flagText(cmd, "from"); from != "backlog" && from != "dead" {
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
