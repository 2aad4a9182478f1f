package stomp

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"redeliver/broker"
	"redeliver/broker/classic"
	"redeliver/broker/openwire/marshal"
)

// amqpNotes tell how a message was framed when it came over AMQP. As strings they would break AMQP clients.
var amqpNotes = []string{
	"JMS_AMQP_HEADER", "JMS_AMQP_HEADERDURABLE", "JMS_AMQP_HEADERPRIORITY", "JMS_AMQP_PROPERTIES",
	"JMS_AMQP_FirstAcquirer", "JMS_AMQP_MA_x-opt-jms-msg-type",
	"JMS_AMQP_MA_x-opt-jms-dest", "JMS_AMQP_MA_x-opt-jms-reply-to",
}

func deliveryOf(v variant, from subscription, f *frame) *broker.Delivery {
	m := &broker.Message{Body: broker.Body{Kind: v.bodyKind(f), Data: f.body}}
	m.Properties = make(broker.Properties, 0, len(f.headers))
	for _, h := range f.headers {
		m.Properties = append(m.Properties, broker.Property{Name: h.name, Value: broker.StringValue(h.value)})
	}
	take := m.Properties.Take
	m.ID, m.Timestamp, m.Expires = take("message-id").Text, take("timestamp").Time(), take("expires").Time()
	m.CorrelationID, m.ReplyTo, m.Type = take("correlation-id"), take("reply-to"), take("type")
	m.GroupID, m.GroupSequence = take("JMSXGroupID"), take("JMSXGroupSeq")
	m.Priority = broker.DefaultPriority
	if priority, err := strconv.ParseUint(take("priority").Text, 10, 8); err == nil {
		m.Priority = uint8(priority)
	}
	delivery := &broker.Delivery{Message: m, Queue: from.queue, Redelivered: take("redelivered").Text == "true"}
	destination := take("destination").Text
	m.Properties.Delete("subscription", "ack", "persistent", "content-length", "JMSXUserID")
	m.Properties.Delete(amqpNotes...)

	problem := v.readFrame(delivery, f, destination)
	if len(f.body) == 0 && m.Body.Kind == broker.TextBody {
		problem = errEmpty
	}
	if from.problem != nil {
		// A property may have replaced the frame's destination.
		delivery.Queue = from.queue
	}
	delivery.Problem = cmp.Or(from.problem, f.damage, problem, checkSupported(v, m))
	return delivery
}

// kindByLength takes a message with a length for bytes, unless it says otherwise.
func kindByLength(f *frame) broker.BodyKind {
	if f.index("content-length") < 0 || strings.EqualFold(f.get("amq-msg-type"), "text") {
		return broker.TextBody
	}
	return broker.BytesBody
}

func headersOf(m *broker.Message, replyTo broker.Value, sequenceName string) broker.Properties {
	headers := append(make(broker.Properties, 0, len(m.Properties)+5),
		broker.Property{Name: "correlation-id", Value: m.CorrelationID},
		broker.Property{Name: "reply-to", Value: replyTo},
		broker.Property{Name: "type", Value: m.Type},
		broker.Property{Name: "JMSXGroupID", Value: m.GroupID},
		broker.Property{Name: sequenceName, Value: m.GroupSequence})
	headers = slices.DeleteFunc(headers, func(p broker.Property) bool { return !p.Value.Present() })
	return append(headers, m.Properties...)
}

// sendFrame returns an UnsupportedError for a message that cannot go as it is.
func (c *conn) sendFrame(queue string, m *broker.Message) (*frame, error) {
	m, err := withPlainBody(m)
	if err == nil {
		err = checkSupported(c.variant, m)
	}
	if err != nil {
		return nil, &broker.UnsupportedError{Why: err}
	}
	f := &frame{command: "SEND", headers: make([]header, 0, len(m.Properties)+8), body: m.Body.Data}
	f.add("destination", c.destination(queue))
	f.add("persistent", "true")
	if m.Priority != broker.DefaultPriority {
		f.add("priority", strconv.Itoa(int(m.Priority)))
	}
	if !m.Expires.IsZero() {
		f.add("expires", broker.TimeValue(m.Expires).Text)
	}
	if c.addsExpiry.Load() && classic.MustNotExpire(m) {
		f.add("timestamp", "0")
	}
	// A length is what makes a BytesMessage.
	if m.Body.Kind == broker.BytesBody {
		f.add("content-length", strconv.Itoa(len(m.Body.Data)))
	}
	for _, property := range c.headers(m) {
		f.add(property.Name, property.Value.Text)
	}
	return f, nil
}

// withPlainBody inflates what OpenWire took compressed, as the broker would have for STOMP.
func withPlainBody(m *broker.Message) (_ *broker.Message, err error) {
	if m.Body.Encoding == broker.PlainEncoding {
		return m, nil
	}
	m = m.Clone()
	m.Body, err = marshal.Plain(m.Body)
	if err == nil && m.Body.Encoding != broker.PlainEncoding {
		err = fmt.Errorf("STOMP cannot carry this body of type %s", m.Body.Kind)
	}
	return m, err
}
