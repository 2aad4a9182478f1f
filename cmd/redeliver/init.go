package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"redeliver/redelivery/report"

	"github.com/spf13/cobra"

	"redeliver/config"
)

func newInitCommand() *cobra.Command {
	var starter config.Starter
	cmd := &cobra.Command{
		Use:   "init [QUEUE...]",
		Short: "Write a commented starting configuration",
		Long: "Write a commented starting configuration to redeliver.yaml, or to the file named with -c. " +
			"It never overwrites a file.",
		Example: `  redeliver init orders payments
  redeliver init 'mail.>' --broker tcp://mq:61616 --redis redis://cache:6379/0`,
		RunE: func(cmd *cobra.Command, queues []string) error {
			starter.Queues = queues
			content, secret, err := starter.Render()
			if err != nil {
				return usageError{err}
			}
			path, _ := configPath(cmd)
			mode, remark := fs.FileMode(0o644), ""
			if secret {
				mode, remark = 0o600, " It holds a password, so only you can read it."
			}
			if err := createFile(path, content, mode); err != nil {
				return err
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s.%s\nNext: `redeliver check`, then `redeliver doctor`.\n",
				report.Printable(path), remark)
			return err
		},
	}
	cmd.Flags().StringVar(&starter.Name, "name", "", "prefix of the Redis keys, one for each broker (default random)")
	cmd.Flags().StringVar(&starter.Broker, "broker", "tcp://localhost:61616", "the broker's `URL`")
	cmd.Flags().StringVar(&starter.Redis, "redis", "redis://localhost:6379/0", "Redis's `URL`")
	return cmd
}

func createFile(path string, content []byte, mode fs.FileMode) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s already exists, and is unchanged: edit it, or name another file with -c", path)
	}
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
