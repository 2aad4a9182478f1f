package amqp

import (
	"bytes"
	"math"
	"reflect"
	"testing"
	"time"

	goamqp "github.com/Azure/go-amqp"

	"redeliver/broker"
)

// go-amqp's own codec is the judge of ours.
func TestAMessageGoesBackWithItsTypes(t *testing.T) {
	subject, group, sequence, contentType := "order", "g1", uint32(7), "application/json"
	original := &goamqp.Message{
		Header:      &goamqp.MessageHeader{Durable: true, Priority: 0},
		Annotations: goamqp.Annotations{"x-opt-mine": int64(3)},
		Properties: &goamqp.MessageProperties{
			CorrelationID: goamqp.UUID{1, 2}, Subject: &subject, GroupID: &group, GroupSequence: &sequence, ContentType: &contentType,
		},
		ApplicationProperties: map[string]any{
			"string": "é😀\x00", "empty": "", "bool": true, "byte": int8(-128), "short": int16(-2), "int": int32(-1),
			"bigInt": int32(math.MinInt32), "long": int64(-5), "bigLong": int64(math.MaxInt64), "float": float32(0.1),
			"double": math.Inf(-1), "null": nil, "uint": uint32(9), "binary": []byte{0, 1}, "time": time.UnixMilli(5).UTC(),
		},
		Value:  map[string]any{"list": []any{int32(1), "two"}},
		Footer: goamqp.Annotations{"x-sum": "abc"},
	}
	payload, err := original.MarshalBinary()
	if err != nil {
		t.Fatal(err)
	}
	delivery := deliveryOf(artemisVariant{}, payload)
	if delivery.Problem != nil || delivery.Message.Body.Kind != broker.MapBody {
		t.Fatalf("problem %v, body %v", delivery.Problem, delivery.Message.Body.Kind)
	}
	stored, err := broker.Decode(delivery.Message.Encode())
	if err != nil {
		t.Fatal(err)
	}
	again, err := payloadOf(artemisVariant{}, "orders", stored, time.Now())
	if err != nil {
		t.Fatal(err)
	}
	var want, got goamqp.Message
	if want.UnmarshalBinary(payload) != nil || got.UnmarshalBinary(again) != nil {
		t.Fatal("go-amqp cannot read the message")
	}
	if *got.Properties.To != "orders" {
		t.Errorf("to = %q", *got.Properties.To)
	}
	got.Properties.MessageID, got.Properties.To, got.Properties.CreationTime = nil, nil, nil
	if !reflect.DeepEqual(want, got) {
		t.Errorf("want %+v\n got %+v", want, got)
	}
}

func FuzzSections(f *testing.F) {
	seed, err := (&goamqp.Message{Value: "text", ApplicationProperties: map[string]any{"n": int32(1)}}).MarshalBinary()
	if err != nil {
		f.Fatal(err)
	}
	f.Add(seed)
	f.Fuzz(func(t *testing.T, payload []byte) {
		first := deliveryOf(artemisVariant{}, payload)
		again, err := payloadOf(artemisVariant{}, "orders", first.Message, time.Now())
		if first.Problem != nil || err != nil {
			return
		}
		second := deliveryOf(artemisVariant{}, again)
		if second.Problem != nil || !bytes.Equal(first.Message.Body.Data, second.Message.Body.Data) ||
			!reflect.DeepEqual(append(broker.Properties{}, first.Message.Properties...), append(broker.Properties{}, second.Message.Properties...)) {
			t.Fatalf("%+v became %+v", first.Message, second)
		}
	})
}
