package marshal

import (
	"bytes"
	"compress/zlib"
	"errors"
	"testing"

	"redeliver/broker"
)

func TestJavasText(t *testing.T) {
	for text, java := range map[string]string{
		"plain é 한":    "plain é 한",
		"a\x00b":       "a\xc0\x80b",
		"😀":            "\xed\xa0\xbd\xed\xb8\x80",
		"\xed\xa0\xbd": "\xed\xa0\xbd",
	} {
		if got := string(ToJava([]byte(text))); got != java {
			t.Errorf("%q is written as %q", text, got)
		}
		if got := string(FromJava([]byte(java))); got != text {
			t.Errorf("%q is read as %q", java, got)
		}
	}
}

func FuzzJavasTextComesBackExactly(f *testing.F) {
	f.Add([]byte("a\xc0\x80\xed\xa0\xbd\xed\xb8\x80\xed\xa0\xed\xff\xc0"))
	f.Fuzz(func(t *testing.T, java []byte) {
		if again := ToJava(FromJava(java)); IsJava(java) && !bytes.Equal(again, java) {
			t.Errorf("%q became %q", java, again)
		}
	})
}

func TestNestingHasALimit(t *testing.T) {
	for depth, want := range map[int]error{MaxDepth: nil, MaxDepth + 1: ErrTooDeep, 1_000_000: ErrTooDeep} {
		in := Reader{Rest: append(bytes.Repeat([]byte{List, 0, 0, 0, 1}, depth), Null)}
		if in.Primitive(); !errors.Is(in.Err, want) {
			t.Errorf("depth %d gave %v", depth, in.Err)
		}
	}
}

func TestACountPastTheContentIsMalformed(t *testing.T) {
	for _, primitive := range []string{"\x0c\x7f\xff\xff\xff\x00", "\x0a\xff\xff\xff\xff", "\x09\x00\x02a", "\x0e", ""} {
		in := Reader{Rest: []byte(primitive)}
		if in.Primitive(); !errors.Is(in.Err, ErrMalformed) {
			t.Errorf("%q gave %v", primitive, in.Err)
		}
	}
}

func TestInflatingHasALimit(t *testing.T) {
	compressed := func(kind broker.BodyKind, start, content []byte) broker.Body {
		out := bytes.NewBuffer(start)
		deflater, _ := zlib.NewWriterLevel(out, zlib.BestSpeed)
		_, _ = deflater.Write(content)
		_ = deflater.Close()
		return broker.Body{Kind: kind, Encoding: broker.OpenWireCompressed, Data: out.Bytes()}
	}
	for _, body := range []broker.Body{
		compressed(broker.TextBody, nil, AppendSized(nil, []byte("a\xc0\x80"))),
		compressed(broker.BytesBody, AppendInt(nil, 2), []byte("a\x00")),
	} {
		if got, err := Plain(body); err != nil || string(got.Data) != "a\x00" || got.Encoding != broker.PlainEncoding {
			t.Errorf("%s: got %+v, %v", body.Kind, got, err)
		}
	}
	if _, err := Plain(compressed(broker.MapBody, nil, make([]byte, broker.MaxMessageBytes+1))); !errors.Is(err, broker.ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}
