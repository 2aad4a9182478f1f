package openwire

import (
	"errors"
	"math"
	"slices"
	"strconv"

	"redeliver/broker"
	"redeliver/broker/openwire/marshal"
)

// valueKinds has the JMS type of each primitive that is a number.
var valueKinds = []broker.ValueKind{
	marshal.Byte: broker.Byte, marshal.Short: broker.Short, marshal.Int: broker.Int, marshal.Long: broker.Long,
	marshal.Double: broker.Double, marshal.Float: broker.Float,
}

// valueOf gives a JMS type its name, and keeps any other as it is encoded.
func valueOf(primitive []byte) broker.Value {
	in := marshal.Reader{Rest: primitive}
	kind := in.Byte()
	width := marshal.Width(kind)
	bits := in.Unsigned(width)
	switch kind {
	case marshal.Null:
		return broker.Value{Kind: broker.Null}
	case marshal.Boolean:
		return broker.Value{Kind: broker.Boolean, Text: strconv.FormatBool(bits != 0)}
	case marshal.Byte, marshal.Short, marshal.Int, marshal.Long:
		spare := 64 - 8*width
		return broker.Value{Kind: valueKinds[kind], Text: strconv.FormatInt(int64(bits)<<spare>>spare, 10)}
	case marshal.Float, marshal.Double:
		number := math.Float64frombits(bits)
		if kind == marshal.Float {
			number = float64(math.Float32frombits(uint32(bits)))
		}
		// Text would lose which NaN it is.
		if !math.IsNaN(number) {
			return broker.Value{Kind: valueKinds[kind], Text: strconv.FormatFloat(number, 'g', -1, 8*width)}
		}
	case marshal.String, marshal.BigString:
		read := in.UTF
		if kind == marshal.BigString {
			read = in.Sized
		}
		if java := read(); marshal.IsJava(java) {
			return broker.StringValue(string(marshal.FromJava(java)))
		}
	}
	return broker.Value{Kind: broker.OpenWireValue, Text: string(primitive)}
}

// appendValue is the inverse of valueOf.
func appendValue(out []byte, value broker.Value) ([]byte, error) {
	kind := byte(slices.Index(valueKinds, value.Kind))
	width := marshal.Width(kind)
	switch value.Kind {
	case broker.Null:
		return append(out, marshal.Null), nil
	case broker.String:
		return marshal.AppendString(out, []byte(value.Text)), nil
	case broker.OpenWireValue:
		return append(out, value.Text...), nil
	case broker.Boolean:
		return (&command{bytes: out}).byte(marshal.Boolean).bool(value.Text == "true").bytes, nil
	case broker.Byte, broker.Short, broker.Int, broker.Long:
		number, err := strconv.ParseInt(value.Text, 10, 8*width)
		return marshal.AppendUnsigned(append(out, kind), uint64(number), width), err
	case broker.Float, broker.Double:
		number, err := strconv.ParseFloat(value.Text, 8*width)
		bits := math.Float64bits(number)
		if value.Kind == broker.Float {
			bits = uint64(math.Float32bits(float32(number)))
		}
		return marshal.AppendUnsigned(append(out, kind), bits, width), err
	}
	return out, errors.New("its type is unknown")
}
