// Package classic knows ActiveMQ Classic, whatever the protocol.
package classic

import (
	"context"
	"fmt"

	"redeliver/broker"
)

const defaultDLQ = "ActiveMQ.DLQ"

// Dialect implements broker.Dialect.
type Dialect struct{}

// Capabilities returns what holds over every protocol. A driver adds its own.
func Capabilities() broker.Capabilities {
	return broker.Capabilities{
		Wildcards: true, SelectsByID: true, ConsumerPriority: true, ExclusiveConsumers: true, AcksByID: true,
		HandBackReorders: true, CanBrowse: true, BrowseShowsHeld: true, BrowseStopsEarly: true, AdminMovesHeld: true,
		// A client can see neither the memory that such messages take, nor whether any wait behind them.
		LeftWarning: "Once left messages fill 70% of their queue's memoryLimit, Classic delivers none behind them",
	}
}

// Syntax is how Classic reads a selector.
var Syntax = broker.SelectorSyntax{
	Timestamp: "JMSTimestamp",
	ExceptIDs: "JMSMessageID NOT IN %s",
	ArrivedBy: func(millis int64) []string {
		// A bridged or moved message is older than its time in this queue.
		return []string{fmt.Sprintf("JMSActiveMQBrokerInTime <= %d", millis)}
	},
}

// ExistingOnly spells a queue's name for a browser. Classic creates a queue that is named alone, but none in a list.
// A virtual topic's queue ignores a list that is more than one character longer than its name.
func ExistingOnly(queue string) string { return queue + "," }

func (Dialect) Name() string                   { return "Classic" }
func (Dialect) DefaultDeadLetterQueue() string { return defaultDLQ }
func (Dialect) FailedIn(queue string) string   { return FailedIn(queue) }

func (Dialect) QueueStats(context.Context, *broker.Client, string) (broker.QueueStats, error) {
	return broker.QueueStats{}, broker.ErrUnavailable
}

func (Dialect) CurrentNumber(context.Context, *broker.Client) (int64, error) { return 0, nil }

// Classic never dead-letters a message for being read or handed back.

func (Dialect) SetAsideQueue(context.Context, *broker.Client, string) (string, error) { return "", nil }
func (Dialect) CheckDeadLetterQueue(context.Context, *broker.Client, string) error    { return nil }
func (Dialect) CheckHandBack(context.Context, *broker.Client, string) error           { return nil }
