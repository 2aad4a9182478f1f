package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"redeliver/redelivery/report"

	"github.com/spf13/cobra"

	"redeliver/redelivery/audit"
	"redeliver/redelivery/audit/model"
)

func newAuditCommand() *cobra.Command {
	var strict bool
	cmd := &cobra.Command{
		Use:   "audit PATH...",
		Short: "Find dangerous retry settings in Camel and ActiveMQ files",
		Long: `Find the retry settings of Camel, ActiveMQ Classic, Artemis and Qpid JMS in files and folders,
say what their worst case is, and print the equivalent queues: entry.

Exits 1 if a setting is dangerous or not understood, or if a file that may hold one cannot be read.`,
		Example: `  redeliver audit .
  redeliver audit --json src/main conf/activemq.xml`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			result, err := audit.Run(cmd.Context(), paths)
			if err != nil && cmd.Context().Err() == nil {
				return usageError{err}
			} else if err != nil {
				return err
			}
			failed := result.Dangers+len(result.Problems) > 0 || strict && result.Warnings+result.Unknowns > 0
			return cmp.Or(printReport(cmd, result, printAudit), failIf(failed))
		},
	}
	cmd.Flags().BoolVar(&strict, "strict", false, "exit 1 on warnings and unknown values too")
	addJSONFlag(cmd)
	return cmd
}

func printAudit(w io.Writer, result audit.Report) {
	var stock []string
	for _, p := range result.Policies {
		if p.Stock && len(p.Findings) == 0 {
			stock = append(stock, auditPlace(p.Place))
			continue
		}
		fmt.Fprintf(w, "%s: %s\n", auditPlace(p.Place), p.Product)
		var settings []string
		for _, s := range p.Settings {
			text := report.Printable(s.Name + "=" + s.Value)
			if s.From != nil {
				text += " (" + auditPlace(*s.From) + ")"
			}
			settings = append(settings, text)
		}
		if len(settings) > 0 {
			fmt.Fprintf(w, "  %s\n", strings.Join(settings, ", "))
		}
		fmt.Fprintf(w, "  %s\n", p.WorstCase)
		for _, f := range p.Findings {
			fmt.Fprintf(w, "  %s: %s: %s\n", auditPlace(f.Place), f.Severity, report.Printable(f.Message))
		}
		if p.Equivalent != "" {
			advice := "Remove"
			if p.KeepsOrder {
				fmt.Fprintln(w, "  These blocking retries are what keeps messages in order: "+
					"with redeliver, later messages pass a failed one.")
				advice = "If order does not matter, remove"
			}
			fmt.Fprintf(w, "  %s these retries there, and put in redeliver.yaml:\n", advice)
			for line := range strings.Lines(p.Equivalent) {
				fmt.Fprint(w, "    ", line)
			}
		}
		fmt.Fprintln(w)
	}
	if len(stock) > 0 {
		fmt.Fprintf(w, "%s: Artemis's stock defaults: 10 deliveries, with no wait.\n", strings.Join(stock, ", "))
	}
	for _, problem := range result.Problems {
		fmt.Fprintf(w, "%s: not audited: %s\n", auditPlace(problem.Place), report.Printable(problem.Message))
	}
	fmt.Fprintf(w, "Files: %d. Policies: %d. Dangers: %d. Warnings: %d. Unknown: %d. Not audited: %d.\n",
		result.Files, len(result.Policies), result.Dangers, result.Warnings, result.Unknowns, len(result.Problems))
}

func auditPlace(place model.Place) string {
	if place.Line == 0 {
		return report.Printable(place.File)
	}
	return fmt.Sprintf("%s:%d", report.Printable(place.File), place.Line)
}
