package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"redeliver/redelivery/report"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"redeliver/redelivery/move"
)

// moveReport is the JSON of a command that moves or deletes. A dry run has no result.
type moveReport[Plan, Result any] struct {
	Plan   Plan    `json:"plan"`
	Result *Result `json:"result"`
}

// moveCommand is what the commands that move or delete share: show the plan, ask, run, report.
type moveCommand[Plan, Result any] struct {
	plan      Plan
	printPlan func(io.Writer)
	question  string
	// nothingToDo means that there is nothing to ask either.
	nothingToDo bool
	run         func(context.Context, func(move.Progress)) Result
	printResult func(io.Writer, Result)
	remarks     func(Result) move.Remarks
}

func (m moveCommand[Plan, Result]) execute(cmd *cobra.Command) error {
	var err error
	if !wantsJSON(cmd) {
		err = printColumns(cmd.OutOrStdout(), m.printPlan)
	} else if !isUnattended(cmd) && !isDryRun(cmd) {
		err = printColumns(cmd.ErrOrStderr(), m.printPlan)
	}
	if err != nil {
		return err
	}
	if isDryRun(cmd) {
		return printReport(cmd, moveReport[Plan, Result]{Plan: m.plan}, func(w io.Writer, _ moveReport[Plan, Result]) {
			fmt.Fprintln(w, "\nDry run: nothing was changed.")
		})
	}
	if !m.nothingToDo && !isUnattended(cmd) {
		if err := confirm(cmd, m.question); err != nil {
			return err
		}
	}
	bar := &progressBar{out: cmd.ErrOrStderr(), animated: term.IsTerminal(int(os.Stderr.Fd()))}
	result := m.run(cmd.Context(), bar.show)
	bar.finish()
	remarks := m.remarks(result)
	err = printReport(cmd, moveReport[Plan, Result]{m.plan, &result}, func(w io.Writer, _ moveReport[Plan, Result]) {
		fmt.Fprintln(w)
		m.printResult(w, result)
		report.PrintSentences(w, "Note", remarks.Notes)
		report.PrintSentences(w, "NOT DONE", remarks.Problems)
	})
	return cmp.Or(err, failIf(len(remarks.Problems) > 0))
}

func addConfirmFlags(cmd *cobra.Command) {
	cmd.Flags().BoolP("yes", "y", false, "do not ask first")
	cmd.Flags().Bool("dry-run", false, "show the plan and change nothing")
}

func isDryRun(cmd *cobra.Command) bool { return flagIsOn(cmd, "dry-run") }

func isUnattended(cmd *cobra.Command) bool { return flagIsOn(cmd, "yes") && !isDryRun(cmd) }

// confirm asks whether to go ahead with the plan just shown.
func confirm(cmd *cobra.Command, question string) error {
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return usageError{errors.New(
			"there is no terminal to ask on: add --yes to go ahead, or --dry-run to see only the plan")}
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "%s [y/N] ", report.Printable(question))
	typed := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n')
		typed <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-typed:
		if answer == "y" || answer == "yes" {
			return nil
		}
	case <-cmd.Context().Done():
		fmt.Fprintln(cmd.ErrOrStderr())
	}
	return errors.New("not confirmed; nothing was changed")
}
