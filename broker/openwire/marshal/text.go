package marshal

import (
	"bytes"
	"errors"
	"math"
	"unicode/utf16"
	"unicode/utf8"
)

// ErrTooLong is a name or header that Java's short length cannot count.
var ErrTooLong = errors.New("a name or header of it is over 65,535 bytes")

var javaNUL = []byte{0xc0, 0x80}

// FromJava undoes modified UTF-8, which spells NUL in two bytes, and each half of a surrogate pair in three.
// A half with no partner stays as it is. The result may share java's memory.
func FromJava(java []byte) []byte {
	if bytes.IndexByte(java, 0xed) < 0 && bytes.IndexByte(java, 0xc0) < 0 {
		return java
	}
	text := make([]byte, 0, len(java))
	for len(java) > 0 {
		switch pair := surrogatePair(java); {
		case bytes.HasPrefix(java, javaNUL):
			text, java = append(text, 0), java[2:]
		case pair != utf8.RuneError:
			text, java = utf8.AppendRune(text, pair), java[6:]
		default:
			text, java = append(text, java[0]), java[1:]
		}
	}
	return text
}

func surrogatePair(java []byte) rune {
	if len(java) < 6 {
		return utf8.RuneError
	}
	half := func(b []byte) rune {
		if b[0] != 0xed || b[1]>>6 != 2 || b[2]>>6 != 2 {
			return 0
		}
		return 0xd000 | rune(b[1]&0x3f)<<6 | rune(b[2]&0x3f)
	}
	return utf16.DecodeRune(half(java), half(java[3:]))
}

// IsJava reports whether bytes hold nothing that Java would have spelled otherwise. FromJava and ToJava then give
// them back exactly.
func IsJava(java []byte) bool {
	for _, first := range []byte{0, 0xf0, 0xf1, 0xf2, 0xf3, 0xf4} {
		if bytes.IndexByte(java, first) >= 0 {
			return false
		}
	}
	return true
}

// ToJava is the inverse of FromJava. The result may share text's memory.
func ToJava(text []byte) []byte {
	if IsJava(text) {
		return text
	}
	java := make([]byte, 0, len(text)+len(text)/8)
	for len(text) > 0 {
		r, width := utf8.DecodeRune(text)
		switch {
		case r == 0:
			java = append(java, javaNUL...)
		case width == utf8.UTFMax:
			for _, half := range utf16.AppendRune(nil, r) {
				java = append(java, 0xed, 0x80|byte(half>>6)&0x3f, 0x80|byte(half)&0x3f)
			}
		default:
			java = append(java, text[:width]...)
		}
		text = text[width:]
	}
	return java
}

// AppendUTF writes text behind a short length.
func AppendUTF(out []byte, text string) ([]byte, error) {
	java := ToJava([]byte(text))
	if len(java) > math.MaxUint16 {
		return out, ErrTooLong
	}
	return append(AppendUnsigned(out, uint64(len(java)), 2), java...), nil
}

// AppendString writes text as a primitive, of the type that Java would choose or a longer one.
func AppendString(out, text []byte) []byte {
	java := ToJava(text)
	if len(java) >= math.MaxInt16/4 {
		return AppendSized(append(out, BigString), java)
	}
	return append(AppendUnsigned(append(out, String), uint64(len(java)), 2), java...)
}
