package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"redeliver/dlq"
	"redeliver/redelivery/policy"
)

var knownReasons = []string{
	string(policy.Exhausted), string(policy.Stuck), string(policy.Unconsumed), string(policy.Stale),
	string(policy.Expired), string(policy.NotRetryable), string(policy.Undeliverable), string(policy.NoPolicy),
	string(policy.NoOrigin), dlq.ByBroker,
}

var reasonList = strings.Join(knownReasons, ", ")

func addFromQueueFlag(cmd *cobra.Command, queue *string, usage string) {
	cmd.Flags().StringVar(queue, "from-queue", "", usage)
	markNeedValue(cmd.Flags(), "from-queue")
}

// addFilterFlags has filter filled in before the command runs.
func addFilterFlags(cmd *cobra.Command, filter *dlq.Filter) {
	flags := cmd.Flags()
	flags.String("since", "",
		"only from this `time` on: an age such as 2h, or 2027-01-31, 2027-01-31T09:00 (local unless it has a zone)")
	flags.String("until", "", "only before this `time`")
	flags.StringSliceVar(&filter.Reasons, "reason", nil, "only with one of these `reasons`: "+reasonList)
	flags.StringVar(&filter.Cause, "cause", "", "only those whose cause holds this `text`, in any case")
	flags.StringArrayVar(&filter.IDs, "id", nil, "only this message `id` or OriginalMessageId; may be repeated")
	flags.StringArray("header", nil, "only with this `NAME=VALUE`, or with NAME at all; if repeated, all must match")
	markNeedValue(flags, "since", "until", "reason", "cause", "id", "header")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error { return parseFilter(cmd, filter) }
}

func parseFilter(cmd *cobra.Command, filter *dlq.Filter) error {
	var faults []error
	for _, reason := range filter.Reasons {
		if !slices.Contains(knownReasons, reason) {
			faults = append(faults, fmt.Errorf("--reason: %q is not one of %s", reason, reasonList))
		}
	}
	headers, _ := cmd.Flags().GetStringArray("header")
	for _, header := range headers {
		name, value, exact := strings.Cut(header, "=")
		if name == "" {
			faults = append(faults, fmt.Errorf("--header: %q has no name; write NAME=VALUE", header))
		}
		filter.Headers = append(filter.Headers, dlq.Header{Name: name, Value: value, AnyValue: !exact})
	}
	now := time.Now()
	moment := func(name string) time.Time {
		t, err := parseMoment(flagText(cmd, name), now)
		if err != nil {
			faults = append(faults, fmt.Errorf("--%s: %w", name, err))
		}
		return t
	}
	filter.Since, filter.Until = moment("since"), moment("until")
	if !filter.Until.IsZero() && !filter.Since.Before(filter.Until) {
		faults = append(faults, errors.New("--since must be earlier than --until"))
	}
	if len(faults) > 0 {
		return usageError{errors.Join(faults...)}
	}
	return nil
}

var timeLayouts = []string{
	time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly,
}

// parseMoment reads an age or a date. Nothing is the zero time.
func parseMoment(text string, now time.Time) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	for _, layout := range timeLayouts {
		if t, err := time.ParseInLocation(layout, strings.Replace(text, " ", "T", 1), time.Local); err == nil {
			return t, nil
		}
	}
	age, err := policy.ParseDuration(text)
	if err != nil {
		return time.Time{}, fmt.Errorf("%q is not an age such as 2h, or a time such as 2027-01-31T09:00", text)
	}
	return now.Add(-age), nil
}
