package amqp

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"redeliver/broker"
)

// payloadOf writes a message's sections for a durable send to queue. One with no expiry may be given a zero now,
// and then has no timestamp.
func payloadOf(v variant, queue string, m *broker.Message, now time.Time) ([]byte, error) {
	m, err := FromOpenWire(m)
	if err == nil {
		m = withTypedID(v, m)
		err = checkSupported(v, m)
	}
	if err != nil {
		return nil, err
	}
	if !m.Extras.Get(extraNative).Present() {
		return sectionsOf(v, queue, adapted(v, m), now)
	}
	payload, err := sectionsOf(v, queue, m, now)
	if err != nil {
		return nil, err
	}
	return sectionsOf(v, queue, nativeEnvelope(m, payload), now)
}

func sectionsOf(v variant, queue string, m *broker.Message, now time.Time) ([]byte, error) {
	annotations, err := pairs(codeSymbol32, slices.DeleteFunc(slices.Clone(m.Extras), func(extra broker.Property) bool {
		return strings.HasPrefix(extra.Name, ":")
	}))
	if err != nil {
		return nil, err
	}
	fields, err := propertyFields(v, queue, m, now)
	if err != nil {
		return nil, err
	}
	properties, err := pairs(codeString32, m.Properties)
	if err != nil {
		return nil, err
	}

	ttl := null
	if left := m.Expires.Sub(now).Milliseconds(); !m.Expires.IsZero() && left <= math.MaxUint32 {
		ttl = fixed(codeUint, uint64(max(left, 1)), 4)
	}
	out := make([]byte, 0, m.Size())
	out = appendCompound(out, sectionHeader, codeList32, boolean(true), encoded{codeUbyte, m.Priority}, ttl)
	if len(annotations) > 0 {
		out = appendCompound(out, sectionAnnotations, codeMap32, annotations...)
	}
	out = appendCompound(out, sectionProperties, codeList32, fields...)
	out = appendCompound(out, sectionApplicationProperties, codeMap32, properties...)
	switch m.Body.Kind {
	case broker.TextBody:
		if !utf8.Valid(m.Body.Data) {
			return nil, errors.New("its text is not valid UTF-8")
		}
		out = appendSize(appendDescriptor(out, sectionValue), codeString32, len(m.Body.Data))
	case broker.BytesBody:
		out = appendSize(appendDescriptor(out, sectionData), codeBinary32, len(m.Body.Data))
	}
	return append(append(out, m.Body.Data...), m.Extras.Get(extraFooter).Text...), nil
}

func pairs(nameCode byte, properties broker.Properties) ([]encoded, error) {
	items := make([]encoded, 0, 2*len(properties))
	for _, property := range properties {
		value, err := encode(property.Value)
		if err != nil {
			return nil, fmt.Errorf("property %q: %w", property.Name, err)
		}
		items = append(items, variable(nameCode, property.Name), value)
	}
	return items, nil
}

func propertyFields(v variant, queue string, m *broker.Message, now time.Time) ([]encoded, error) {
	values := [propertyCount]broker.Value{
		propertyTo: broker.StringValue(v.address(queue)), propertySubject: m.Type, propertyReplyTo: m.ReplyTo,
		propertyCorrelationID: m.CorrelationID, propertyGroupID: m.GroupID, propertyMessageID: v.newMessageID(),
	}
	fields := make([]encoded, propertyCount)
	for position, value := range values {
		if name := extraFields[position]; name != "" {
			value = m.Extras.Get(name)
		}
		var err error
		if fields[position], err = encode(value); err != nil {
			return nil, fmt.Errorf("a header: %w", err)
		}
	}
	if !now.IsZero() {
		fields[propertyCreation] = timestamp(now)
	}
	if !m.Expires.IsZero() {
		fields[propertyExpiry] = timestamp(m.Expires)
	}
	if m.GroupSequence.Present() {
		sequence, err := strconv.ParseInt(m.GroupSequence.Text, 10, 32)
		if err != nil {
			return nil, fmt.Errorf("its group sequence: %w", err)
		}
		fields[propertyGroupSequence] = fixed(codeUint, uint64(sequence), 4)
	}
	return fields, nil
}

func timestamp(t time.Time) encoded { return fixed(codeTimestamp, uint64(t.UnixMilli()), 8) }
