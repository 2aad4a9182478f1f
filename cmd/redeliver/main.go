// Command redeliver retries failed ActiveMQ deliveries outside the consumer.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"redeliver/redelivery/binding"
	"redeliver/redelivery/move"
	"redeliver/redelivery/pause"
	"redeliver/redelivery/report"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal asks for a clean stop; the second one kills.
	context.AfterFunc(ctx, stop)
	os.Exit(execute(ctx, os.Args[1:]))
}

const (
	exitFailed = 1
	exitUsage  = 2
)

// commands is added to by the files of run and supervise.
var commands = []func() *cobra.Command{
	newAuditCommand, newBindCommand, newCheckCommand, newDLQCommand, newDoctorCommand,
	newDrainCommand, newExplainCommand, newInitCommand, newPauseCommand, newResumeCommand,
	newRequeueCommand, newSimulateCommand, newStatusCommand, newVersionCommand,
}

// usageError marks bad usage or configuration, which exits 2.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

// errReported exits 1 with no message, for a command whose report already says what is wrong.
var errReported = errors.New("problems found")

func failIf(problemsFound bool) error {
	if problemsFound {
		return errReported
	}
	return nil
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:     "redeliver",
		Short:   "Retry failed ActiveMQ deliveries outside the consumer",
		Version: version(),
		Example: `  redeliver check -c redeliver.yaml
  redeliver run -c redeliver.yaml`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.PersistentFlags().StringP("config", "c", "",
		"configuration `file` (default $REDELIVER_CONFIG, then redeliver.yaml)")
	markNeedValue(root.PersistentFlags(), "config")
	for _, newCommand := range commands {
		root.AddCommand(newCommand())
	}
	root.InitDefaultCompletionCmd()
	root.InitDefaultHelpCmd()
	examples := map[string]string{
		"completion": "  source <(redeliver completion bash)", "help": "  redeliver help dlq purge",
	}
	for _, cmd := range root.Commands() {
		cmd.Example = cmp.Or(cmd.Example, examples[cmd.Name()])
	}
	return root
}

// execute runs one command line and returns its exit code.
func execute(ctx context.Context, args []string) int {
	root := newRootCommand()
	root.SetArgs(args)
	// Cobra rejects unknown commands, flags and argument counts before this hook.
	parsed := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups(), rejectBlankFlags(cmd))
		parsed = err == nil
		return err
	}
	cmd, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errReported):
		return exitFailed
	case !parsed:
		// Cobra indents its suggestions with a tab.
		text := strings.ReplaceAll(err.Error(), "\n\t", "\n  ")
		fmt.Fprintf(os.Stderr, "%s\nSee '%s --help'.\n", report.PrintableLines(text), cmd.CommandPath())
		return exitUsage
	}
	fmt.Fprintln(os.Stderr, report.PrintableLines(err.Error()))
	if errors.As(err, new(usageError)) || errors.As(err, new(move.RequestError)) ||
		errors.As(err, new(*binding.ConflictError)) || errors.As(err, new(*pause.UnknownQueueError)) {
		return exitUsage
	}
	return exitFailed
}
