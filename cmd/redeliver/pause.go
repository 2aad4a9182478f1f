package main

import (
	"cmp"
	"fmt"
	"io"

	"redeliver/redelivery/report"

	"github.com/spf13/cobra"

	"redeliver/redelivery/binding"
	"redeliver/redelivery/pause"
)

func newPauseCommand() *cobra.Command {
	return asPauseCommand(true, &cobra.Command{
		Use:   "pause QUEUE",
		Short: "Hold a queue's retries",
		Long: `Stop every sidecar from sending a queue's retries, until resume. Its failures are still taken and stored,
new messages flow as usual, and max_age keeps counting.`,
		Example: "  redeliver pause orders",
	})
}

func newResumeCommand() *cobra.Command {
	return asPauseCommand(false, &cobra.Command{
		Use:     "resume QUEUE",
		Short:   "Release a paused queue's retries",
		Long:    "End a pause. Retries that fell due meanwhile go out now, at the policy's rate.",
		Example: "  redeliver resume orders",
	})
}

func asPauseCommand(paused bool, cmd *cobra.Command) *cobra.Command {
	cmd.Args = oneQueue
	addJSONFlag(cmd)
	cmd.RunE = withServers(configuredTarget, func(cmd *cobra.Command, args []string, s servers) error {
		state, err := pause.Set(cmd.Context(), s.Schedule, s.policies(), args[0], paused)
		if err != nil {
			return err
		}
		sharers, err := binding.ReadSharers(cmd.Context(), s.Schedule)
		if err != nil {
			return err
		}
		state.Problem = sharers.Problem(s.Layout.IntakeOf(state.Queue))
		return cmp.Or(printReport(cmd, state, printPauseState), failIf(state.Problem != ""))
	})
	return cmd
}

func printPauseState(w io.Writer, state pause.State) {
	news := map[[2]bool]string{
		{true, true}: "is paused", {true, false}: "was already paused",
		{false, true}: "is resumed", {false, false}: "was not paused",
	}[[2]bool{state.Paused, state.Changed}]
	fmt.Fprintf(w, "%s %s. Retries waiting: %d\n", report.Printable(state.Queue), news, state.Waiting)
	if state.Problem != "" {
		report.PrintSentences(w, "NOT DONE",
			[]string{state.Problem + ". Run this with that schedule's configuration too."})
	}
}
