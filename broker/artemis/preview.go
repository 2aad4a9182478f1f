package artemis

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"redeliver/broker"
	"redeliver/broker/jolokia"
)

// browsePage is large because Artemis walks the queue from its head for each page.
const browsePage = 2000

// shownMessage is a message as Artemis's management shows it.
type shownMessage struct {
	MessageID              json.Number
	UserID, Text, Protocol string
	Type                   int
	Timestamp, Expiration  int64
	Priority               uint8
	Redelivered            bool

	StringProperties                                                 map[string]string
	BooleanProperties, ByteProperties, ShortProperties               map[string]json.RawMessage
	IntProperties, LongProperties, FloatProperties, DoubleProperties map[string]json.RawMessage
}

// Artemis's numbers for two message types.
const objectType, streamType = 2, 6

// preview is a message as management shows it. It has a Problem, as it may be cut.
type preview struct {
	*broker.Delivery
	// mayFailConversion marks a kind of message that Artemis can fail to write in AMQP.
	mayFailConversion bool
	// selectable means that a selector knows it by Message.ID.
	selectable bool
}

// browse shows visit a queue's messages, under the ids that a connection with these capabilities would see.
func (a admin) browse(
	ctx context.Context, seenBy broker.Capabilities, options broker.BrowseOptions, visit func(preview) error,
) error {
	bean, _, err := a.find(ctx, options.Queue)
	for page, more := 1, err == nil; more; page++ {
		var messages []shownMessage
		messages, err = jolokia.Exec[[]shownMessage](ctx, a.jolokia, bean, "browse(int,int,java.lang.String)",
			strconv.Itoa(page), strconv.Itoa(browsePage), options.Selector.Text(Syntax))
		for _, message := range messages {
			if err := visit(message.preview(seenBy, options.Queue)); err != nil {
				return err
			}
		}
		more = len(messages) == browsePage
	}
	return err
}

func (shown shownMessage) id(seenBy broker.Capabilities) string {
	native, number := shown.StringProperties[NativeID], shown.MessageID.String()
	if seenBy.ShowsNumbers && shown.Protocol != "AMQP" {
		return cmp.Or(native, number)
	}
	return cmp.Or(shown.UserID, native, number)
}

func (shown shownMessage) preview(seenBy broker.Capabilities, queue string) preview {
	m := &broker.Message{
		ID: shown.id(seenBy), Priority: shown.Priority,
		Timestamp: broker.TimeOf(shown.Timestamp), Expires: broker.TimeOf(shown.Expiration),
	}
	if shown.Text != "" {
		m.Body = broker.Body{Kind: broker.TextBody, Data: []byte(shown.Text)}
	}
	values := map[string]broker.Value{}
	for name, text := range shown.StringProperties {
		values[name] = broker.StringValue(text)
	}
	for kind, properties := range map[broker.ValueKind]map[string]json.RawMessage{
		broker.Boolean: shown.BooleanProperties, broker.Byte: shown.ByteProperties, broker.Short: shown.ShortProperties,
		broker.Int: shown.IntProperties, broker.Long: shown.LongProperties, broker.Float: shown.FloatProperties,
		broker.Double: shown.DoubleProperties,
	} {
		for name, text := range properties {
			values[name] = broker.Value{Kind: kind, Text: string(text)}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		// The headers of a message born over AMQP are named after their section.
		section, bare, _ := strings.Cut(name, ".")
		switch section {
		case "applicationProperties", "extraProperties":
			m.Properties = append(m.Properties, broker.Property{Name: bare, Value: values[name]})
		case "messageAnnotations", "properties":
			m.Extras = append(m.Extras, broker.Property{Name: bare, Value: values[name]})
		default:
			m.Properties = append(m.Properties, broker.Property{Name: name, Value: values[name]})
		}
	}
	m.CorrelationID = cmp.Or(m.Properties.Take("JMSCorrelationID"), m.Extras.Take("correlationId"))
	m.Type = cmp.Or(m.Properties.Take("JMSType"), m.Extras.Take("subject"))
	m.GroupID = cmp.Or(m.Properties.Take("_AMQ_GROUP_ID"), m.Extras.Take("groupId"))
	delivery := &broker.Delivery{Message: m, Queue: queue, Redelivered: shown.Redelivered, Problem: broker.ErrPreview}
	delivery.Failure = ExtractFailure(m)
	typedID := strings.HasPrefix(m.CorrelationID.Plain(), "ID:AMQP_")
	return preview{
		Delivery:          delivery,
		mayFailConversion: shown.Protocol != "AMQP" && (shown.Type == objectType || shown.Type == streamType || typedID),
		selectable:        m.ID != shown.MessageID.String(),
	}
}
