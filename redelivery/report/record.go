package report

import (
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"

	"redeliver/broker"
	"redeliver/broker/amqp"
	"redeliver/dlq"
)

// How much of a body is printed, unless as JSON.
const (
	shownText  = 4000
	shownBytes = 256
)

// Row is a label and its value.
type Row struct{ Label, Value string }

// Fields lists the JMS fields that a dead letter has.
func Fields(r dlq.Record) []Row {
	return slices.DeleteFunc([]Row{
		{Label: "failed in", Value: r.OriginalQueue},
		{Label: "priority", Value: fmt.Sprint(r.Priority)},
		{Label: "correlation id", Value: spellTyped(r.CorrelationID)},
		{Label: "reply to", Value: spellTyped(r.ReplyTo)},
		{Label: "type", Value: spellTyped(r.Type)},
		{Label: "group", Value: spellTyped(r.GroupID)},
	}, func(field Row) bool { return field.Value == "" })
}

// Headers leaves out the properties that say how it died, which the record has as fields.
func Headers(r dlq.Record) (headers []Row) {
	deadLetterHeaders := []string{
		broker.OriginalQueue, broker.DeadLetterReason, broker.DeadLetterCause,
		broker.DeadLetterRetries, broker.DeadLetterTime,
	}
	for _, name := range slices.Sorted(maps.Keys(r.Properties)) {
		if !slices.Contains(deadLetterHeaders, name) {
			headers = append(headers, Row{Label: name, Value: spellTyped(r.Properties[name])})
		}
	}
	return headers
}

func spellTyped(value dlq.Typed) string {
	switch {
	case value.Text != nil && value.Type == broker.String.String() && *value.Text != "":
		return *value.Text
	case value.Text != nil:
		return fmt.Sprintf("%s (%s)", *value.Text, value.Type)
	case value.Bytes != nil:
		return fmt.Sprintf("0x%x (%s)", value.Bytes, value.Type)
	}
	return value.Type
}

// Body returns the start of a body as text, and the size of the whole.
func Body(body dlq.Typed) (content string, size int) {
	size = len(body.Bytes)
	switch {
	case body.Text != nil:
		content, size = *body.Text, len(*body.Text)
	case body.Type == broker.MapBody.String() || body.Type == broker.StreamBody.String():
		content = amqp.Describe(body.Bytes)
	case size > shownBytes:
		content = hex.Dump(body.Bytes[:shownBytes]) + "..."
	default:
		content = hex.Dump(body.Bytes)
	}
	if len(content) > shownText {
		content = strings.ToValidUTF8(content[:shownText], "") + "\n..."
	}
	return content, size
}
