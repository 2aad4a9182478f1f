package openwire

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"redeliver/broker"
	"redeliver/broker/amqp"
	"redeliver/broker/openwire/marshal"
)

// envelope is what a send adds to a message.
type envelope struct {
	producer, queue, transaction, id object
	sent                             time.Time
	// volatile is for a probe only.
	volatile bool
}

// encode writes a persistent send. Nothing of an earlier delivery goes with it: the broker's audit would drop a
// known id, and a network would not forward it to a broker that it has passed.
func encode(m *broker.Message, e envelope) (*command, error) {
	m, err := amqp.ToOpenWire(m)
	if err != nil {
		return nil, err
	}
	properties, err := marshalProperties(m.Properties)
	if err != nil {
		return nil, err
	}
	sequence, err := strconv.ParseInt(cmp.Or(m.GroupSequence.Text, "0"), 10, 32)
	if err != nil {
		return nil, fmt.Errorf("its group sequence: %w", err)
	}
	kind := slices.Index(bodyKinds, m.Body.Kind)
	if kind < 0 {
		return nil, fmt.Errorf("OpenWire cannot carry a body of type %s", m.Body.Kind)
	}

	c := newCommandOfSize(typeMessage+byte(kind), m.Size())
	c.object(e.producer).object(e.queue).object(e.transaction).unset(1).object(e.id).unset(1)
	c.header(m.GroupID).int(int(sequence)).header(m.CorrelationID)
	c.bool(!e.volatile).long(broker.Millis(m.Expires)).byte(m.Priority).replyTo(m.ReplyTo)
	c.long(broker.Millis(e.sent)).header(m.Type)
	c.content(m.Body).optionalBytes(properties).unset(2).bool(m.Body.Encoding == broker.OpenWireCompressed)
	// The user's id stands among what only brokers fill in.
	c.int(0).unset(1).long(0).header(m.Extras.Get(broker.UserID)).unset(3).long(0).long(0).unset(1)
	if m.Body.Kind == broker.BlobBody {
		c.raw(m.Body.Data)
	}
	return c, c.err
}

func (c *command) header(value broker.Value) *command {
	return c.optionalText(value.Text, value.Present())
}

// replyTo takes a name with no prefix for a queue, as Classic does.
func (c *command) replyTo(value broker.Value) *command {
	if !value.Present() {
		return c.unset(1)
	}
	index := slices.IndexFunc(destinationPrefixes[:], func(p string) bool { return strings.HasPrefix(value.Text, p) })
	index = max(index, 0)
	name := strings.TrimPrefix(value.Text, destinationPrefixes[index])
	if strings.TrimSpace(name) == "" {
		// The broker would hang up on it.
		c.err = cmp.Or(c.err, fmt.Errorf("its reply-to, %q, names no destination", value.Text))
	}
	return c.bool(true).byte(typeQueue + byte(index)).text(name)
}

// content is the inverse of bodyOf.
func (c *command) content(body broker.Body) *command {
	plain := body.Encoding == broker.PlainEncoding
	switch {
	case plain && body.Kind == broker.TextBody:
		java := marshal.ToJava(body.Data)
		return c.bool(true).int(sizeBytes + len(java)).int(len(java)).raw(java)
	case plain && body.Kind == broker.BytesBody, len(body.Data) > 0 && body.Kind != broker.BlobBody:
		return c.bool(true).int(len(body.Data)).raw(body.Data)
	}
	return c.unset(1)
}

func marshalProperties(properties broker.Properties) (out []byte, err error) {
	if len(properties) == 0 {
		return nil, nil
	}
	out = marshal.AppendInt(make([]byte, 0, 64*len(properties)), len(properties))
	for _, property := range properties {
		if out, err = marshal.AppendUTF(out, property.Name); err == nil {
			out, err = appendValue(out, property.Value)
		}
		if err != nil {
			return nil, fmt.Errorf("property %.100q: %w", property.Name, err)
		}
	}
	return out, nil
}
