package amqp

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"redeliver/broker"
	"redeliver/broker/openwire/marshal"
)

// This file converts between the two encodings of a stored message, as Classic's jms transformer would.

// numberCodes has the format code of each OpenWire primitive that is a number of the same width in AMQP.
var numberCodes = []byte{
	marshal.Boolean: codeBoolean, marshal.Byte: codeByte, marshal.Short: codeShort, marshal.Int: codeInt,
	marshal.Long: codeLong, marshal.Double: codeDouble, marshal.Float: codeFloat,
}

// fieldProperties names the properties in which Classic keeps AMQP's own fields.
var fieldProperties = map[string]string{
	extraFields[propertyContentType]:     "JMS_AMQP_ContentType",
	extraFields[propertyContentEncoding]: "JMS_AMQP_ContentEncoding",
	extraFields[propertyReplyToGroupID]:  "JMS_AMQP_ReplyToGroupID",
}

// FromOpenWire returns the message with nothing left in OpenWire's encoding.
func FromOpenWire(m *broker.Message) (_ *broker.Message, err error) {
	user := m.Extras.Get(broker.UserID)
	if !m.HasOpenWire() && user.Kind != broker.String {
		return m, nil
	}
	m = m.Clone()
	if user.Kind == broker.String {
		m.Extras.Set(broker.UserID, variable(codeBinary32, user.Text).value())
	}
	for i, property := range m.Properties {
		if property.Value.Kind == broker.OpenWireValue {
			in := marshal.Reader{Rest: []byte(property.Value.Text)}
			m.Properties[i].Value = readPrimitive(&in, 0).value()
			err = cmp.Or(err, in.Err)
		}
	}
	if err == nil {
		m.Body, err = bodyFromOpenWire(m.Body)
	}
	if m.Body.Kind == broker.ObjectBody {
		m.Extras.Set(extraFields[propertyContentType], variable(codeSymbol32, javaObjectType).value())
	}
	return m, err
}

func bodyFromOpenWire(body broker.Body) (broker.Body, error) {
	body, err := marshal.Plain(body)
	if err != nil || body.Encoding == broker.PlainEncoding {
		return body, err
	}
	in := marshal.Reader{Rest: body.Data}
	section := appendDescriptor(nil, sectionValue)
	switch body.Kind {
	case broker.TextBody:
		return broker.Body{Kind: broker.OtherBody, Data: append(section, null...)}, nil
	case broker.ObjectBody:
		section = append(appendSize(appendDescriptor(nil, sectionData), codeBinary32, len(body.Data)), body.Data...)
	case broker.MapBody:
		if len(in.Rest) == 0 {
			in.Rest = marshal.AppendInt(nil, 0)
		}
		section = append(section, readItems(&in, marshal.Map, 0)...)
	case broker.StreamBody:
		var items []encoded
		for len(in.Rest) > 0 {
			items = append(items, readPrimitive(&in, 0))
		}
		section = appendItems(section, codeList32, items)
	default:
		return body, fmt.Errorf("only OpenWire can carry a body of type %s", body.Kind)
	}
	return broker.Body{Kind: body.Kind, Data: section}, in.Err
}

func readPrimitive(in *marshal.Reader, depth int) encoded {
	switch kind := in.Byte(); kind {
	case marshal.Null:
	case marshal.Boolean, marshal.Byte, marshal.Short, marshal.Int, marshal.Long, marshal.Double, marshal.Float:
		return fixed(numberCodes[kind], in.Unsigned(marshal.Width(kind)), marshal.Width(kind))
	case marshal.Char:
		return fixed(codeChar, in.Unsigned(marshal.Width(kind)), 4)
	case marshal.String:
		return readText(in, in.UTF())
	case marshal.BigString:
		return readText(in, in.Sized())
	case marshal.ByteArray:
		return variable(codeBinary32, string(in.Sized()))
	case marshal.Map, marshal.List:
		return readItems(in, kind, depth+1)
	default:
		in.Fail(marshal.ErrMalformed)
	}
	return null
}

