package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"redeliver/redelivery"
	"redeliver/redelivery/ops"
)

func init() { commands = append(commands, newRunCommand) }

var errStompNotAccepted = errors.New(`refusing to start: over STOMP every property becomes a string, and only text and bytes bodies can be retried.
If that suits your messages, add this under broker:
  accept_stomp_limits: true
If not, use an amqp:// URL, which keeps both`)

func newRunCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Run the sidecar",
		Long: `Take failed deliveries from the broker, keep them in Redis, and send each back when it is due.
A server that is away is waited for. A set-up that would lose or alter messages is refused, with exit code 2.`,
		Example: `  redeliver run -c redeliver.yaml
  redeliver run --log-level debug --log-format text`,
		Args: cobra.NoArgs,
		RunE: withServers(configuredTarget, runSidecar),
	}
	addLogFlags(cmd)
	return cmd
}

func runSidecar(cmd *cobra.Command, _ []string, s servers) error {
	if s.Config.Broker.NeedsConsent() {
		return usageError{errStompNotAccepted}
	}
	log, err := newLogger(cmd)
	if err != nil {
		return err
	}
	sidecar := redelivery.New(s.rules(), s.Broker, s.Schedule, redelivery.NewMetrics(), log)
	sidecar.UseManagement(s.Management)

	stopServing, err := serve(s, sidecar, log)
	if err != nil {
		return err
	}
	defer stopServing()

	stopWatchdog := ops.Watchdog{Mover: s.Mover, Policies: s.policies(), Log: log, DeadLettered: sidecar.Metrics().Unconsumed}.Start(cmd.Context())
	defer stopWatchdog()
	if err := sidecar.Run(cmd.Context()); err != nil {
		return usageError{fmt.Errorf("refusing to start: %w", err)}
	}
	return nil
}
