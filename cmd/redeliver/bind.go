package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"redeliver/redelivery/binding"
	"redeliver/redelivery/move"
)

func init() { commands = append(commands, newBindCommand) }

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
		Long: `Bind the schedule to the broker in the configuration, so that the retries waiting in Redis are sent there.
Stop the old broker's sidecars first. They are refused from then on.`,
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
	plan, question := bindPlan{Name: state.Name, Broker: s.Broker.Address()}, ""
	if !state.Here {
		plan.From, plan.Retries, question = state.Address, state.Retries, "Bind the schedule to this broker?"
	}
	return moveCommand[bindPlan, bindResult]{
		plan: plan, printPlan: printBindPlan, question: question, printResult: printBindResult,
		run: func(func(move.Progress)) (result bindResult, _ move.Remarks) {
			if state.Here {
				return result, result.Remarks
			}
			_, err := s.Binder().Bind(cmd.Context(), state)
			result.Changed = err == nil
			if err != nil {
				result.Problems = []string{err.Error()}
			}
			return result, result.Remarks
		},
	}.execute(cmd)
}

func printBindPlan(w io.Writer, plan bindPlan) {
	fmt.Fprintf(w, "Name\t%s\nBroker\t%s\n", printable(plan.Name), printable(plan.Broker))
	if plan.From != "" {
		fmt.Fprintf(w, "In place of\t%s\nRetries\t%s\n", printable(plan.From), messageCount(plan.Retries))
	}
}

func printBindResult(w io.Writer, result bindResult) {
	if result.Changed {
		fmt.Fprintln(w, "The schedule is bound to this broker.")
	} else if len(result.Problems) == 0 {
		fmt.Fprintln(w, "The schedule was already bound to this broker.")
	}
}

// conflictError gives a schedule of another broker its exit code.
func conflictError(err error) error {
	if errors.As(err, new(*binding.ConflictError)) {
		return usageError{err}
	}
	return err
}
