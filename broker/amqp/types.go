package amqp

import (
	"encoding/binary"
	"errors"
	"math"
	"strconv"
	"unicode/utf8"

	"redeliver/broker"
)

// Format codes of the AMQP 1.0 type system.
const (
	codeDescribed = 0x00
	codeNull      = 0x40
	codeTrue      = 0x41
	codeFalse     = 0x42
	codeUint0     = 0x43
	codeUlong0    = 0x44
	codeList0     = 0x45
	codeUbyte     = 0x50
	codeByte      = 0x51
	codeSmallUint = 0x52
	codeSmallUlng = 0x53
	codeSmallInt  = 0x54
	codeSmallLong = 0x55
	codeBoolean   = 0x56
	codeShort     = 0x61
	codeUint      = 0x70
	codeInt       = 0x71
	codeFloat     = 0x72
	codeChar      = 0x73
	codeUlong     = 0x80
	codeLong      = 0x81
	codeDouble    = 0x82
	codeTimestamp = 0x83
	codeUUID      = 0x98
	codeBinary8   = 0xa0
	codeString8   = 0xa1
	codeSymbol8   = 0xa3
	codeBinary32  = 0xb0
	codeString32  = 0xb1
	codeSymbol32  = 0xb3
	codeList8     = 0xc0
	codeMap8      = 0xc1
	codeList32    = 0xd0
	codeMap32     = 0xd1
)

var errMalformed = errors.New("its AMQP encoding is malformed")

// encoded is one AMQP value, format code first. A nil one is a list's missing field.
type encoded []byte

var null = encoded{codeNull}

// cut splits the first value off data. A format code's upper half gives the width, whatever the type.
func cut(data []byte) (value encoded, rest []byte, err error) {
	end := 0
	for values := 1; values > 0; values-- {
		if end >= len(data) {
			return nil, nil, errMalformed
		}
		code := data[end]
		end++
		switch class := code >> 4; {
		case code == codeDescribed:
			values += 2
		case class >= 0x4 && class <= 0x9:
			end += [...]int{0, 1, 2, 4, 8, 16}[class-0x4]
		case class >= 0xa && class%2 == 0 && end < len(data):
			end += 1 + int(data[end])
		case class >= 0xa && class%2 == 1 && end+4 <= len(data):
			end += 4 + int(binary.BigEndian.Uint32(data[end:]))
		default:
			return nil, nil, errMalformed
		}
	}
	if end > len(data) {
		return nil, nil, errMalformed
	}
	return data[:end], data[end:], nil
}

func (e encoded) code() byte {
	if len(e) == 0 {
		return codeNull
	}
	return e[0]
}

func (e encoded) is(codes ...byte) bool {
	for _, code := range codes {
		if e.code() == code {
			return true
		}
	}
	return false
}

// sizeWidth is the width of a variable value's size, and of a compound's count.
func (e encoded) sizeWidth() int { return 1 + 3*int(e.code()>>4%2) }

// content returns the bytes of a string, symbol or binary, and nil for other types.
func (e encoded) content() []byte {
	if class := e.code() >> 4; class != 0xa && class != 0xb {
		return nil
	}
	return e[1+e.sizeWidth():]
}

// items returns the members of a list, or a map's keys and values in turn.
func (e encoded) items() ([]encoded, error) {
	if e.is(codeList0, codeNull) {
		return nil, nil
	}
	start := 1 + 2*e.sizeWidth()
	if !e.is(codeList8, codeList32, codeMap8, codeMap32) || len(e) < start {
		return nil, errMalformed
	}
	items := make([]encoded, 0, 16)
	for rest := e[start:]; len(rest) > 0; {
		item, after, err := cut(rest)
		if err != nil {
			return nil, err
		}
		items, rest = append(items, item), after
	}
	return items, nil
}

// field returns a list's member, which may have been left off the end.
func field(items []encoded, index int) encoded {
	if index >= len(items) {
		return nil
	}
	return items[index]
}

// described splits a described value into its numeric descriptor and what it describes.
func (e encoded) described() (descriptor uint64, value encoded, err error) {
	if e.code() != codeDescribed {
		return 0, nil, errMalformed
	}
	name, value, err := cut(e[1:])
	if err == nil && !name.is(codeSmallUlng, codeUlong) {
		err = errMalformed
	}
	return name.unsigned(), value, err
}

// unsigned reads any fixed-width value as a big-endian number.
func (e encoded) unsigned() (n uint64) {
	if e.code() == codeTrue {
		return 1
	}
	if class := e.code() >> 4; class >= 0x5 && class <= 0x8 {
		for _, b := range e[1:] {
			n = n<<8 | uint64(b)
		}
	}
	return n
}

