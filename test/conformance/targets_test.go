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

// wantFlowing checks that the site's queue gets its retries.
func (s site) wantFlowing() {
	s.Helper()
	s.Send(s, s.intake(), order())
	s.wantSame(s.queue, order(), s.Receive(s, s.queue, 1)[0], retryHeaders...)
}

// wantUndeliverable checks that a retry is given up on, whole.
func (s site) wantUndeliverable(message rig.Message, cause string) {
	s.Helper()
	// On a slow machine its time may be up before its first offer, and then it is sent again.
	const tries = 3
	for range tries {
		s.Send(s, s.intake(), message)
		letter := s.Receive(s, s.dead(), 1)[0]
		reason := letter.Property("DeadLetterReason")
		if reason == "stuck" {
			continue
		}
		whole := letter.Text == message.Text
		if reason != "undeliverable" || !strings.Contains(letter.Property("DeadLetterCause"), cause) || !whole {
			s.Errorf("%s: got %+v, want the cause %q", s.queue, letter, cause)
		}
		return
	}
	s.Errorf("%s: dead-lettered as stuck %d times, and never as undeliverable", s.queue, tries)
}

func TestAForbiddenQueueHoldsUpNoOther(t *testing.T) {
	everywhere(t, func(s site) {
		open := s.on("open." + s.queue)
		// The broker's admin makes the queues.
		for _, queue := range []string{s.queue, open.queue} {
			s.on(queue).failing(0).Stop()
		}
		s.login = modest
		rig.StartSidecar(s, s.config(briefly, []string{s.queue}, "  "+open.queue+": {"+quickly+"}\n"))
		s.wantUndeliverable(order(), s.queue)
		open.wantFlowing()
		if s.broker.Count(s, s.queue) != 0 {
			s.Error("the forbidden queue got the message")
		}
	})
}

func TestAMissingQueueIsMadeAnewOrItsRetryDeadLettered(t *testing.T) {
	onBothProducts(t, func(s site) {
		s.start(quickly)
		s.wantFlowing()

		missing := s.on("open." + s.queue)
		missing.name, missing.login = missing.queue, modest
		missing.start(briefly)
		missing.wantUndeliverable(order(), "")
	})
}

func TestAQueueDeletedFromItsAddressGetsItsRetries(t *testing.T) {
	onArtemis(t, func(s site) {
		// Here no send-to-dla-on-no-route would catch a lost one.
		s = s.on("unwired." + s.queue)
		s.start(quickly)
		s.wantFlowing()
		s.sendAMQP(s.broker.AMQPURL, artemis.ManagementAddress, goamqp.Message{
			Value:                 fmt.Sprintf("[%q, true, false]", s.queue),
			ApplicationProperties: map[string]any{"_AMQ_ResourceName": "broker", "_AMQ_OperationName": "destroyQueue"},
		})
		rig.Eventually(s, "the queue to go", func() bool { return s.broker.Stats(s, s.queue).Enqueued == 0 })
		s.Send(s, s.intake(), order())
		// No consumer may make the queue before the retry is sent.
		s.broker.AwaitCount(s, s.queue, 1)
	})
}

func TestAFullQueueGetsItsRetriesLaterAndHoldsUpNoOther(t *testing.T) {
	onBothProducts(t, func(s site) {
		const count, size = 30, queueLimit / 10
		full := []site{s.on(blocking + s.queue)}
		if s.artemis() {
			full = append(full, s.on(refusing+s.queue))
		}
		var queues []string
		for _, target := range full {
			queues = append(queues, target.queue)
			s.SendNumbered(s, target.intake(), rig.Numbered{Count: count, Size: size})
		}
		s.start(quickly, queues...)
		for _, target := range full {
			s.broker.AwaitCount(s, target.intake(), 0)
		}
		s.wantFlowing()

		for _, target := range full {
			consumer, seen := target.failing(0), map[int]bool{}
			for _, delivery := range consumer.AwaitProcessed(count) {
				seen[delivery.Seq] = true
				if delivery.Checksum != rig.NumberedChecksum(delivery.Seq, size) {
					s.Errorf("%s: the body of message %d changed", target.queue, delivery.Seq)
				}
			}
			if len(seen) != count || s.broker.Count(s, target.dead()) != 0 {
				s.Errorf("%s got %d different messages of %d", target.queue, len(seen), count)
			}
		}
	})
}

// Artemis would confirm each of these sends, and drop it.
func TestNothingIsSentWhereArtemisWouldDropIt(t *testing.T) {
	onArtemis(t, func(s site) {
		lossy, queueless, filtered := s.on(dropping+s.queue), s.on(manual+s.protocol), s.on(manual+s.protocol+".filtered")
		renamed := s.on("renamed." + s.protocol)
		rig.StartSidecar(s, s.config(briefly, []string{lossy.queue, queueless.queue, filtered.queue, renamed.queue}, "  "+s.queue+": {"+quickly+"}\n"))
		renamed.wantUndeliverable(order(), "shop::"+renamed.queue)
		lossy.wantUndeliverable(order(), "DROP")
		queueless.wantUndeliverable(order(), "does not exist")
		if s.stomp() {
			filtered.wantUndeliverable(order().With("cents", rig.Int(1250)), "filter")
		}
		s.wantFlowing()
	})
}

func TestAnAccountThatCannotAskArtemisIsRefused(t *testing.T) {
	onArtemis(t, func(s site) {
		s = s.on(dropping + s.queue)
		s.login = unasking
		s.Send(s, s.intake(), order())
		s.Send(s, s.dead(), order())
		sidecar := rig.LaunchSidecar(s, s.config(quickly, []string{s.queue}, ""))
		if exit := sidecar.Wait(); exit != 2 || !strings.Contains(sidecar.Output(), artemis.RightsToAsk) {
			s.Errorf("exit %d, want 2 and the rights to grant in:\n%s", exit, sidecar.Output())
		}
		result := rig.RunCLI(s, "requeue", s.queue, "--from", "dead", "--yes", "-c", sidecar.ConfigPath)
		if result.Exit == 0 || !strings.Contains(result.Stderr, artemis.ManagementAddress) {
			s.Errorf("requeue: %v", result)
		}
		if s.broker.Count(s, s.intake()) != 1 || s.broker.Count(s, s.dead()) != 1 {
			s.Error("a message was taken")
		}
	})
}
