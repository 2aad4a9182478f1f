// Package marshal reads and writes values as OpenWire does: in the forms of Java's DataOutput, with its modified
// UTF-8, and as the typed primitives of properties, maps and streams.
package marshal

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// The types of a primitive, which its first byte gives.
const (
	Null = iota
	Boolean
	Byte
	Char
	Short
	Int
	Long
	Double
	Float
	String
	ByteArray
	Map
	List
	BigString
)

// MaxDepth is how deep maps and lists may be nested. Classic itself reads no deeper.
const MaxDepth = 128

var (
	// ErrMalformed is an encoding that is cut short or has an unknown type.
	ErrMalformed = errors.New("its OpenWire encoding is malformed")
	// ErrTooDeep is nesting past MaxDepth.
	ErrTooDeep = fmt.Errorf("its maps or lists are nested over %d deep", MaxDepth)
)

// widths has the size of each type that is a number.
var widths = [...]int{Boolean: 1, Byte: 1, Char: 2, Short: 2, Int: 4, Long: 8, Double: 8, Float: 4}

// Width is the size of a type's value if that is a number, and 0 if not.
func Width(kind byte) int {
	if int(kind) >= len(widths) {
		return 0
	}
	return widths[kind]
}

// Reader keeps its first error, so that a caller checks once at the end. What it returns shares Rest's memory.
type Reader struct {
	Rest []byte
	Err  error
}

// Fail ends the reading.
func (r *Reader) Fail(err error) {
	if r.Err == nil {
		r.Rest, r.Err = nil, err
	}
}

// Take reads count bytes.
func (r *Reader) Take(count int) []byte {
	if count < 0 || count > len(r.Rest) {
		r.Fail(ErrMalformed)
		return nil
	}
	taken := r.Rest[:count:count]
	r.Rest = r.Rest[count:]
	return taken
}

// Since returns what has been read since Rest was start.
func (r *Reader) Since(start []byte) []byte { return start[:len(start)-len(r.Rest)] }

// Unsigned reads a big-endian number of width bytes.
func (r *Reader) Unsigned(width int) (n uint64) {
	for _, b := range r.Take(width) {
		n = n<<8 | uint64(b)
	}
	return n
}

func (r *Reader) Byte() byte  { return byte(r.Unsigned(1)) }
func (r *Reader) Bool() bool  { return r.Byte() != 0 }
func (r *Reader) Int() int    { return int(int32(r.Unsigned(4))) }
func (r *Reader) Long() int64 { return int64(r.Unsigned(8)) }

// UTF reads a string behind a short length, and Sized anything behind a long one.
func (r *Reader) UTF() []byte   { return r.Take(int(r.Unsigned(2))) }
func (r *Reader) Sized() []byte { return r.Take(r.Int()) }

// OptionalText reads a string that may be null.
func (r *Reader) OptionalText() (text string, present bool) {
	if !r.Bool() {
		return "", false
	}
	return string(FromJava(r.UTF())), true
}

// OptionalBytes returns nil for null.
func (r *Reader) OptionalBytes() []byte {
	if !r.Bool() {
		return nil
	}
	return r.Sized()
}

// Primitive reads one typed value whole, without decoding it.
func (r *Reader) Primitive() []byte {
	start := r.Rest
	r.skip(0)
	return r.Since(start)
}

func (r *Reader) skip(depth int) {
	switch kind := r.Byte(); {
	case kind <= Float:
		r.Take(Width(kind))
	case kind == String:
		r.UTF()
	case kind == ByteArray, kind == BigString:
		r.Sized()
	case kind != Map && kind != List:
		r.Fail(ErrMalformed)
	case depth == MaxDepth:
		r.Fail(ErrTooDeep)
	default:
		for count := r.Int(); count > 0 && r.Err == nil; count-- {
			if kind == Map {
				r.UTF()
			}
			r.skip(depth + 1)
		}
	}
}

// AppendUnsigned writes a big-endian number of width bytes.
func AppendUnsigned(out []byte, n uint64, width int) []byte {
	for shift := 8 * (width - 1); shift >= 0; shift -= 8 {
		out = append(out, byte(n>>shift))
	}
	return out
}

// AppendInt is the inverse of Reader.Int.
func AppendInt(out []byte, n int) []byte { return binary.BigEndian.AppendUint32(out, uint32(n)) }

// AppendSized is the inverse of Reader.Sized.
func AppendSized(out, content []byte) []byte { return append(AppendInt(out, len(content)), content...) }
