package broker

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// The first byte of a stored message is its version. docs/architecture.md gives the layout. A message is written in
// the oldest that can hold it.
const plainVersion, openWireVersion = 1, 2

var errTruncated = errors.New("stored message is cut short")

// Encode returns the message in its stored form. ID and Timestamp are left out: no send keeps them.
func (m *Message) Encode() []byte {
	out := make([]byte, 0, m.Size())
	if m.HasOpenWire() {
		out = append(out, openWireVersion, m.Priority, byte(m.Body.Kind), byte(m.Body.Encoding))
	} else {
		out = append(out, plainVersion, m.Priority, byte(m.Body.Kind))
	}
	out = binary.AppendVarint(out, Millis(m.Expires))
	for _, field := range m.fields() {
		out = appendValue(out, *field)
	}
	for _, list := range []Properties{m.Properties, m.Extras} {
		out = binary.AppendUvarint(out, uint64(len(list)))
		for _, property := range list {
			out = appendValue(appendText(out, property.Name), property.Value)
		}
	}
	return append(out, m.Body.Data...)
}

// Decode reads what Encode wrote. The body shares stored's memory.
func Decode(stored []byte) (*Message, error) {
	in := decoder{rest: stored}
	version := in.byte()
	if in.err == nil && version != plainVersion && version != openWireVersion {
		return nil, fmt.Errorf("stored message has format %d, which needs a newer redeliver", version)
	}
	m := &Message{Priority: in.byte()}
	m.Body.Kind = BodyKind(in.byte())
	if version == openWireVersion {
		m.Body.Encoding = Encoding(in.byte())
	}
	m.Expires = TimeOf(number(&in, binary.Varint))
	for _, field := range m.fields() {
		*field = in.value()
	}
	for _, list := range []*Properties{&m.Properties, &m.Extras} {
		for count := number(&in, binary.Uvarint); count > 0 && in.err == nil; count-- {
			*list = append(*list, Property{in.text(), in.value()})
		}
	}
	m.Body.Data = in.rest
	if in.err != nil {
		return nil, in.err
	}
	return m, nil
}

func (m *Message) fields() [5]*Value {
	return [...]*Value{&m.CorrelationID, &m.ReplyTo, &m.Type, &m.GroupID, &m.GroupSequence}
}

func appendText(out []byte, text string) []byte {
	return append(binary.AppendUvarint(out, uint64(len(text))), text...)
}

func appendValue(out []byte, value Value) []byte {
	out = append(out, byte(value.Kind))
	if !value.Present() {
		return out
	}
	return appendText(out, value.Text)
}

// decoder keeps its first error, so that a caller checks once at the end.
type decoder struct {
	rest []byte
	err  error
}

func (d *decoder) take(n uint64) []byte {
	if n > uint64(len(d.rest)) {
		d.err, d.rest = errTruncated, nil
		return []byte{0}
	}
	taken := d.rest[:n]
	d.rest = d.rest[n:]
	return taken
}

func (d *decoder) byte() byte { return d.take(1)[0] }

func (d *decoder) text() string { return string(d.take(number(d, binary.Uvarint))) }

func (d *decoder) value() Value {
	kind := ValueKind(d.byte())
	if kind == Absent {
		return Value{}
	}
	return Value{kind, d.text()}
}

func number[N int64 | uint64](d *decoder, read func([]byte) (N, int)) N {
	n, width := read(d.rest)
	if width <= 0 {
		d.err, d.rest = errTruncated, nil
		return 0
	}
	d.rest = d.rest[width:]
	return n
}
