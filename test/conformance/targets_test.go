package conformance

import (
	"fmt"
	"strings"
	"testing"

	goamqp "github.com/Azure/go-amqp"

	"redeliver/broker/artemis"
	"redeliver/test/rig"
)

// briefly gives a retry that the broker refuses no time for a second offer.
const briefly = "initial_delay: 20ms, max_delay: 20ms, max_age: 2s"

// wantFlowing checks that the env's queue gets its retries.
func (s env) wantFlowing() {
	s.Helper()
	s.Send(s, s.Intake(), order())
	s.wantSame(s.Queue, order(), s.Receive(s, s.Queue, 1)[0], retryHeaders...)
}

// wantUndeliverable checks that a retry is given up on, whole.
func (s env) wantUndeliverable(message rig.Message, cause string) {
	s.Helper()
	// On a slow machine its time may be up before its first offer, and then it is sent again.
	const tries = 3
	for range tries {
		s.Send(s, s.Intake(), message)
		letter := s.Receive(s, s.Dead(), 1)[0]
		reason := letter.Property("DeadLetterReason")
		if reason == "stuck" {
			continue
		}
		whole := letter.Text == message.Text
		if reason != "undeliverable" || !strings.Contains(letter.Property("DeadLetterCause"), cause) || !whole {
			s.Errorf("%s: got %+v, want the cause %q", s.Queue, letter, cause)
		}
		return
	}
	s.Errorf("%s: dead-lettered as stuck %d times, and never as undeliverable", s.Queue, tries)
}

func TestAForbiddenQueueHoldsUpNoOther(t *testing.T) {
	everywhere(t, func(s env) {
		open := s.on("open." + s.Queue)
		// The broker's admin makes the queues.
		for _, queue := range []string{s.Queue, open.Queue} {
			s.on(queue).failing(0).Stop()
		}
		s.login = modest
		rig.StartSidecar(s, s.config(briefly, []string{s.Queue}, "  "+open.Queue+": {"+quickly+"}\n"))
		s.wantUndeliverable(order(), s.Queue)
		open.wantFlowing()
		if s.Broker.Count(s, s.Queue) != 0 {
			s.Error("the forbidden queue got the message")
		}
	})
}

func TestAMissingQueueIsMadeAnewOrItsRetryDeadLettered(t *testing.T) {
	onBothProducts(t, func(s env) {
		s.start(quickly)
		s.wantFlowing()

		missing := s.on("open." + s.Queue)
		missing.name, missing.login = missing.Queue, modest
		missing.start(briefly)
		missing.wantUndeliverable(order(), "")
	})
}

func TestAQueueDeletedFromItsAddressGetsItsRetries(t *testing.T) {
	onArtemis(t, func(s env) {
		// Here no send-to-dla-on-no-route would catch a lost one.
		s = s.on("unwired." + s.Queue)
		s.start(quickly)
		s.wantFlowing()
		s.sendAMQP(s.Broker.AMQPURL, artemis.ManagementAddress, goamqp.Message{
			Value:                 fmt.Sprintf("[%q, true, false]", s.Queue),
			ApplicationProperties: map[string]any{"_AMQ_ResourceName": "broker", "_AMQ_OperationName": "destroyQueue"},
		})
		rig.Eventually(s, "the queue to go", func() bool { return s.Broker.Stats(s, s.Queue).Enqueued == 0 })
		s.Send(s, s.Intake(), order())
		// No consumer may make the queue before the retry is sent.
		s.Broker.AwaitCount(s, s.Queue, 1)
	})
}

func TestAFullQueueGetsItsRetriesLaterAndHoldsUpNoOther(t *testing.T) {
	onBothProducts(t, func(s env) {
		const count, size = 30, queueLimit / 10
		full := []env{s.on(blocking + s.Queue)}
		if s.artemis() {
			full = append(full, s.on(refusing+s.Queue))
		}
		var queues []string
		for _, target := range full {
			queues = append(queues, target.Queue)
			s.SendNumbered(s, target.Intake(), rig.Numbered{Count: count, Size: size})
		}
		s.start(quickly, queues...)
		for _, target := range full {
			s.Broker.AwaitCount(s, target.Intake(), 0)
		}
		s.wantFlowing()

		for _, target := range full {
			consumer, seen := target.failing(0), map[int]bool{}
			for _, delivery := range consumer.AwaitProcessed(count) {
				seen[delivery.Seq] = true
				if delivery.Checksum != rig.NumberedChecksum(delivery.Seq, size) {
					s.Errorf("%s: the body of message %d changed", target.Queue, delivery.Seq)
				}
			}
			if len(seen) != count || s.Broker.Count(s, target.Dead()) != 0 {
				s.Errorf("%s got %d different messages of %d", target.Queue, len(seen), count)
			}
		}
	})
}

// Artemis would confirm each of these sends, and drop it.
func TestNothingIsSentWhereArtemisWouldDropIt(t *testing.T) {
	onArtemis(t, func(s env) {
		lossy, queueless, filtered := s.on(dropping+s.Queue), s.on(manual+s.Protocol), s.on(manual+s.Protocol+".filtered")
		renamed := s.on("renamed." + s.Protocol)
		rig.StartSidecar(s, s.config(briefly, []string{lossy.Queue, queueless.Queue, filtered.Queue, renamed.Queue}, "  "+s.Queue+": {"+quickly+"}\n"))
		renamed.wantUndeliverable(order(), "shop::"+renamed.Queue)
		lossy.wantUndeliverable(order(), "DROP")
		queueless.wantUndeliverable(order(), "does not exist")
		if s.stomp() {
			filtered.wantUndeliverable(order().With("cents", rig.Int(1250)), "filter")
		}
		s.wantFlowing()
	})
}

func TestAnAccountThatCannotAskArtemisIsRefused(t *testing.T) {
	onArtemis(t, func(s env) {
		s = s.on(dropping + s.Queue)
		s.login = unasking
		s.Send(s, s.Intake(), order())
		s.Send(s, s.Dead(), order())
		sidecar := rig.LaunchSidecar(s, s.config(quickly, []string{s.Queue}, ""))
		if exit := sidecar.Wait(); exit != 2 || !strings.Contains(sidecar.Output(), artemis.RightsToAsk) {
			s.Errorf("exit %d, want 2 and the rights to grant in:\n%s", exit, sidecar.Output())
		}
		result := rig.RunCLI(s, "requeue", s.Queue, "--from", "dead", "--yes", "-c", sidecar.ConfigPath)
		if result.Exit == 0 || !strings.Contains(result.Stderr, artemis.ManagementAddress) {
			s.Errorf("requeue: %v", result)
		}
		if s.Broker.Count(s, s.Intake()) != 1 || s.Broker.Count(s, s.Dead()) != 1 {
			s.Error("a message was taken")
		}
	})
}
