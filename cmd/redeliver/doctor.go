package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"redeliver/redelivery/report"

	"github.com/spf13/cobra"

	"redeliver/broker/check"
	"redeliver/redelivery/doctor"
)

func newDoctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Try the live broker and Redis, and say what to fix",
		Long: `Check that failures reach their intake, this account's rights, and Redis's durability.
Each check ends ok, failed or not checked, and a failure comes with the lines to paste.
Probes go through the queue ` + doctor.Scratch + `. No other message is taken or changed.

Exits 1 if a check fails.`,
		Example: `  redeliver doctor
  redeliver doctor -c prod.yaml --json`,
		Args: cobra.NoArgs,
		RunE: withServers(configuredTarget, runDoctor),
	}
	addJSONFlag(cmd)
	return cmd
}

func runDoctor(cmd *cobra.Command, _ []string, s servers) error {
	result := doctor.Doctor{
		Rules: s.rules(), Broker: s.Broker, Schedule: s.Schedule,
		AcceptStompLimits: s.Config.Broker.AcceptStompLimits, ByHandler: s.Config.ByHandler,
	}.Run(cmd.Context())
	return cmp.Or(cmd.Context().Err(), printReport(cmd, result, printDoctor), failIf(result.Failed > 0))
}

func printDoctor(w io.Writer, result doctor.Report) {
	heading := ""
	for _, c := range result.Checks {
		if subject := strings.TrimSpace(c.Subject + " " + report.Printable(c.Queue)); subject != heading {
			heading = subject
			fmt.Fprintln(w, heading)
		}
		status := string(c.Status)
		if c.Status == check.Failed {
			status = "FAILED"
		}
		fmt.Fprintf(w, "  %-11s  %s: %s\n", status, c.Name, report.Printable(c.Detail))
		for line := range strings.Lines(report.PrintableLines(c.Fix)) {
			fmt.Fprintf(w, "%17s%s\n", "", strings.TrimSuffix(line, "\n"))
		}
	}
	fmt.Fprintf(w, "\n%d ok, %d failed, %d not checked\n", result.OK, result.Failed, result.NotChecked)
}
