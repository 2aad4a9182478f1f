package openwire

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"reflect"
	"strings"
	"testing"
	"time"

	"redeliver/broker"
	"redeliver/broker/amqp"
	"redeliver/broker/openwire/marshal"
)

const (
	entries = "\x00\x00\x00\x02" + "\x00\x01c\x03\x00x" + "\x00\x01l\x0c\x00\x00\x00\x02\x00\x09\x00\x02\xc0\x80"
	stream  = "\x05\xff\xff\xff\xfe" + "\x0a\x00\x00\x00\x01\xff" + "\x01\x01"
)

func sample(body broker.Body) *broker.Message {
	m := &broker.Message{
		Body: body, Priority: 9, Expires: time.UnixMilli(1_900_000_000_000),
		CorrelationID: broker.StringValue(""), ReplyTo: broker.StringValue("temp-queue://ID:a:1"),
		Type: broker.StringValue("😀"), GroupID: broker.StringValue("g"), GroupSequence: broker.IntValue(-1),
	}
	m.Extras.Set(broker.UserID, broker.StringValue("clerk"))
	for name, value := range map[string]broker.Value{
		"text\x00": broker.StringValue(strings.Repeat("😀", 20_000)), "null": {Kind: broker.Null},
		"byte": {Kind: broker.Byte, Text: "-128"}, "float": {Kind: broker.Float, Text: "-0"},
		"double": {Kind: broker.Double, Text: "1e+300"}, "boolean": {Kind: broker.Boolean, Text: "true"},
		"NaN":    {Kind: broker.OpenWireValue, Text: "\x08\x7f\xc0\x00\x01"},
		"nested": {Kind: broker.OpenWireValue, Text: "\x0b" + entries},
	} {
		m.Properties.Set(name, value)
	}
	return m
}

func exact(kind broker.BodyKind, content string) broker.Body {
	body := broker.Body{Kind: kind, Encoding: broker.OpenWireEncoding}
	if content != "" {
		body.Data = []byte(content)
	}
	return body
}

var convertible = []broker.Body{
	{Kind: broker.TextBody, Data: []byte("a\x00😀")}, {Kind: broker.BytesBody, Data: []byte{0xff}}, {Kind: broker.NoBody},
	exact(broker.TextBody, ""), exact(broker.MapBody, entries), exact(broker.StreamBody, stream),
	exact(broker.ObjectBody, "\xac\xed\x00\x05p"),
}

// dispatched returns the frame in which a broker would deliver a message.
func dispatched(t testing.TB, m *broker.Message) []byte {
	c := &conn{id: "ID:test"}
	send, err := encode(m, (&sender{conn: c, producer: c.producerID(2)}).envelope(queueNamed("orders"), nil))
	if err != nil {
		t.Fatal(err)
	}
	dispatch := newCommand(typeDispatch).object(c.consumerID(7)).object(queueNamed("orders"))
	return dispatch.bool(true).raw(send.bytes[sizeBytes:]).int(0).frame()
}

func receive(frame io.Reader) (*broker.Delivery, error) {
	f, err := readFrame(bufio.NewReader(frame), maxFrameBytes)
	if err != nil {
		return nil, err
	}
	d, err := readDispatch(f)
	if err != nil || d.delivery == nil {
		return nil, errors.Join(err, io.EOF)
	}
	d.delivery.Message.Timestamp = time.Time{}
	return d.delivery, nil
}

func wantBack(t *testing.T, sent, want *broker.Message) {
	t.Helper()
	got, err := receive(bytes.NewReader(dispatched(t, sent)))
	if err != nil {
		t.Fatal(err)
	}
	want.ID = "ID:test:1:2:1"
	if got.Problem != nil || !bytes.Equal(got.Message.Encode(), want.Encode()) || got.Message.ID != want.ID {
		t.Errorf("got %.300v with %v, want %.300v", got.Message, got.Problem, want)
	}
}

