package stomp

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	"redeliver/broker"
)

const testSecret = "SECRET"

func classicReader(source io.Reader) *reader {
	return &reader{source: source, secret: []byte(testSecret), prompt: func() {}}
}

// Whatever a body holds, Classic's stream splits into the frames that were sent, and a body
// comes out exact or marked.
func TestNoBodyCanPoseAsAFrame(t *testing.T) {
	piece := rapid.SampledFrom([]string{"\x00", "\n", "\x00\n", "MESSAGE\n", "RECEIPT\n", "ERROR\n", "subscription:1\n", "content-length:2\n", "é", "x"})
	rapid.Check(t, func(t *rapid.T) {
		type sent struct {
			body     string
			isBinary bool
		}
		var stream strings.Builder
		var all []sent
		for range rapid.IntRange(1, 4).Draw(t, "frames") {
			one := sent{strings.Join(rapid.SliceOfN(piece, 0, 8).Draw(t, "body"), ""), rapid.Bool().Draw(t, "binary")}
			all = append(all, one)
			stream.WriteString("MESSAGE\n")
			if one.isBinary {
				stream.WriteString("content-length:" + strconv.Itoa(len(one.body)) + "\n")
			}
			stream.WriteString("subscription:" + testSecret + "-1\n\n" + one.body + "\x00\n" + strings.Repeat("\n", rapid.IntRange(0, 2).Draw(t, "heartbeats")))
		}
		stream.WriteString("RECEIPT\nreceipt-id:" + testSecret + "\n\n\x00\n")

		r := classicReader(iotest.OneByteReader(strings.NewReader(stream.String())))
		for _, one := range all {
			f, err := r.next()
			if err != nil {
				t.Fatal(err)
			}
			if !one.isBinary && strings.Contains(one.body, "\x00") {
				if !errors.Is(f.damage, errNUL) {
					t.Fatalf("text %q came as %q with damage %v", one.body, f.body, f.damage)
				}
			} else if string(f.body) != one.body || f.damage != nil {
				t.Fatalf("body %q came as %q with damage %v", one.body, f.body, f.damage)
			}
		}
		if f, err := r.next(); err != nil || f.command != "RECEIPT" {
			t.Fatalf("the stream ended with %v, %v", f, err)
		}
	})
}

func TestAFalseLengthDamagesOnlyItsOwnFrame(t *testing.T) {
	for _, length := range []string{"1", "100000"} {
		r := classicReader(strings.NewReader("MESSAGE\ncontent-length:" + length + "\n\ntext\x00\nMESSAGE\nsubscription:" + testSecret + "\ncontent-length:2\n\nok\x00\n"))
		if f, err := r.next(); err != nil || !errors.Is(f.damage, errLength) {
			t.Fatalf("length %s: got %v, %v", length, f, err)
		}
		if f, err := r.next(); err != nil || string(f.body) != "ok" {
			t.Fatalf("length %s: the next frame is %v, %v", length, f, err)
		}
	}
}

func TestAnOversizedBodyIsSkipped(t *testing.T) {
	size := broker.MaxMessageBytes + 5<<20
	r := &reader{source: io.MultiReader(
		strings.NewReader("MESSAGE\ncontent-length:"+strconv.Itoa(size)+"\n\n"), bytes.NewReader(make([]byte, size)),
		strings.NewReader("\x00MESSAGE\n\nok\x00"))}
	if f, err := r.next(); err != nil || !errors.Is(f.damage, broker.ErrTooLarge) || f.body != nil {
		t.Fatalf("got error %v, want a frame marked too large", err)
	}
	if f, err := r.next(); err != nil || string(f.body) != "ok" {
		t.Fatalf("the next frame is %v, %v", f, err)
	}
}

func TestHeadersStayText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.StringOf(rapid.SampledFrom([]rune("\\\n\r:nc é"))).Draw(t, "value")
		var stream bytes.Buffer
		writer := bufio.NewWriter(&stream)
		newFrame("SEND", "name", value, "last", "1").writeTo(writer)
		if err := writer.Flush(); err != nil {
			t.Fatal(err)
		}
		f, err := (&reader{source: &stream}).next()
		if err != nil || f.damage != nil || len(f.headers) != 2 || f.get("name") != value {
			t.Fatalf("%q came back as %v, %v", value, f, err)
		}
	})
}

func FuzzFrames(f *testing.F) {
	f.Add([]byte("MESSAGE\ndestination:/queue/a\nmessage-id:ID\\ch\\c1\\c1\\c1\n\ntext\x00\nRECEIPT\nreceipt-id:SECRET\n\n\x00\n"))
	f.Add([]byte("MESSAGE\r\ncontent-length:3\r\n\r\na\x00b\x00"))
	f.Fuzz(func(t *testing.T, stream []byte) {
		for v, r := range map[variant]*reader{
			classicVariant{}: classicReader(bytes.NewReader(stream)), artemisVariant{}: {source: bytes.NewReader(stream)},
		} {
			for frame, err := r.next(); err == nil; frame, err = r.next() {
				if !bytes.Contains(stream, frame.body) {
					t.Fatalf("body %q is not in the stream", frame.body)
				}
				if delivery := deliveryOf(v, subscription{}, frame); frame.damage != nil && delivery.Problem == nil {
					t.Fatal("a damaged frame could be acknowledged")
				}
			}
		}
	})
}
