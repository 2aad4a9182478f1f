// Package dlq makes, reads and moves dead letters. It knows only the broker.
package dlq

import (
	"cmp"
	"strconv"
	"time"

	"redeliver/broker"
)

// DeadLetterInfo is why and when a message was given up on.
type DeadLetterInfo struct {
	// Queue is the queue that the message failed in, or "" if that is not known.
	Queue   string
	Reason  string
	Cause   string
	Retries int
	Time    time.Time
}

// Letter returns the dead letter for a message: clean of retry headers, and never expiring.
func Letter(message *broker.Message, info DeadLetterInfo) *broker.Message {
	letter := message.Clone()
	letter.ResetHistory(info.Queue)
	letter.Expires = time.Time{}
	letter.Properties.Set(broker.DeadLetterReason, broker.StringValue(info.Reason))
	if info.Cause != "" {
		letter.Properties.Set(broker.DeadLetterCause, broker.StringValue(info.Cause))
	}
	letter.Properties.Set(broker.DeadLetterRetries, broker.IntValue(info.Retries))
	letter.Properties.Set(broker.DeadLetterTime, broker.TimeValue(info.Time))
	return letter
}

const (
	// ByBroker is the reason of a message that has none of redeliver's: the broker put it where it lies.
	ByBroker = "broker"
	// expired is also the reason that redeliver gives such a message.
	expired = "expired"
)

// InfoOf reads a dead letter's headers, or else the broker's own. The broker's do not say when it
// died, so Time is then when it was sent; it is zero if the message does not say that either.
func InfoOf(delivery *broker.Delivery) DeadLetterInfo {
	headers, failure := delivery.Message.Properties, delivery.Failure
	if reason := headers.Get(broker.DeadLetterReason).Plain(); reason != "" {
		retries, _ := strconv.Atoi(headers.Get(broker.DeadLetterRetries).Plain())
		return DeadLetterInfo{
			Queue: headers.Get(broker.OriginalQueue).Plain(), Reason: reason, Retries: max(retries, 0),
			Cause: headers.Get(broker.DeadLetterCause).Plain(),
			Time:  cmp.Or(headers.Get(broker.DeadLetterTime).Time(), delivery.Message.Timestamp),
		}
	}
	// Camel forwards OriginalQueue to other queues, so the broker's word comes first.
	info := DeadLetterInfo{
		Queue: cmp.Or(failure.Origin, headers.Get(broker.OriginalQueue).Plain()), Reason: ByBroker,
		Cause: failure.Cause, Time: delivery.Message.Timestamp,
	}
	if failure.FromTopic {
		info.Queue = ""
	}
	if failure.Expired {
		info.Reason = expired
	}
	return info
}