func TestEveryBodyAndValueComesBackExactly(t *testing.T) {
	for _, body := range append(convertible,
		exact(broker.TextBody, "\x00\x00\x00\x04😀"), exact(broker.BytesBody, ""), exact(broker.MapBody, "no map"),
		exact(broker.BlobBody, "\x01\x00\x06file:x\x00\x00"),
		broker.Body{Kind: broker.TextBody, Encoding: broker.OpenWireCompressed, Data: []byte("not even zlib")},
	) {
		m := sample(body)
		wantBack(t, m, m.Clone())
	}
}

func TestAMessageThatWasStoredOverAMQPComesBackWhole(t *testing.T) {
	for _, body := range convertible {
		m := sample(body)
		overAMQP, err := amqp.FromOpenWire(m)
		if err != nil || overAMQP.HasOpenWire() {
			t.Fatalf("%s: got %.300v, %v", body.Kind, overAMQP, err)
		}
		wantBack(t, overAMQP, m)
	}
	if _, err := amqp.FromOpenWire(sample(exact(broker.BlobBody, "\x00\x00\x00"))); err == nil {
		t.Error("a blob was turned into AMQP")
	}
}

func TestAHeaderThatJavaCannotWriteIsAnError(t *testing.T) {
	m := sample(convertible[0])
	m.CorrelationID = broker.StringValue(strings.Repeat("x", 1<<16))
	if _, err := encode(m, envelope{}); !errors.Is(err, marshal.ErrTooLong) {
		t.Errorf("got %v", err)
	}
}

type zeros struct{}

func (zeros) Read(into []byte) (int, error) { return len(into), nil }

func TestAFramePastTheLimitIsRefusedUnread(t *testing.T) {
	if _, err := receive(strings.NewReader("HTTP/1.1 400")); err == nil || !strings.Contains(err.Error(), "limit") {
		t.Errorf("got %v", err)
	}
	// One that is only too large for us names its message, which is then left on the broker.
	frame := dispatched(t, sample(convertible[0]))
	copy(frame, marshal.AppendInt(nil, maxKeptBytes+1))
	got, err := receive(io.MultiReader(bytes.NewReader(frame), zeros{}))
	if err != nil || !errors.Is(got.Problem, broker.ErrTooLarge) || got.Message.ID == "" {
		t.Errorf("got %.300v, %v", got, err)
	}
}

func TestOnlyAnUnbrokenRunSharesAnAck(t *testing.T) {
	c := &consumer{unacked: map[uint64]arrival{}}
	from := &subscription{}
	var deliveries []*broker.Delivery
	for _, position := range []int{5, 1, 2, 4, 6} {
		c.unacked[uint64(position)] = arrival{from, position, "orders", object{byte(position)}}
		deliveries = append(deliveries, &broker.Delivery{Handle: uint64(position)})
	}
	c.pager.Received(deliveries)
	run := func(first, last int) *command {
		return ack(standardAck, arrival{from, first, "orders", object{byte(first)}}, arrival{from, last, "orders", object{byte(last)}}, nil)
	}
	if got, err := c.takeAcks(deliveries, nil); err != nil || !reflect.DeepEqual(got, []*command{run(1, 2), run(4, 6)}) {
		t.Errorf("got %v, %v", got, err)
	}
}

func FuzzDispatch(f *testing.F) {
	for _, body := range convertible {
		m := sample(body)
		m.Properties.Delete("text\x00")
		f.Add(dispatched(f, m)[sizeBytes:])
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		frame := marshal.AppendSized(nil, content)
		if f, err := readFrame(bufio.NewReader(bytes.NewReader(frame)), maxFrameBytes); err == nil {
			_ = (&conn{end: func(error) {}}).handle(f)
		}
		first, err := receive(bytes.NewReader(frame))
		if err != nil || first.Problem != nil {
			return
		}
		_, _ = amqp.FromOpenWire(first.Message)
		if _, err := encode(first.Message, envelope{}); err == nil {
			wantBack(t, first.Message, first.Message.Clone())
		}
	})
}
