package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"redeliver/redelivery/policy"
)

// oneQueue accepts exactly one argument, which names one queue.
func oneQueue(_ *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("name one queue, not %d", len(args))
	}
	return policy.CheckQueueName(args[0])
}

const needsValue = "needs-value"

// markNeedValue is for flags where an unset shell variable would widen a purge to everything,
// or aim it at another broker.
func markNeedValue(flags *pflag.FlagSet, names ...string) {
	for _, name := range names {
		cobra.CheckErr(flags.SetAnnotation(name, needsValue, nil))
	}
}

// rejectBlankFlags refuses a flag that needs a value, and was given with none.
func rejectBlankFlags(cmd *cobra.Command) (err error) {
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		isBlank := func(value string) bool { return strings.TrimSpace(value) == "" }
		blank := len(values) == 0 || slices.ContainsFunc(values, isBlank)
		if _, needed := flag.Annotations[needsValue]; needed && blank {
			err = errors.Join(err, fmt.Errorf("--%s is empty; give it a value, or leave it out", flag.Name))
		}
	})
	return err
}

// flagText is "" for a flag that the command does not have.
func flagText(cmd *cobra.Command, name string) string {
	if flag := cmd.Flag(name); flag != nil {
		return flag.Value.String()
	}
	return ""
}

func flagIsOn(cmd *cobra.Command, name string) bool { return flagText(cmd, name) == "true" }
