package main

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"redeliver/redelivery/report"

	"github.com/spf13/cobra"

	"redeliver/redelivery/policy"
	"redeliver/redelivery/status"
)

func newStatusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status [QUEUE...]",
		Short: "Show each queue's retries, dead letters and backlog",
		Long: `Show each queue's waiting retries, dead letters and backlog, and call out what needs a person.
Messages in flight, and so stalls, are seen only with management. While a queue has messages pending
and completes none, the command watches it for --stall-after.

Exits 1 if it finds a problem. Dead letters alone are none.`,
		Example: `  redeliver status
  redeliver status orders --json
  redeliver status --broker tcp://localhost:61616 --management http://localhost:8161/api/jolokia`,
		Args: func(_ *cobra.Command, queues []string) (err error) {
			for _, queue := range queues {
				err = errors.Join(err, policy.CheckQueueName(queue))
			}
			return err
		},
		RunE: withServers(flaggedTarget, runStatus),
	}
	cmd.Flags().Duration("stall-after", status.DefaultStallAfter,
		"how long a queue may complete nothing before it counts as stalled")
	addJSONFlag(cmd)
	addTargetFlags(cmd)
	return cmd
}

func runStatus(cmd *cobra.Command, queues []string, s servers) error {
	monitor := s.newMonitor()
	monitor.StallAfter, _ = cmd.Flags().GetDuration("stall-after")
	if monitor.StallAfter <= 0 {
		return usageError{errors.New("--stall-after must be above zero")}
	}
	if s.Config == nil && !s.Broker.Managed() && len(queues) == 0 {
		return usageError{errors.New("with no configuration and no --management, name the queues to show")}
	}
	snapshot := monitor.Status(cmd.Context(), queues...)
	if err := printReport(cmd, snapshot, printStatus); err != nil {
		return err
	}
	if !s.Broker.Managed() && !wantsJSON(cmd) {
		fmt.Fprintln(cmd.ErrOrStderr(),
			"Exact counts, messages in flight and stalls need broker.management, or --management.")
	}
	return failIf(len(snapshot.Problems) > 0)
}

func printStatus(w io.Writer, snapshot status.Report) {
	fmt.Fprintln(w, "QUEUE\tWAITING\tNEXT DUE\tDEAD\tLEFT\tINTAKE\tDEPTH\tIN FLIGHT\tCONSUMERS\tSTATE")
	for _, q := range snapshot.Queues {
		fmt.Fprintln(w, strings.Join([]string{
			report.Printable(q.Queue), figure(q.Waiting, false), report.NextDue(q.Waiting, q.NextDue, snapshot.Time),
			figure(q.Dead, q.DeadAtLeast), figure(q.Left, false), figure(q.Intake, false),
			figure(q.Depth, q.DepthAtLeast), figure(q.InFlight, false), figure(q.Consumers, false),
			queueState(q, snapshot),
		}, "\t"))
	}
	for _, problem := range snapshot.Problems {
		text := problem.Text
		if problem.Queue != "" {
			text = problem.Queue + ": " + text
		}
		fmt.Fprintf(w, "\n%s\n  %s\n", report.Printable(text), report.Printable(problem.Fix))
	}
	report.PrintSentences(w, "\nNote", snapshot.Notes)
}

func queueState(q status.QueueStatus, snapshot status.Report) string {
	var states []string
	if q.Paused != nil && *q.Paused {
		states = append(states, "paused")
	}
	if q.Outage != nil && *q.Outage {
		states = append(states, "outage")
	}
	for _, problem := range snapshot.Problems {
		if problem.Queue == q.Queue {
			states = append(states, string(problem.Kind))
		}
	}
	switch {
	case len(states) > 0:
		return strings.Join(states, ", ")
	case q.Stalled == nil || !snapshot.Complete():
		return "unknown"
	}
	return "ok"
}

func figure(count *int, atLeast bool) string {
	switch {
	case count == nil:
		return "unknown"
	case atLeast:
		return strconv.Itoa(*count) + "+"
	}
	return strconv.Itoa(*count)
}
