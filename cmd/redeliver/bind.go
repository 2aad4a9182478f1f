package main

import (
	"context"
	"fmt"
	"io"

	"redeliver/redelivery/report"

	"github.com/spf13/cobra"

	"redeliver/redelivery/move"
)

type bindPlan struct {
	Name string `json:"name"`
	// From is "" unless the schedule is bound to another broker, whose Retries then pass to this one.
	From    string `json:"from,omitempty"`
	Retries int    `json:"retries,omitempty"`
	Broker  string `json:"broker"`
}

type bindResult struct {
	Changed bool `json:"changed"`
	move.Remarks
}

func newBindCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bind",
		Short: "Move the schedule, with its waiting retries, to a new broker",
		Long: `Bind the schedule to the broker in the configuration, so that the retries waiting in Redis
are sent there. Stop the old broker's sidecars first. They are refused from then on.`,
		Example: `  redeliver bind --dry-run
  redeliver bind --yes`,
		Args: cobra.NoArgs,
		RunE: withServers(configuredTarget, bind),
	}
	addConfirmFlags(cmd)
	addJSONFlag(cmd)
	return cmd
}

func bind(cmd *cobra.Command, _ []string, s servers) error {
	state, err := s.Binder().Inspect(cmd.Context())
	if err != nil {
		return err
	}
	if state.Running {
		return usageError{state.Conflict()}
	}
	plan := bindPlan{Name: state.Name, Broker: s.Broker.Address()}
	if !state.Here {
		plan.From, plan.Retries = state.Address, state.Retries
	}
	return moveCommand[bindPlan, bindResult]{
		plan: plan, printPlan: plan.print, question: "Bind the schedule to this broker?", nothingToDo: state.Here,
		run: func(ctx context.Context, _ func(move.Progress)) bindResult {
			if state.Here {
				return bindResult{}
			}
			if _, err := s.Binder().Bind(ctx, state); err != nil {
				return bindResult{Remarks: move.Remarks{Problems: []string{err.Error()}}}
			}
			return bindResult{Changed: true}
		},
		printResult: printBindResult, remarks: func(result bindResult) move.Remarks { return result.Remarks },
	}.execute(cmd)
}

func (plan bindPlan) print(w io.Writer) {
	fmt.Fprintf(w, "Name\t%s\nBroker\t%s\n", report.Printable(plan.Name), report.Printable(plan.Broker))
	if plan.From != "" {
		fmt.Fprintf(w, "In place of\t%s\nRetries\t%s\n", report.Printable(plan.From), report.MessageCount(plan.Retries))
	}
}

func printBindResult(w io.Writer, result bindResult) {
	if result.Changed {
		fmt.Fprintln(w, "The schedule is bound to this broker.")
	} else if len(result.Problems) == 0 {
		fmt.Fprintln(w, "The schedule was already bound to this broker.")
	}
}