var integerKinds = map[byte]broker.ValueKind{
	codeByte: broker.Byte, codeShort: broker.Short,
	codeSmallInt: broker.Int, codeInt: broker.Int, codeSmallLong: broker.Long, codeLong: broker.Long,
}

// value gives a JMS type its name, and keeps any other as it is encoded.
func (e encoded) value() broker.Value {
	bits := e.unsigned()
	single, double := float64(math.Float32frombits(uint32(bits))), math.Float64frombits(bits)
	switch code := e.code(); {
	case code == codeNull:
		return broker.Value{Kind: broker.Null}
	case e.is(codeString8, codeString32) && utf8.Valid(e.content()):
		return broker.StringValue(string(e.content()))
	case e.is(codeTrue, codeFalse, codeBoolean):
		return broker.Value{Kind: broker.Boolean, Text: strconv.FormatBool(bits != 0)}
	case integerKinds[code] != broker.Absent:
		spare := 64 - 8*(len(e)-1)
		return broker.Value{Kind: integerKinds[code], Text: strconv.FormatInt(int64(bits)<<spare>>spare, 10)}
	case code == codeFloat && !math.IsNaN(single):
		return broker.Value{Kind: broker.Float, Text: strconv.FormatFloat(single, 'g', -1, 32)}
	case code == codeDouble && !math.IsNaN(double):
		return broker.Value{Kind: broker.Double, Text: strconv.FormatFloat(double, 'g', -1, 64)}
	}
	return broker.Value{Kind: broker.Opaque, Text: string(e)}
}

// optional is value for a field, in which null means absent.
func (e encoded) optional() broker.Value {
	if e.code() == codeNull {
		return broker.Value{}
	}
	return e.value()
}

// encode is the inverse of encoded.value.
func encode(v broker.Value) (encoded, error) {
	integer := func(code byte, width int) (encoded, error) {
		n, err := strconv.ParseInt(v.Text, 10, 8*width)
		return fixed(code, uint64(n), width), err
	}
	switch v.Kind {
	case broker.Absent, broker.Null:
		return null, nil
	case broker.String:
		if !utf8.ValidString(v.Text) {
			return nil, errors.New("it is not valid UTF-8")
		}
		return variable(codeString32, v.Text), nil
	case broker.Boolean:
		return boolean(v.Text == "true"), nil
	case broker.Byte:
		return integer(codeByte, 1)
	case broker.Short:
		return integer(codeShort, 2)
	case broker.Int:
		return integer(codeInt, 4)
	case broker.Long:
		return integer(codeLong, 8)
	case broker.Float:
		n, err := strconv.ParseFloat(v.Text, 32)
		return fixed(codeFloat, uint64(math.Float32bits(float32(n))), 4), err
	case broker.Double:
		n, err := strconv.ParseFloat(v.Text, 64)
		return fixed(codeDouble, math.Float64bits(n), 8), err
	case broker.Opaque:
		return encoded(v.Text), nil
	}
	return nil, errors.New("its type is unknown")
}

func boolean(truth bool) encoded {
	if truth {
		return encoded{codeTrue}
	}
	return encoded{codeFalse}
}

func fixed(code byte, bits uint64, width int) encoded {
	out := append(make(encoded, 0, 1+width), code)
	for shift := 8 * (width - 1); shift >= 0; shift -= 8 {
		out = append(out, byte(bits>>shift))
	}
	return out
}

func variable(code32 byte, content string) encoded {
	return append(appendSize(make([]byte, 0, 5+len(content)), code32, len(content)), content...)
}

func appendSize(out []byte, code32 byte, size int) []byte {
	return binary.BigEndian.AppendUint32(append(out, code32), uint32(size))
}

func appendDescriptor(out []byte, descriptor byte) []byte {
	return append(out, codeDescribed, codeSmallUlng, descriptor)
}

// appendCompound adds a described list or map.
func appendCompound(out []byte, descriptor, code32 byte, items ...encoded) []byte {
	return appendItems(appendDescriptor(out, descriptor), code32, items)
}

func appendItems(out []byte, code32 byte, items []encoded) []byte {
	size := 4
	for _, item := range items {
		size += len(item)
	}
	out = appendSize(out, code32, size)
	out = binary.BigEndian.AppendUint32(out, uint32(len(items)))
	for _, item := range items {
		out = append(out, item...)
	}
	return out
}
