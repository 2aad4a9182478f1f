package requeue

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"redeliver/broker"
	"redeliver/test/rig"
)

// Classic never admits a transaction that is larger than its queue's memory limit.
func TestATargetTooSmallForABatchGetsEveryMessageOnce(t *testing.T) {
	t.Parallel()
	rig.RequireServers(t)
	server := rig.StartBroker(t, rig.Classic6, rig.WithQueueLimit("small.>", 30_000))
	rig.EachProtocol(t, rig.Classic6, func(t *testing.T, protocol string) {
		const count = 300
		s := newEnv(t, protocol, server)
		s.Queue = "small." + s.Queue
		s.fill(s.Dead(), 0, count, s.letter("exhausted"))
		consumer := s.Judge.Consume(s, rig.ConsumerOptions{Queue: s.Queue, Lean: true})
		want(s, "moved", s.requeue(0, "--from", "dead").Result.Moved, count)
		consumer.AwaitProcessed(count)
		server.AwaitCount(s, s.Queue, 0)
		s.wantNumbers(s.numbers(consumer.Deliveries()), span(0, count))
		s.wantCount(s.Dead(), 0)
	})
}

// Classic refuses a transacted send that it had parked, once there is room.
func TestATargetThatIsBrieflyFullGetsEveryMessageInOrder(t *testing.T) {
	t.Parallel()
	rig.RequireServers(t)
	const count = 300
	s := newEnv(t, "amqp", rig.StartBroker(t, rig.Classic6, rig.WithQueueLimit("small.>", 100_000)))
	s.Queue = "small." + s.Queue
	s.fill(s.Dead(), 0, count, s.letter("exhausted"))
	run := rig.StartCLI(s, s.requeueArgs("--from", "dead")...)
	s.Broker.WaitForLog("Memory Limit")
	consumer := s.Judge.Consume(s, rig.ConsumerOptions{Queue: s.Queue, Lean: true})
	want(s, "the exit code", run.Wait(), 0)
	s.wantNumbers(s.numbers(consumer.AwaitProcessed(count)), span(0, count))
	s.Broker.AwaitCount(s, s.Queue, 0)
}

func TestAMessageOfManyFramesJoinsItsTransaction(t *testing.T) {
	on(t, func(s env) {
		texts := slices.Repeat([]string{"small"}, 20)
		texts[3] = strings.Repeat("large ", 90_000)
		var messages []*broker.Message
		for _, text := range texts {
			messages = append(messages, &broker.Message{Body: broker.Body{Kind: broker.TextBody, Data: []byte(text)}})
		}
		if err := errors.Join(s.reader().Broker.Send(s.Context(), s.Queue, messages)...); err != nil {
			s.Fatal(err)
		}
		s.wantCount(s.Queue, len(texts))
		for i, m := range s.Judge.Receive(s, s.Queue, len(texts)) {
			want(s, "whether a text came whole and in its place", m.Text == texts[i], true)
		}
	}, rig.Classic6, rig.Classic5)
}
