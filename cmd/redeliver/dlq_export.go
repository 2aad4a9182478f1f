package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"redeliver/dlq"
)

func newDLQExportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export QUEUE",
		Short: "Write a queue's dead letters as JSON Lines",
		Long: `Write a line of JSON for each dead letter, with typed headers, and base64 for what is not text.
A message that the protocol cannot show whole is marked "incomplete", and makes the command exit 1.`,
		Example: `  redeliver dlq export orders > orders.jsonl
  redeliver dlq export orders --reason exhausted | jq -r .body.text`,
	}
	return withBrowse(cmd, func(cmd *cobra.Command, r dlq.Reader, queue string, f dlq.Filter) (dlq.Scan, error) {
		exported, err := r.Export(cmd.Context(), queue, f, printableJSON(cmd.OutOrStdout()))
		if err != nil {
			return exported.Scan, err
		}
		fmt.Fprintln(cmd.ErrOrStderr(), describeScan(exported.Scan))
		if driver := r.Broker.Driver(); driver.Alters != "" && exported.Matched > 0 {
			fmt.Fprintf(cmd.ErrOrStderr(), "%s shows every property as a string; %s keeps their types\n",
				driver.Name, driver.Alternative)
		}
		if exported.Incomplete > 0 {
			err = errors.Join(shortfall(exported.Scan), fmt.Errorf(
				"incomplete: %d of the %d lines may not be the whole message. The first: %s",
				exported.Incomplete, exported.Matched, exported.Why))
		}
		return exported.Scan, err
	})
}
