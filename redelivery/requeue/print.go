package requeue

import (
	"fmt"
	"io"
	"strings"

	"redeliver/redelivery/report"
)

// Print writes the plan as lines in which a tab ends a label, for the command and the console alike.
func (p *Plan) Print(w io.Writer) {
	fmt.Fprintf(w, "Broker\t%s\nFrom\t%s", report.Printable(p.Broker), report.Printable(p.Source))
	if p.Depth != nil {
		fmt.Fprintf(w, ", which has %s", report.MessageCount(*p.Depth))
	}
	fmt.Fprintf(w, "\nTo\t%s", report.Printable(p.Target))
	if p.Via != "" {
		fmt.Fprintf(w, ", by way of %s", report.Printable(p.Via))
	}
	fmt.Fprintf(w, "\nMoves\t%s\n", report.Estimate(p.Messages, p.AtLeast))
	if parked := p.Parked.Messages; parked != nil && *parked > 0 {
		fmt.Fprintf(w, "Finishes\tan interrupted run, which left %s in %s\n",
			report.Estimate(p.Parked.Messages, p.Parked.AtLeast), report.Printable(p.Via))
	}
	report.PrintLeaves(w, "Leaves", p.Leaves)
	if p.Retries != nil && *p.Retries == 0 {
		fmt.Fprintln(w, "Retries\tnone waits in Redis")
	} else if p.Retries != nil {
		fmt.Fprintf(w, "Retries\t%d in Redis become due now, with their counts reset\n", *p.Retries)
	}
	label := "Held by"
	if p.Release {
		label = "Closes"
	}
	for _, holder := range p.Holders {
		others := "no other queue"
		if len(holder.OtherQueues) > 0 {
			others = "also " + strings.Join(holder.OtherQueues, ", ")
		}
		consumers := report.Number(holder.Consumers, "consumer holds", "consumers hold")
		fmt.Fprintf(w, "%s\t%s\n", label, report.Printable(fmt.Sprintf("%s at %s: %s %s; it serves %s",
			holder.ID, holder.RemoteAddress, consumers, report.MessageCount(holder.Held), others)))
	}
	report.PrintSentences(w, "Note", p.Notes)
}

// PrintResult writes what Run did, in the form of Print.
func (p *Plan) PrintResult(w io.Writer, result Result) {
	fmt.Fprintf(w, "Moved\t%s from %s to %s\n",
		report.MessageCount(result.Moved), report.Printable(p.Source), report.Printable(p.Target))
	report.PrintLeaves(w, "Left", result.Leaves)
	if result.Retries != nil {
		fmt.Fprintf(w, "Retries\t%d made due\n", *result.Retries)
	}
	for _, closed := range result.Closed {
		fmt.Fprintf(w, "Closed\t%s\n", report.Printable(closed.ID))
	}
	if p.Empty() && len(result.Leaves) == 0 && p.Depth == nil {
		fmt.Fprintf(w, "%s is empty, or there is no queue of that name.\n", report.Printable(p.Source))
	}
}
