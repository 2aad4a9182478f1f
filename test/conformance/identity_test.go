package conformance

import (
	"context"
	"slices"
	"strings"
	"testing"

	goamqp "github.com/Azure/go-amqp"

	"redeliver/broker"
	"redeliver/test/rig"
)

func TestADeadLetterIsFoundByItsProducersUUID(t *testing.T) {
	onPairs(t, rig.PairsOver("amqp", rig.Classic6, rig.Artemis), func(s env) {
		id := goamqp.UUID{0xab, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}
		sidecar := s.start("max_retries: 0")
		s.failing(rig.Always)
		properties := &goamqp.MessageProperties{MessageID: id}
		s.sendAMQP(s.Broker.AMQPURL, s.Queue, goamqp.Message{Value: "dashed", Properties: properties})
		s.Broker.AwaitCount(s, s.Dead(), 1)
		if got := s.Browse(s, s.Dead())[0].Property("OriginalMessageId"); got != id.String() {
			s.Errorf("OriginalMessageId is %q, want %q", got, id)
		}

		undashed := rig.String(strings.ReplaceAll(id.String(), "-", ""))
		s.Send(s, s.Dead(), rig.Text("undashed").With("OriginalMessageId", undashed), rig.Text("another"))
		result := rig.RunCLI(s, "dlq", "export", s.Queue, "--id", id.String(), "-c", sidecar.ConfigPath)
		if strings.Count(result.Stdout, "dashed") != 2 || strings.Contains(result.Stdout, "another") {
			s.Errorf("want both spellings and no other message, got %s", result)
		}
	})
}

// A duplicate comes of a failure that is delivered again because its ack was lost.
func TestDuplicatesOfAMessageWithNoIDShareTheirKey(t *testing.T) {
	onArtemis(t, func(s env) {
		consumer := s.failing(rig.Always)
		// This is the id that a route copies from a retry onto all that it sends on.
		twin := order().With("NATIVE_MESSAGE_ID", rig.String("ID:redeliver-COPIED"))
		s.Send(s, s.Queue, twin, twin)
		s.Broker.AwaitCount(s, s.Intake(), 2)
		consumer.Stop()

		first, again := s.keysInIntake(2), s.keysInIntake(2)
		if first[0] == first[1] || first[0] != again[0] || first[1] != again[1] {
			s.Errorf("two equal messages got %q, and on their next delivery %q", first, again)
		}
	})
}

// keysInIntake returns the OriginalMessageId that each failure would get, in order of value, and acknowledges none.
func (s env) keysInIntake(count int) (keys []string) {
	s.Helper()
	client := s.Broker.Client(s, s.Protocol)
	ctx, cancel := context.WithTimeout(s.Context(), rig.Patience)
	defer cancel()
	consumer, err := client.Consume(ctx, broker.Subscription{Queues: []string{s.Intake()}})
	s.Must(err)
	defer consumer.Close()
	for len(keys) < count {
		deliveries, err := consumer.Next(ctx, count)
		s.Must(err)
		for _, delivery := range deliveries {
			delivery.Message.ResetHistory(s.Queue)
			keys = append(keys, delivery.Message.Properties.Get(broker.OriginalMessageID).Text)
		}
	}
	slices.Sort(keys)
	return keys
}

func TestRetryAttemptAloneCounts(t *testing.T) {
	onBothProducts(t, func(s env) {
		s.start(quickly)
		s.Send(s, s.Intake(), order())
		for _, want := range []string{"1", "2"} {
			attempt := s.Receive(s, s.Queue, 1)[0].Properties["RetryAttempt"]
			if attempt.Text != want {
				s.Fatalf("retry %s has RetryAttempt %v", want, attempt)
			}
			s.Send(s, s.Intake(), order().With("RetryAttempt", attempt))
		}
		s.wantDead("exhausted")
	})
}
