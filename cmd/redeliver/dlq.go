package main

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"redeliver/broker"
	"redeliver/dlq"
	"redeliver/dlq/transfer"
	"redeliver/redelivery/policy"
	"redeliver/redelivery/report"

	"github.com/spf13/cobra"
)

func newDLQCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dlq",
		Short: "Look at a queue's dead letters, or remove them",
		Example: `  redeliver dlq list orders
  redeliver dlq export orders --broker tcp://localhost:61616 > orders.jsonl`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return usageError{errors.New("name one of list, show, export or purge; see 'redeliver dlq --help'")}
		},
	}
	cmd.AddCommand(newDLQListCommand(), newDLQShowCommand(), newDLQExportCommand(), newPurgeCommand())
	return cmd
}

const browseHelp = `
QUEUE is the queue that your consumer reads. The name of a dead-letter queue or an intake, such as
ActiveMQ.DLQ or RETRY.orders, reads that queue itself. Nothing is changed.

Exits 1 if the broker did not show every message.`

// browseFunc is what differs among dlq list, show and export: it does the scan, prints, and returns it.
type browseFunc func(cmd *cobra.Command, reader dlq.Reader, queue string, filter dlq.Filter) (dlq.Scan, error)

func withBrowse(cmd *cobra.Command, run browseFunc) *cobra.Command {
	cmd.Long += "\n" + browseHelp
	cmd.Args = oneQueue
	var fromQueue string
	var filter dlq.Filter
	addFromQueueFlag(cmd, &fromQueue, "look for QUEUE's messages in this `queue`, such as ActiveMQ.DLQ")
	addFilterFlags(cmd, &filter)
	addTargetFlags(cmd)
	cmd.RunE = withServers(flaggedTarget, func(cmd *cobra.Command, args []string, s servers) error {
		queue, source := args[0], args[0]
		if fromQueue != "" {
			source, filter.Queue = fromQueue, queue
			if err := policy.CheckQueueName(source); err != nil {
				return usageError{fmt.Errorf("--from-queue: %w", err)}
			}
		} else if !s.Layout.Reserved(queue) {
			source = s.Layout.DeadLetterOf(queue)
		}
		if err := refuseUnknownQueue(cmd, s.Broker, queue, source, fromQueue != ""); err != nil {
			return err
		}
		scan, err := run(cmd, s.Reader, source, filter)
		return cmp.Or(err, shortfall(scan))
	})
	return cmd
}

// refuseUnknownQueue catches a mistyped name where management can.
// A queue that has had no dead letter has no queue for them.
func refuseUnknownQueue(cmd *cobra.Command, client *broker.Client, queue, source string, sourceNamed bool) error {
	if !client.Managed() || queue == policy.UnknownQueue {
		return nil
	}
	management := client.Admin(cmd.Context())
	_, err := management.Queue(cmd.Context(), source)
	if errors.Is(err, broker.ErrNoQueue) && !sourceNamed {
		_, err = management.Queue(cmd.Context(), queue)
	}
	return err
}

func shortfall(scan dlq.Scan) error {
	var faults []error
	if scan.CutShort != "" {
		faults = append(faults, errors.New("incomplete: "+scan.CutShort))
	}
	if scan.SetAside > 0 {
		faults = append(faults, errors.New(transfer.DescribeSetAside(scan.SetAside, scan.Queue)))
	}
	if scan.NoOrigin > 0 {
		faults = append(faults, fmt.Errorf("incomplete: %d messages in %s do not say which queue they failed in; "+
			"to see all, name %[2]s itself as the queue", scan.NoOrigin, scan.Queue))
	}
	return errors.Join(faults...)
}

// describeScan says what was looked at.
func describeScan(scan dlq.Scan) string {
	queue := report.Printable(scan.Queue)
	switch {
	case scan.Seen == 0 && scan.Depth == nil:
		return "0 messages in " + queue + ": it is empty, or there is no such queue"
	case scan.Matched < scan.Seen:
		return fmt.Sprintf("%d of %d messages in %s match", scan.Matched, scan.Seen, queue)
	}
	return report.MessageCount(scan.Seen) + " in " + queue
}

func localTime(t time.Time) string {
	if t.IsZero() {
		return "unknown"
	}
	return t.Local().Format(time.RFC3339)
}
