package dlq

import (
	"slices"
	"strings"
	"time"

	"redeliver/broker"
)

// Filter picks messages. All that is set must match; the zero value picks every one.
type Filter struct {
	// Queue is the queue that a message failed in. One whose origin is hidden does not match.
	Queue string
	// Since is inclusive and Until is not. A message with no time matches neither.
	Since, Until time.Time
	Reasons      []string
	// Cause is looked for within the cause, in any case.
	Cause string
	// IDs are compared with a message's id and its OriginalMessageId.
	IDs     []string
	Headers []Header
}

// Header is a property, or JMSCorrelationID, JMSType or JMSXGroupID, and the text that it must have.
type Header struct {
	Name, Value string
	AnyValue    bool
}

// Empty reports whether the filter picks every message.
func (f Filter) Empty() bool {
	return f.Queue+f.Cause == "" && f.Since.IsZero() && f.Until.IsZero() &&
		len(f.Reasons)+len(f.IDs)+len(f.Headers) == 0
}

// Match judges a dead letter, or any other message, by InfoOf.
func (f Filter) Match(delivery *broker.Delivery) bool {
	m, info := delivery.Message, InfoOf(delivery)
	named := func(id string) bool {
		return broker.SameID(id, m.ID) || broker.SameID(id, m.Properties.Get(broker.OriginalMessageID).Plain())
	}
	return (f.Queue == "" || f.Queue == info.Queue) &&
		(f.Since.IsZero() || !info.Time.Before(f.Since)) &&
		(f.Until.IsZero() || !info.Time.IsZero() && info.Time.Before(f.Until)) &&
		(len(f.Reasons) == 0 || slices.Contains(f.Reasons, info.Reason)) &&
		(f.Cause == "" || strings.Contains(strings.ToLower(info.Cause), strings.ToLower(f.Cause))) &&
		(len(f.IDs) == 0 || slices.ContainsFunc(f.IDs, named)) &&
		!slices.ContainsFunc(f.Headers, func(h Header) bool { return !h.match(m) })
}

func (h Header) match(m *broker.Message) bool {
	value := m.Properties.Get(h.Name)
	switch h.Name {
	case "JMSCorrelationID":
		value = m.CorrelationID
	case "JMSType":
		value = m.Type
	case "JMSXGroupID":
		value = m.GroupID
	}
	return value.Present() && (h.AnyValue || !value.Encoded() && value.Text == h.Value)
}