func readText(in *marshal.Reader, java []byte) encoded {
	text := marshal.FromJava(java)
	if !utf8.Valid(text) {
		in.Fail(errBrokenText)
	}
	return variable(codeString32, string(text))
}

func readItems(in *marshal.Reader, kind byte, depth int) encoded {
	if depth > marshal.MaxDepth {
		in.Fail(marshal.ErrTooDeep)
	}
	var items []encoded
	for count := in.Int(); count > 0 && in.Err == nil; count-- {
		if kind == marshal.Map {
			items = append(items, readText(in, in.UTF()))
		}
		items = append(items, readPrimitive(in, depth))
	}
	if kind == marshal.Map {
		return appendItems(nil, codeMap32, items)
	}
	return appendItems(nil, codeList32, items)
}

// ToOpenWire returns the message with nothing left in AMQP's encoding.
func ToOpenWire(m *broker.Message) (_ *broker.Message, err error) {
	if !hasAMQP(m) {
		return m, nil
	}
	if m.Extras.Get(extraNative).Present() {
		payload, err := sectionsOf(classicVariant{}, "", m, time.Now())
		if err != nil {
			return nil, err
		}
		m = nativeEnvelope(m, payload)
	}
	m = m.Clone()
	if m.Body, err = bodyToOpenWire(m.Body); err != nil {
		return nil, err
	}
	if isTextual(m) {
		m.Body.Kind = broker.TextBody
	}
	if m.CorrelationID.Kind == broker.Opaque {
		m.CorrelationID, err = typedIDText(encoded(m.CorrelationID.Text))
	}
	if m.ReplyTo.Kind == broker.Opaque {
		m.ReplyTo = encoded(m.ReplyTo.Text).value()
	}
	err = cmp.Or(err, extrasToProperties(m))
	for i, property := range m.Properties {
		if property.Value.Kind == broker.Opaque && err == nil {
			var primitive []byte
			primitive, err = appendPrimitive(nil, encoded(property.Value.Text), 0)
			m.Properties[i].Value = broker.Value{Kind: broker.OpenWireValue, Text: string(primitive)}
		}
	}
	return m, err
}

func hasAMQP(m *broker.Message) bool {
	opaque := func(p broker.Property) bool { return p.Value.Kind == broker.Opaque }
	extra := func(p broker.Property) bool { return p.Name != broker.UserID || opaque(p) }
	inSections := m.Body.Encoding == broker.PlainEncoding &&
		!slices.Contains([]broker.BodyKind{broker.TextBody, broker.BytesBody, broker.NoBody}, m.Body.Kind)
	return inSections || m.CorrelationID.Kind == broker.Opaque || m.ReplyTo.Kind == broker.Opaque ||
		slices.ContainsFunc(m.Properties, opaque) || slices.ContainsFunc(m.Extras, extra)
}

// textualType matches the content types whose data Classic shows to a JMS consumer as text.
var textualType = regexp.MustCompile(
	`(?i)^(text/[^;]+|application/(xml|xml-dtd|json|javascript|ecmascript|[^;]+\+(xml|json)))\s*(;\s*charset="?utf-8"?)?$`)

func isTextual(m *broker.Message) bool {
	contentType := m.Extras.Get(extraFields[propertyContentType])
	return m.Body.Kind == broker.BytesBody && contentType.Present() &&
		textualType.Match(encoded(contentType.Text).content()) && utf8.Valid(m.Body.Data)
}

func extrasToProperties(m *broker.Message) error {
	extras := m.Extras
	m.Extras = nil
	for _, extra := range extras {
		text := string(encoded(extra.Value.Text).content())
		switch property, isField := fieldProperties[extra.Name]; {
		case extra.Name == broker.UserID && extra.Value.Kind == broker.Opaque:
			m.Extras.Set(broker.UserID, broker.StringValue(text))
		case extra.Name == broker.UserID:
			m.Extras.Set(broker.UserID, extra.Value)
		case extra.Name == annotationType, isField && text == javaObjectType:
			// The type of the message says as much.
		case isField:
			m.Properties.Set(property, broker.StringValue(text))
		case strings.HasPrefix(extra.Name, ":"):
			return fmt.Errorf("OpenWire cannot carry the AMQP field %q", extra.Name)
		default:
			m.Properties.Set(broker.AnnotationPrefix+extra.Name, extra.Value)
		}
	}
	return nil
}

