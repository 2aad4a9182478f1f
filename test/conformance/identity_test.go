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
	eachSite(t, []rig.Kind{rig.Classic6, rig.Artemis}, []string{"amqp"}, func(s site) {
		id := goamqp.UUID{0xab, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}
		sidecar := s.start("max_retries: 0")
		s.failing(rig.Always)
		properties := &goamqp.MessageProperties{MessageID: id}
		s.sendAMQP(s.broker.AMQPURL, s.queue, goamqp.Message{Value: "dashed", Properties: properties})
		s.broker.AwaitCount(s, s.dead(), 1)
		if got := s.Browse(s, s.dead())[0].Property("OriginalMessageId"); got != id.String() {
			s.Errorf("OriginalMessageId is %q, want %q", got, id)
		}

		undashed := rig.String(strings.ReplaceAll(id.String(), "-", ""))
		s.Send(s, s.dead(), rig.Text("undashed").With("OriginalMessageId", undashed), rig.Text("another"))
		result := rig.RunCLI(s, "dlq", "export", s.queue, "--id", id.String(), "-c", sidecar.ConfigPath)
		if strings.Count(result.Stdout, "dashed") != 2 || strings.Contains(result.Stdout, "another") {
			s.Errorf("want both spellings and no other message, got %s", result)
		}
	})
}

// A duplicate comes of a failure that is delivered again because its ack was lost.
func TestDuplicatesOfAMessageWithNoIDShareTheirKey(t *testing.T) {
	onArtemis(t, func(s site) {
		consumer := s.failing(rig.Always)
		// This is the id that a route copies from a retry onto all that it sends on.
		twin := order().With("NATIVE_MESSAGE_ID", rig.String("ID:redeliver-COPIED"))
		s.Send(s, s.queue, twin, twin)
		s.broker.AwaitCount(s, s.intake(), 2)
		consumer.Stop()

		first, again := s.keysInIntake(2), s.keysInIntake(2)
		if first[0] == first[1] || first[0] != again[0] || first[1] != again[1] {
			s.Errorf("two equal messages got %q, and on their next delivery %q", first, again)
		}
	})
}

// keysInIntake returns the OriginalMessageId that each failure would get, in order of value, and acknowledges none.
func (s site) keysInIntake(count int) (keys []string) {
	s.Helper()
	client := s.broker.Client(s, s.protocol)
	ctx, cancel := context.WithTimeout(s.Context(), rig.Patience)
	defer cancel()
	consumer, err := client.Consume(ctx, broker.Subscription{Queues: []string{s.intake()}})
	s.must(err)
	defer consumer.Close()
	for len(keys) < count {
		deliveries, err := consumer.Next(ctx, count)
		s.must(err)
		for _, delivery := range deliveries {
			delivery.Message.ResetHistory(s.queue)
			keys = append(keys, delivery.Message.Properties.Get(broker.OriginalMessageID).Text)
		}
	}
	slices.Sort(keys)
	return keys
}

func TestRetryAttemptAloneCounts(t *testing.T) {
	onBothProducts(t, func(s site) {
		s.start(quickly)
		s.Send(s, s.intake(), order())
		for _, want := range []string{"1", "2"} {
			attempt := s.Receive(s, s.queue, 1)[0].Properties["RetryAttempt"]
			if attempt.Text != want {
				s.Fatalf("retry %s has RetryAttempt %v", want, attempt)
			}
			s.Send(s, s.intake(), order().With("RetryAttempt", attempt))
		}
		s.wantDead("exhausted")
	})
}
