package policy

import (
	"slices"
	"strings"
)

const (
	// Placeholder stands for a queue's name in a Layout's templates.
	Placeholder = "{queue}"
	// UnknownQueue is the queue under which failures with no usable origin are dead-lettered.
	UnknownQueue = "unknown"
)

// Layout names the queues that serve a user's queue.
type Layout struct {
	// Intake is a template. It is empty if SharedIntake, a plain name, is set.
	Intake       string
	SharedIntake string
	DeadLetter   string
	Hold         string
}

// DefaultLayout is the layout of a configuration that sets none.
var DefaultLayout = Layout{
	Intake: "RETRY." + Placeholder, DeadLetter: "DEAD." + Placeholder, Hold: "HOLD." + Placeholder,
}

// The brokers' own destinations.
var (
	brokerQueues   = []string{"ActiveMQ.DLQ", "DLQ", "ExpiryQueue", "activemq.management", "activemq.notifications"}
	brokerPrefixes = []string{"ActiveMQ.DLQ.", "DLQ.", "ActiveMQ.Advisory.", "ActiveMQ.Statistics."}
)

// IntakeOf names where the failures of a queue, or of a pattern's queues, arrive.
func (l Layout) IntakeOf(queueOrPattern string) string {
	if l.SharedIntake != "" {
		return l.SharedIntake
	}
	return fill(l.Intake, queueOrPattern)
}

// DeadLetterOf names a queue's dead-letter queue.
func (l Layout) DeadLetterOf(queue string) string { return fill(l.DeadLetter, queue) }

// HoldOf names where a queue's backlog is parked while it is moved.
func (l Layout) HoldOf(queue string) string { return fill(l.Hold, queue) }

// OriginOf names the queue that a per-queue intake serves. The name may still be unfit to send to:
// see CheckQueueName and Reserved.
func (l Layout) OriginOf(intake string) (queue string, ok bool) {
	if l.SharedIntake != "" {
		return "", false
	}
	return unfill(l.Intake, intake)
}

// Reserved tells whether a name is an intake, hold or dead-letter queue, or the broker's own.
// Nothing is ever redelivered to one.
func (l Layout) Reserved(name string) bool {
	if address, queue, qualified := strings.Cut(name, "::"); qualified {
		return l.Reserved(address) || l.Reserved(queue)
	}
	for _, template := range []string{l.Intake, l.DeadLetter, l.Hold} {
		if _, ok := unfill(template, name); ok {
			return true
		}
	}
	return name != "" && name == l.SharedIntake || slices.Contains(brokerQueues, name) ||
		slices.ContainsFunc(brokerPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// InTransit tells whether a name is an intake or a hold queue, whose messages are still on their way.
func (l Layout) InTransit(name string) bool {
	if address, queue, qualified := strings.Cut(name, "::"); qualified {
		return l.InTransit(address) || l.InTransit(queue)
	}
	_, isIntake := l.OriginOf(name)
	_, isHold := unfill(l.Hold, name)
	return isIntake || isHold || name == l.SharedIntake
}

// fill drops the address of an Artemis address::queue. Queue names are unique on a broker, and
// DEAD.address::queue would name the user's own queue.
func fill(template, queue string) string {
	if _, bare, qualified := strings.Cut(queue, "::"); qualified {
		queue = bare
	}
	return strings.Replace(template, Placeholder, queue, 1)
}

func unfill(template, name string) (string, bool) {
	prefix, suffix, isTemplate := strings.Cut(template, Placeholder)
	queue, hasPrefix := strings.CutPrefix(name, prefix)
	queue, hasSuffix := strings.CutSuffix(queue, suffix)
	if !isTemplate || !hasPrefix || !hasSuffix || queue == "" {
		return "", false
	}
	return queue, true
}
