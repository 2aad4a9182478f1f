package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"redeliver/dlq"
	"redeliver/redelivery/report"
)

func newDLQShowCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show QUEUE",
		Short: "Print a queue's dead letters, with headers and bodies",
		Long:  "Print the first dead letters that the filters pick. A long body is shortened, unless with --json.",
		Example: `  redeliver dlq show orders --cause timeout --limit 3
  redeliver dlq show orders --header orderId=4711 --json`,
	}
	limit := cmd.Flags().Int("limit", 10, "how many to print")
	addJSONFlag(cmd)
	return withBrowse(cmd, func(cmd *cobra.Command, r dlq.Reader, queue string, f dlq.Filter) (dlq.Scan, error) {
		if *limit < 1 {
			return dlq.Scan{}, usageError{errors.New("--limit must be at least 1; dlq export writes all")}
		}
		sample, err := r.Sample(cmd.Context(), queue, f, *limit)
		if err != nil {
			return sample.Scan, err
		}
		return sample.Scan, printReport(cmd, sample, printSample)
	})
}

func printSample(w io.Writer, sample dlq.Sample) {
	for _, record := range sample.Messages {
		printRecord(w, record)
	}
	if sample.More {
		fmt.Fprintf(w, "The first %d in %s; there are more. Raise --limit, or use dlq export\n",
			len(sample.Messages), report.Printable(sample.Queue))
	} else {
		fmt.Fprintln(w, describeScan(sample.Scan))
	}
}

func printRecord(w io.Writer, r dlq.Record) {
	row := func(name, value string) {
		if value != "" {
			fmt.Fprintf(w, "  %s\t%s\n", report.Printable(name), report.Printable(value))
		}
	}
	fmt.Fprintln(w, report.Printable(r.ID))
	row("incomplete", r.Incomplete)
	row("reason", r.Reason+", after "+report.Number(r.Retries, "retry", "retries"))
	row("cause", r.Cause)
	row("time", localTime(r.Time))
	for _, field := range slices.Concat(report.Fields(r), report.Headers(r)) {
		row(field.Label, field.Value)
	}
	content, size := report.Body(r.Body)
	row("body", fmt.Sprintf("%s, %d bytes", r.Body.Type, size))
	for line := range strings.Lines(content) {
		fmt.Fprintln(w, "    "+report.Printable(strings.TrimRight(line, "\r\n")))
	}
	fmt.Fprintln(w)
}
