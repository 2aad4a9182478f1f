package main

import (
	"os"

	"github.com/spf13/cobra"

	"redeliver/redelivery/supervisor"
)

func init() { commands = append(commands, newSuperviseCommand) }

func newSuperviseCommand() *cobra.Command {
	var s supervisor.Supervisor
	cmd := &cobra.Command{
		Use:   "supervise",
		Short: "Keep the sidecar running in a container that must never exit",
		Long: `Start "redeliver run", and start it again whenever it ends or its configuration file changes.
SIGHUP is passed on to it.
This is for a container in your application's pod, which would be unready while that container was down.
Anywhere else use "redeliver run", whose failures your service manager can see.`,
		Example: `  redeliver supervise -c /etc/redeliver/redeliver.yaml --memory-limit-mib 1024`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			program, err := os.Executable()
			if err != nil {
				return err
			}
			if s.Log, err = newLogger(cmd); err != nil {
				return err
			}
			s.Hangups = catchHangups()
			s.ConfigPath, _ = configPath(cmd)
			s.Command = []string{program, "run", "--config=" + s.ConfigPath,
				"--log-level=" + flagText(cmd, "log-level"), "--log-format=" + flagText(cmd, "log-format")}
			s.Run(cmd.Context())
			return nil
		},
	}
	addLogFlags(cmd)
	cmd.Flags().UintVar(&s.MemoryLimitMiB, "memory-limit-mib", 0,
		"the container's memory limit; the sidecar is restarted at three quarters of it")
	return cmd
}