func bodyToOpenWire(body broker.Body) (broker.Body, error) {
	if !hasAMQP(&broker.Message{Body: body}) {
		return body, nil
	}
	converted := broker.Body{Kind: body.Kind, Encoding: broker.OpenWireEncoding}
	if body.Kind == broker.ObjectBody && len(body.Data) == 0 {
		return converted, nil
	}
	section, rest, err := cut(body.Data)
	if err != nil {
		return body, err
	}
	_, content, err := section.described()
	switch {
	case err != nil:
	case len(rest) > 0:
		err = errors.New("OpenWire cannot carry a body of several AMQP sections")
	case body.Kind == broker.ObjectBody && content.is(codeBinary8, codeBinary32):
		converted.Data = content.content()
	case body.Kind == broker.OtherBody && content.is(codeNull):
		converted.Kind = broker.TextBody
	case body.Kind == broker.MapBody, body.Kind == broker.StreamBody:
		// A map's body lacks a primitive's type, and a stream's its count too.
		start := map[broker.BodyKind]int{broker.MapBody: 1, broker.StreamBody: 5}[body.Kind]
		if converted.Data, err = appendPrimitive(nil, content, 0); err == nil {
			converted.Data = converted.Data[start:]
		}
	default:
		err = errors.New("OpenWire has no type for its AMQP body")
	}
	return converted, err
}

func appendPrimitive(out []byte, e encoded, depth int) ([]byte, error) {
	number := func(kind byte, bits uint64) ([]byte, error) {
		return marshal.AppendUnsigned(append(out, kind), bits, marshal.Width(kind)), nil
	}
	signExtended := uint64(int8(e.unsigned()))
	switch kind := slices.Index(numberCodes, e.code()); {
	case e.is(codeNull):
		return append(out, marshal.Null), nil
	case kind > 0:
		return number(byte(kind), e.unsigned())
	case e.is(codeTrue, codeFalse):
		return number(marshal.Boolean, e.unsigned())
	case e.is(codeSmallInt):
		return number(marshal.Int, signExtended)
	case e.is(codeSmallLong):
		return number(marshal.Long, signExtended)
	case e.is(codeChar) && e.unsigned() <= 0xffff:
		return number(marshal.Char, e.unsigned())
	case e.is(codeString8, codeString32):
		return marshal.AppendString(out, e.content()), nil
	case e.is(codeBinary8, codeBinary32):
		return marshal.AppendSized(append(out, marshal.ByteArray), e.content()), nil
	case e.is(codeList0, codeList8, codeList32, codeMap8, codeMap32):
		return appendNested(out, e, depth+1)
	}
	return nil, fmt.Errorf("OpenWire has no type for its AMQP value of type %#x", e.code())
}

func appendNested(out []byte, e encoded, depth int) ([]byte, error) {
	items, err := e.items()
	isMap := e.is(codeMap8, codeMap32)
	switch {
	case depth > marshal.MaxDepth:
		return nil, marshal.ErrTooDeep
	case isMap && len(items)%2 != 0:
		return nil, errMalformed
	case isMap:
		out = marshal.AppendInt(append(out, marshal.Map), len(items)/2)
	default:
		out = marshal.AppendInt(append(out, marshal.List), len(items))
	}
	for i := 0; i < len(items) && err == nil; i++ {
		switch {
		case !isMap || i%2 == 1:
			out, err = appendPrimitive(out, items[i], depth)
		case items[i].is(codeString8, codeString32):
			out, err = marshal.AppendUTF(out, string(items[i].content()))
		default:
			err = errors.New("OpenWire cannot carry a map whose keys are not strings")
		}
	}
	return out, err
}
