package main

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"redeliver/redelivery/move"
)

// moveReport is the JSON of a command that moves or deletes. A dry run has no result.
type moveReport[Plan, Result any] struct {
	Plan   Plan    `json:"plan"`
	Result *Result `json:"result"`
}

// moveCommand is what requeue, drain and purge share: show the plan, ask, run, report.
type moveCommand[Plan, Result any] struct {
	plan      Plan
	printPlan func(io.Writer, Plan)
	// question is "" if there is nothing to do, and so nothing to ask.
	question    string
	run         func(progress func(move.Progress)) (Result, move.Remarks)
	printResult func(io.Writer, Result)
}

func (m moveCommand[Plan, Result]) execute(cmd *cobra.Command) error {
	report := moveReport[Plan, Result]{Plan: m.plan}
	if !wantsJSON(cmd) {
		if err := printReport(cmd, m.plan, m.printPlan); err != nil {
			return err
		}
	} else if !isUnattended(cmd) && !isDryRun(cmd) {
		if err := printColumns(cmd.ErrOrStderr(), m.plan, m.printPlan); err != nil {
			return err
		}
	}
	if isDryRun(cmd) {
		return printReport(cmd, report, func(w io.Writer, _ moveReport[Plan, Result]) { fmt.Fprintln(w, "\nDry run: nothing was changed.") })
	}
	if m.question != "" && !isUnattended(cmd) {
		if err := confirm(cmd, m.question); err != nil {
			return err
		}
	}
	bar := &progressBar{out: cmd.ErrOrStderr(), animated: term.IsTerminal(int(os.Stderr.Fd()))}
	result, remarks := m.run(bar.show)
	bar.finish()
	report.Result = &result
	err := printReport(cmd, report, func(w io.Writer, _ moveReport[Plan, Result]) {
		fmt.Fprintln(w)
		m.printResult(w, result)
		printSentences(w, "Note", remarks.Notes)
		printSentences(w, "NOT DONE", remarks.Problems)
	})
	if err == nil && len(remarks.Problems) > 0 {
		return errReported
	}
	return err
}

// planError gives a request that is at fault its exit code.
func planError(err error) error {
	if errors.As(err, new(move.RequestError)) {
		return usageError{err}
	}
	return err
}

func printSentences(w io.Writer, label string, sentences []string) {
	for _, sentence := range sentences {
		fmt.Fprintf(w, "%s: %s\n", label, printableLines(sentence))
	}
}

func printLeaves(w io.Writer, label string, leaves map[string]int) {
	for _, why := range slices.Sorted(maps.Keys(leaves)) {
		fmt.Fprintf(w, "%s\t%d %s\n", label, leaves[why], why)
	}
}
