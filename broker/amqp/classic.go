package amqp

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	goamqp "github.com/Azure/go-amqp"

	"redeliver/broker"
	"redeliver/broker/classic"
)

const (
	// maxSeparateLinks is how many queues get a link each. go-amqp takes 1 MB a receiver, so more share one.
	maxSeparateLinks = 16
	// minTransaction is the fewest messages that make up for a transaction's two round trips. Without one, Classic
	// parks a send that finds its queue full, and lets a later one pass it.
	minTransaction = 10
)

var errNoBody = errors.New("it has no body, and over AMQP Classic shows a blob message the same way")

// classicTypedID matches a string that Classic would escape on its way in, taking it for an id of another AMQP type.
var classicTypedID = regexp.MustCompile(`^AMQP_(STRING|UUID|ULONG|BINARY):`)

type classicVariant struct{}

func (classicVariant) Server() broker.Server {
	can := classic.Capabilities()
	can.SyncsEachSend, can.MinOrderedBatch = true, minTransaction
	return broker.Server{Dialect: classic.Dialect{}, Capabilities: can}
}

func (classicVariant) selector(s broker.Selector) string { return s.Text(classic.Syntax) }
func (classicVariant) newPager() *classic.Pager          { return &classic.Pager{} }

// address keeps Classic from reading a prefix in the name.
func (classicVariant) address(queue string) string { return "queue://" + queue }

// newMessageID leaves the id to Classic, which could not acknowledge ours over STOMP.
func (classicVariant) newMessageID() broker.Value { return broker.Value{} }

// read takes off a message what Classic's transformer put on it.
func (classicVariant) read(delivery *broker.Delivery) (err error) {
	m := delivery.Message
	queue, converted := strings.CutPrefix(delivery.Queue, "queue://")
	if m.Extras.Take(annotationTo).Present() && converted {
		delivery.Queue = queue
		m.Extras.Delete(annotationReplyTo)
		err = mendStrings(m)
	} else {
		// These are its producer's own bytes, so their address is not where it lies now.
		m.Extras.Set(extraNative, broker.StringValue(""))
	}
	delivery.Failure = classic.ExtractFailure(m)
	return err
}

func (classicVariant) checkSupported(m *broker.Message) error {
	if classicTypedID.MatchString(m.CorrelationID.Plain()) {
		return errTypedID
	}
	if m.Body.Kind == broker.NoBody {
		return errNoBody
	}
	for _, property := range m.Properties {
		if property.Value.Kind == broker.Opaque && !encoded(property.Value.Text).is(
			codeChar, codeFloat, codeDouble, codeList0, codeList8, codeList32, codeMap8, codeMap32) {
			return fmt.Errorf("its property %q has a type that Classic does not take over AMQP", property.Name)
		}
	}
	return nil
}

func (classicVariant) adapt(m *broker.Message) {
	if m.Body.Kind == broker.ObjectBody {
		hideEncoding(m)
	}
}

func (v classicVariant) sources(wanted broker.Subscription) (sources []source) {
	names := wanted.Queues
	if len(names) > maxSeparateLinks {
		names = []string{strings.Join(names, ",")}
	}
	for _, name := range names {
		from := source{address: v.address(name)}
		if !strings.ContainsAny(name, ",*>") {
			from.queue = name
		}
		if wanted.Exclusive {
			from.address += "?consumer.exclusive=true&consumer.priority=127"
		}
		// Classic leaves the origin out of a message, so each one has a link of its own.
		parts := []classic.Part{{}}
		if wanted.Origin != "" {
			parts = classic.PartsByOrigin(name, wanted.Origin)
		}
		for _, part := range parts {
			from.condition, from.origin = part.Condition, part.Origin
			sources = append(sources, from)
		}
	}
	return sources
}

// browseSource has messages settled, which for a browser removes nothing, and lets Classic forget that it sent them.
func (v classicVariant) browseSource(queue string) (string, goamqp.SenderSettleMode) {
	return v.address(classic.ExistingOnly(queue)), goamqp.SenderSettleModeSettled
}

type classicSender struct {
	*sender
	// coordinator is attached when first needed.
	coordinator *goamqp.Sender
}

// newSender probes every connection, since a restart or a failover can lead to another connector.
func (classicVariant) newSender(ctx context.Context, s *sender) (_ broker.Sender, err error) {
	s.addsExpiry, err = classic.ProbeExpiry(func(timestamped bool) (*broker.Message, error) {
		return s.probe(ctx, timestamped)
	})
	return &classicSender{sender: s}, err
}

func (s *classicSender) Send(ctx context.Context, queue string, messages []*broker.Message, inOrder bool) []error {
	defer context.AfterFunc(ctx, s.abort)()
	return s.withLink(ctx, queue, len(messages), func(link *goamqp.Sender) []error {
		if len(messages) < minTransaction {
			return s.transfer(ctx, link, queue, messages)
		}
		return s.transact(ctx, link, queue, messages, inOrder)
	})
}

// nativeEnvelope is what Classic's native transformer makes of an AMQP message: a BytesMessage that has
// its JMS headers, and its bytes for a body.
func nativeEnvelope(m *broker.Message, payload []byte) *broker.Message {
	envelope := m.Clone()
	envelope.Extras, envelope.Properties = nil, nil
	envelope.Body = broker.Body{Kind: broker.BytesBody, Data: payload}
	for _, property := range m.Properties {
		if property.Value.Kind != broker.Opaque {
			envelope.Properties = append(envelope.Properties, property)
		}
	}
	envelope.Properties.Set("JMS_AMQP_NATIVE", broker.Value{Kind: broker.Boolean, Text: "true"})
	envelope.Properties.Set("JMS_AMQP_MESSAGE_FORMAT", broker.Value{Kind: broker.Long, Text: "0"})
	return envelope
}
