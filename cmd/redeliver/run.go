package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"redeliver/config"
	"redeliver/redelivery"
)

func init() { commands = append(commands, newRunCommand) }

func newRunCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Run the sidecar",
		Long: `Take failed deliveries from the broker, keep them in Redis, and send each back when it is due.
A server that is away is waited for. A set-up that would lose or alter messages is refused, with exit code 2.
SIGHUP reloads the queues and their policies. If the file is bad, the old ones are kept.`,
		Example: `  redeliver run -c redeliver.yaml
  redeliver run --log-level debug --log-format text`,
		Args: cobra.NoArgs,
		RunE: withServers(configuredTarget, runSidecar),
	}
	addLogFlags(cmd)
	return cmd
}

func runSidecar(cmd *cobra.Command, _ []string, s servers) error {
	hangups := catchHangups()
	if s.Config.Broker.NeedsConsent() {
		err := consentError(s.Config.Broker.Driver(), "this under broker")
		return usageError{fmt.Errorf("refusing to start: %w", err)}
	}
	log, err := newLogger(cmd)
	if err != nil {
		return err
	}
	web, err := serve(s, log)
	if err != nil {
		return err
	}
	defer web.close()

	path, _ := configPath(cmd)
	reloads, metrics := reloader{path, hangups, log}, redelivery.NewMetrics()
	for {
		sidecar := redelivery.New(s.rules(), s.Broker, s.Schedule, metrics, log)
		web.show(sidecar, s.newMonitor())
		next, err := runUntilReload(cmd.Context(), s, sidecar, reloads)
		if err != nil {
			return usageError{err}
		}
		if cmd.Context().Err() != nil {
			return nil
		}
		s.Config = next
		log.Info("the configuration was reloaded")
	}
}

// runUntilReload stops the sidecar when ctx ends or there is a next configuration.
func runUntilReload(ctx context.Context, s servers, sidecar *redelivery.Sidecar, r reloader) (*config.Config, error) {
	ctx, stop := context.WithCancel(ctx)
	ended := make(chan error, 1)
	go func() {
		defer stop()
		ended <- sidecar.Run(ctx)
	}()
	next := r.await(ctx, s.Config, sidecar)
	stop()
	return next, <-ended
}
