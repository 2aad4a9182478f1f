package broker

import (
	"encoding/hex"
	"reflect"
	"strings"
	"testing"
	"time"
)

func sample() *Message {
	return &Message{
		Expires: time.UnixMilli(1_800_000_000_000), Priority: 7, CorrelationID: StringValue(""), Type: StringValue("t"),
		Properties: Properties{{"n", IntValue(-1)}}, Extras: Properties{{"x", Value{Opaque, "\x43"}}},
		Body: Body{Kind: TextBody, Data: []byte("hi")},
	}
}

// Users' schedules hold these bytes, so they must always open.
const storedSample = "01070180c0e285e3680100000101740000" + "01016e05022d31" + "0101780a0143" + "6869"

func TestStoredForm(t *testing.T) {
	if got := hex.EncodeToString(sample().Encode()); got != storedSample {
		t.Fatalf("encoded as %s", got)
	}
	stored, _ := hex.DecodeString(storedSample)
	if got, err := Decode(stored); err != nil || !reflect.DeepEqual(got, sample()) {
		t.Fatalf("decoded as %+v, %v", got, err)
	}
	if _, err := Decode(append([]byte{3}, stored[1:]...)); err == nil || !strings.Contains(err.Error(), "newer") {
		t.Fatalf("an unknown format gave %v", err)
	}
	for end := range len(stored) - len("hi") {
		if _, err := Decode(stored[:end]); err == nil {
			t.Fatalf("the first %d bytes decoded", end)
		}
	}
}

func TestOnlyOpenWiresEncodingNeedsVersion2(t *testing.T) {
	m := sample()
	m.Body.Encoding = OpenWireCompressed
	m.Properties.Set("c", Value{OpenWireValue, "\x03\x00x"})
	const want = "0207010280c0e285e3680100000101740000" + "02016e05022d31" + "01630b03030078" + "0101780a0143" + "6869"
	if got := hex.EncodeToString(m.Encode()); got != want {
		t.Errorf("encoded as %s", got)
	}
	if got, err := Decode(m.Encode()); err != nil || !reflect.DeepEqual(got, m) {
		t.Errorf("decoded as %+v, %v", got, err)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(sample().Encode())
	f.Fuzz(func(t *testing.T, stored []byte) {
		first, err := Decode(stored)
		if err != nil {
			return
		}
		if second, err := Decode(first.Encode()); err != nil || !reflect.DeepEqual(first, second) {
			t.Fatalf("%+v became %+v, %v", first, second, err)
		}
	})
}
