// Package artemis knows ActiveMQ Artemis, whatever the protocol.
package artemis

import (
	"fmt"

	"redeliver/broker"
)

// Dialect implements broker.Dialect.
type Dialect struct{}

// Capabilities returns what holds over every protocol. A driver adds its own.
func Capabilities() broker.Capabilities {
	return broker.Capabilities{ShowsOrigin: true, CrashDeadLetters: true}
}

// Syntax is how Artemis reads a selector.
var Syntax = broker.SelectorSyntax{
	Timestamp: "AMQTimestamp",
	ExceptIDs: "AMQUserID IS NULL OR AMQUserID NOT IN %s",
	ArrivedBy: func(millis int64) []string {
		// A scheduled message starts to wait when it is due. Core says when in a property, AMQP in an annotation.
		return []string{
			fmt.Sprintf("%s IS NULL OR %[1]s <= %d", "_AMQ_SCHED_DELIVERY", millis),
			fmt.Sprintf("%s IS NULL OR %[1]s <= %d", `"m.x-opt-delivery-time"`, millis),
			fmt.Sprintf("%s IS NULL OR AMQTimestamp + %[1]s <= %d", `"m.x-opt-delivery-delay"`, millis),
		}
	},
}

func (Dialect) Name() string                   { return "Artemis" }
func (Dialect) DefaultDeadLetterQueue() string { return "DLQ" }

// IsDuplicateCause is false, since Artemis drops a duplicate.
func (Dialect) IsDuplicateCause(string) bool { return false }

func (Dialect) FailedIn(queue string) string { return "_AMQ_ORIG_QUEUE = " + broker.Quote(queue) }
