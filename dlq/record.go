package dlq

import (
	"cmp"
	"time"
	"unicode/utf8"

	"redeliver/broker"
	"redeliver/broker/amqp"
)

// RecordVersion is the version of the export format, which docs/operations.md describes.
const RecordVersion = 1

// Record is a message as it is exported and shown.
type Record struct {
	Version  int    `json:"version"`
	Queue    string `json:"queue"`
	Protocol string `json:"protocol"`
	// Incomplete says why the record may not be the whole message.
	Incomplete string `json:"incomplete,omitempty"`

	OriginalQueue string    `json:"original_queue,omitempty"`
	Reason        string    `json:"reason"`
	Cause         string    `json:"cause,omitempty"`
	Retries       int       `json:"retries"`
	Time          time.Time `json:"time,omitzero"`

	ID            string           `json:"id"`
	Timestamp     time.Time        `json:"timestamp,omitzero"`
	Expires       time.Time        `json:"expires,omitzero"`
	Priority      uint8            `json:"priority"`
	CorrelationID Typed            `json:"correlation_id,omitzero"`
	ReplyTo       Typed            `json:"reply_to,omitzero"`
	Type          Typed            `json:"jms_type,omitzero"`
	GroupID       Typed            `json:"group_id,omitzero"`
	GroupSequence Typed            `json:"group_sequence,omitzero"`
	Properties    map[string]Typed `json:"properties"`
	Extras        map[string]Typed `json:"amqp,omitempty"`
	Body          Typed            `json:"body"`
	// OpenWire is the body as it came, if that was in OpenWire's encoding and Body is its translation.
	OpenWire Typed `json:"openwire,omitzero"`
}

// Typed is a header's value or a body: as Text where JSON keeps that exactly, and as Bytes where not.
type Typed struct {
	Type  string  `json:"type"`
	Text  *string `json:"text,omitempty"`
	Bytes []byte  `json:"base64,omitzero"`
}

func typed(kind, content string, isText bool) Typed {
	if isText && utf8.ValidString(content) {
		return Typed{Type: kind, Text: &content}
	}
	return Typed{Type: kind, Bytes: append([]byte{}, content...)}
}

func typedValue(value broker.Value) Typed {
	switch value.Kind {
	case broker.Absent:
		return Typed{}
	case broker.Null:
		return Typed{Type: value.Kind.String()}
	}
	return typed(value.Kind.String(), value.Text, !value.Encoded())
}

var encodingNames = [...]string{broker.OpenWireEncoding: "plain", broker.OpenWireCompressed: "compressed"}

// RecordOf describes a delivery that came over protocol.
func RecordOf(delivery *broker.Delivery, protocol string) Record {
	m, info := delivery.Message, InfoOf(delivery)
	var exact Typed
	if m.Body.Encoding != broker.PlainEncoding {
		exact = typed(encodingNames[m.Body.Encoding], string(m.Body.Data), false)
	}
	readable, untranslated := amqp.FromOpenWire(m)
	if untranslated == nil {
		m = readable
	}
	record := Record{
		Version: RecordVersion, OpenWire: exact, Queue: delivery.Queue, Protocol: protocol,
		OriginalQueue: info.Queue, Reason: info.Reason, Cause: info.Cause, Retries: info.Retries,
		Time: writable(info.Time),
		ID:   m.ID, Timestamp: writable(m.Timestamp), Expires: writable(m.Expires), Priority: m.Priority,
		CorrelationID: typedValue(m.CorrelationID), ReplyTo: typedValue(m.ReplyTo), Type: typedValue(m.Type),
		GroupID: typedValue(m.GroupID), GroupSequence: typedValue(m.GroupSequence),
		Body: typed(m.Body.Kind.String(), string(m.Body.Data), m.Body.Kind == broker.TextBody),
	}
	if untranslated != nil && m.Body.Kind != broker.BlobBody {
		record.Incomplete = "it is shown in OpenWire's own encoding: " + untranslated.Error()
	}
	if delivery.Problem != nil {
		record.Incomplete = delivery.Problem.Error()
	}
	record.Properties, record.Extras = record.byName(m.Properties), record.byName(m.Extras)
	return record
}

func (r *Record) byName(properties broker.Properties) map[string]Typed {
	named := make(map[string]Typed, len(properties))
	for _, property := range properties {
		if _, repeated := named[property.Name]; repeated || !utf8.ValidString(property.Name) {
			r.Incomplete = cmp.Or(r.Incomplete, "a property's name is repeated, or is not valid UTF-8")
		}
		named[property.Name] = typedValue(property.Value)
	}
	return named
}

// writable keeps a time within the years that JSON can spell. Clients write "never" as the largest number.
func writable(t time.Time) time.Time {
	if last := time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC); t.After(last) {
		return last
	}
	if t.Before(time.Time{}) {
		return time.Time{}
	}
	return t.UTC()
}
