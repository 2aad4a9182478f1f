package openwire

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"redeliver/broker"
	"redeliver/broker/classic"
	"redeliver/broker/openwire/marshal"
)

// bodyKinds has the kind of each type of message, from typeMessage on.
var bodyKinds = []broker.BodyKind{
	broker.NoBody, broker.BytesBody, broker.MapBody, broker.ObjectBody, broker.StreamBody, broker.TextBody,
	broker.BlobBody,
}

var (
	errAdvisory = errors.New("it holds one of the broker's own commands, as an advisory message does")
	errName     = errors.New("a property's name is not written as Java writes it")
)

// dispatch is a message on its way to a consumer.
type dispatch struct {
	consumer int64
	// delivery is nil at the end of a browse.
	delivery *broker.Delivery
	id       object
	arrived  time.Time
}

// readDispatch fails only if it cannot tell which message came. Any other fault is the delivery's Problem.
func readDispatch(f *frame) (dispatch, error) {
	d := dispatch{consumer: f.consumerID()}
	_, queue := f.destination()
	kind, present := f.open(typeMessage, typeMessage+byte(len(bodyKinds))-1)
	if !present {
		return d, f.Err
	}
	m := &broker.Message{}
	d.delivery = &broker.Delivery{Message: m, Queue: queue}
	// Its command id, and whether it wanted an answer.
	f.Take(5)
	f.producerID()
	f.destination()
	f.skipTransactionID()
	originKind, origin := f.destination()
	m.ID, d.id = f.messageID()
	if f.Err != nil {
		return d, f.Err
	}

	readHeaders(&f.fields, m)
	content, properties := f.OptionalBytes(), f.OptionalBytes()
	if f.Bool() {
		f.Fail(errAdvisory)
	}
	f.consumerID()
	m.Body = bodyOf(bodyKinds[kind-typeMessage], content, f.Bool())
	d.arrived = readRouting(&f.fields, m)
	if m.Body.Kind == broker.BlobBody {
		readBlob(&f.fields, &m.Body)
	}
	d.delivery.Redelivered = f.Int() > 0

	problem := readProperties(m, properties)
	d.delivery.Failure = classic.ExtractFailure(m)
	d.delivery.Failure.Origin, d.delivery.Failure.FromTopic = origin, originKind != 0 && originKind != typeQueue
	d.delivery.Problem = cmp.Or(f.Err, problem)
	if f.size > maxKeptBytes || m.TooLarge() {
		d.delivery.Problem = broker.ErrTooLarge
	}
	return d, nil
}

func readHeaders(f *fields, m *broker.Message) {
	f.skipTransactionID()
	m.GroupID = f.header()
	if sequence := f.Int(); sequence != 0 {
		m.GroupSequence = broker.IntValue(sequence)
	}
	m.CorrelationID = f.header()
	// Whether it is persistent: every send of ours is.
	f.Bool()
	m.Expires = broker.TimeOf(f.Long())
	m.Priority = f.Byte()
	if kind, name := f.destination(); kind != 0 {
		m.ReplyTo = broker.StringValue(destinationPrefixes[kind-typeQueue] + name)
	}
	m.Timestamp = broker.TimeOf(f.Long())
	m.Type = f.header()
}

// readRouting reads what brokers note on a message as it passes, and returns when it reached this queue.
func readRouting(f *fields, m *broker.Message) (arrived time.Time) {
	// Its redelivery counter, which the dispatch repeats.
	f.Int()
	f.skipBrokerIDs()
	f.Long()
	if user := f.header(); user.Present() {
		m.Extras.Set(broker.UserID, user)
	}
	f.Take(2)
	f.skipBrokerIDs()
	arrived = broker.TimeOf(f.Long())
	f.Long()
	f.Bool()
	return arrived
}

// bodyOf leaves a body as it came, unless the plain encoding is sure to give the same bytes back.
func bodyOf(kind broker.BodyKind, content []byte, compressed bool) broker.Body {
	in := marshal.Reader{Rest: content}
	switch {
	case compressed:
		return broker.Body{Kind: kind, Encoding: broker.OpenWireCompressed, Data: content}
	case kind == broker.BytesBody && content != nil, kind == broker.NoBody && content == nil:
		return broker.Body{Kind: kind, Data: content}
	case kind == broker.TextBody:
		if text := in.Sized(); in.Err == nil && len(in.Rest) == 0 && marshal.IsJava(text) {
			return broker.Body{Kind: kind, Data: marshal.FromJava(text)}
		}
	}
	return broker.Body{Kind: kind, Encoding: broker.OpenWireEncoding, Data: content}
}

// readBlob takes a blob's URL, its MIME type and who deletes it for its body.
func readBlob(f *fields, body *broker.Body) {
	if len(body.Data) > 0 {
		f.Fail(marshal.ErrMalformed)
	}
	start := f.Rest
	f.skipText()
	f.skipText()
	f.Bool()
	body.Data = f.Since(start)
}

func readProperties(m *broker.Message, marshalled []byte) error {
	if len(marshalled) == 0 {
		return nil
	}
	in := marshal.Reader{Rest: marshalled}
	count := in.Int()
	if count > 2*broker.MaxProperties {
		return broker.ErrTooLarge
	}
	const ownHeaders = 4
	m.Properties = slices.Grow(m.Properties, max(count, 0)+ownHeaders)
	for range count {
		name, primitive := in.UTF(), in.Primitive()
		if in.Err != nil {
			return in.Err
		}
		if !marshal.IsJava(name) {
			return errName
		}
		property := broker.Property{Name: string(marshal.FromJava(name)), Value: valueOf(primitive)}
		m.Properties = append(m.Properties, property)
	}
	return in.Err
}
