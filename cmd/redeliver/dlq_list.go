package main

import (
	"cmp"
	"fmt"
	"io"

	"redeliver/redelivery/report"

	"github.com/spf13/cobra"

	"redeliver/dlq"
)

func newDLQListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "list QUEUE",
		Short: "Count a queue's dead letters by reason and cause",
		Long:  "Count a queue's dead letters by reason and cause, with when the first and the last of each died.",
		Example: `  redeliver dlq list orders --since 2h
  redeliver dlq list ActiveMQ.DLQ --broker stomp://localhost:61613`,
	}
	addJSONFlag(cmd)
	return withBrowse(cmd, func(cmd *cobra.Command, r dlq.Reader, queue string, f dlq.Filter) (dlq.Scan, error) {
		listing, err := r.List(cmd.Context(), queue, f)
		if err != nil {
			return listing.Scan, err
		}
		return listing.Scan, printReport(cmd, listing, printListing)
	})
}

func printListing(w io.Writer, listing dlq.Listing) {
	if len(listing.Groups) > 0 {
		fmt.Fprintln(w, "COUNT\tQUEUE\tREASON\tFIRST\tLAST\tCAUSE")
	}
	for _, g := range listing.Groups {
		fmt.Fprintf(w, "%d\t%s\t%s\t%s\t%s\t%s\n", g.Count, report.Printable(cmp.Or(g.Queue, "unknown")),
			report.Printable(g.Reason), localTime(g.First), localTime(g.Last), report.Printable(cmp.Or(g.Cause, "-")))
	}
	fmt.Fprintln(w, describeScan(listing.Scan))
}
