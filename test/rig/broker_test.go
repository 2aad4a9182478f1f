package rig_test

import (
	"bytes"
	"math"
	"strings"
	"testing"
	"time"

	"redeliver/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

func onEachBroker(t *testing.T, test func(t *testing.T, b *rig.Broker)) {
	for _, kind := range rig.Kinds {
		t.Run(string(kind), func(t *testing.T) { test(t, rig.SharedBroker(t, kind)) })
	}
}

func order() rig.Message {
	return rig.Message{Text: "order 😀", Priority: new(7), Group: "g", ReplyTo: "replies", CorrelationID: "c", Type: "order"}.
		With("amount", rig.Long(12))
}

func TestFailuresReachTheIntake(t *testing.T) {
	onEachBroker(t, func(t *testing.T, b *rig.Broker) {
		for _, kind := range []rig.ConsumerKind{rig.PlainJMS, rig.CamelRollback, rig.CamelDeadLetter} {
			t.Run(string(kind), func(t *testing.T) {
				queue := rig.NewQueue()
				if kind == rig.CamelRollback {
					queue = "orders" // the one that Artemis's file names
				}
				consumer := b.Judge().Consume(t, rig.ConsumerOptions{Queue: queue, Kind: kind, Cause: "busy", RetryAfter: 9})
				sent := b.Judge().Send(t, queue, order().Failing(rig.Always), rig.Text("good"), rig.Message{NonPersistent: true}.Failing(1))

				if good := consumer.AwaitProcessed(1)[0]; good.Message.Text != "good" {
					t.Errorf("processed %+v", good.Message)
				}
				failures := b.Judge().Receive(t, "RETRY."+queue, 2)
				for _, line := range rig.Diff(sent[0], failures[0]) {
					if !strings.HasPrefix(line, "property ") || !strings.Contains(line, "want nothing") || strings.Contains(line, "addedByTheRoute") {
						t.Error(line)
					}
				}
				if cause, after := failures[0].Property("RetryCause"), failures[0].Property("RetryAfter"); kind == rig.CamelDeadLetter &&
					(cause != "example.BusyException: busy" || after != "9") {
					t.Errorf("RetryCause %q, RetryAfter %q", cause, after)
				}
				b.AwaitCount(t, queue, 0)
				if processed, failed := consumer.Counts(); processed != 1 || failed != 2 {
					t.Errorf("%d processed and %d failed, want 1 and 2", processed, failed)
				}
			})
		}
	})
}

func TestJudgeSeesWhatItSent(t *testing.T) {
	properties := map[string]rig.Value{
		"s": rig.String("é"), "t": rig.Bool(true), "b": rig.Byte(-1), "h": rig.Short(2), "i": rig.Int(3),
		"l": rig.Long(math.MaxInt64), "f": rig.Float(1e10), "d": rig.Double(math.Inf(-1)),
	}
	messages := []rig.Message{
		order(),
		{NullText: true, TTL: time.Hour, Priority: new(4), ReplyTo: "topic://replies"},
		{Body: rig.BytesBody, Bytes: bytes.Repeat([]byte{0, 255}, 100_000), Compressed: true},
		{Body: rig.MapBody, Map: map[string]rig.Value{"c": rig.Char('é'), "raw": rig.Bytes([]byte{1})}},
		{Body: rig.StreamBody, Stream: []rig.Value{rig.Int(1), rig.String("two")}},
		{Body: rig.ObjectBody, Object: rig.UUID("123e4567-e89b-12d3-a456-426614174000")},
		{Body: rig.NoBody, Properties: properties},
	}
	onEachBroker(t, func(t *testing.T, b *rig.Broker) {
		for _, message := range messages {
			queue := rig.NewQueue()
			message.Expiration = b.Judge().Send(t, queue, message)[0].Expiration
			for _, got := range []rig.Message{b.Judge().Browse(t, queue)[0], b.Judge().Receive(t, queue, 1)[0]} {
				// Artemis marks a large message with its size.
				if diff := rig.Diff(message, got, "_AMQ_LARGE_SIZE", "_AMQ_LARGE_COMPRESSED"); diff != nil {
					t.Errorf("%s message: %q", got.Body, diff)
				}
			}
		}
	})
}

func TestNumberedMessagesArriveInOrder(t *testing.T) {
	onEachBroker(t, func(t *testing.T, b *rig.Broker) {
		queue := "DEAD." + rig.NewQueue()
		b.Judge().SendNumbered(t, queue, rig.Numbered{First: 10, Count: 450, Size: 1024})
		// Artemis counts a transaction's messages a moment after it confirms the commit.
		b.AwaitCount(t, queue, 450)
		if seen := len(b.Judge().Browse(t, queue)); seen != 450 {
			t.Fatalf("browsed %d of 450", seen)
		}
		for i, d := range b.Judge().Consume(t, rig.ConsumerOptions{Queue: queue, Lean: true}).Await(450) {
			if d.Seq != 10+i || d.Checksum != rig.NumberedChecksum(d.Seq, 1024) {
				t.Fatalf("delivery %d is %+v", i, d)
			}
		}
	})
}
