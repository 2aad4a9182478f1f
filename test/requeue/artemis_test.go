package requeue

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	goamqp "github.com/Azure/go-amqp"

	"redeliver/broker"
	"redeliver/dlq"
	"redeliver/dlq/transfer"
	"redeliver/test/rig"
)

// unconvertible is a Core message that Artemis fails to write in AMQP.
var unconvertible = rig.Message{Body: rig.StreamBody, Stream: []rig.Value{rig.String("pay"), rig.Bytes([]byte{1})}}

func artemisOverAMQP(t *testing.T) site {
	t.Parallel()
	return newSite(t, "amqp", rig.SharedBroker(t, rig.Artemis))
}

func (s site) sendAMQP(queue string, message *goamqp.Message) {
	s.Helper()
	conn, err := goamqp.Dial(s.Context(), s.broker.AMQPURL, &goamqp.ConnOptions{SASLType: goamqp.SASLTypeAnonymous()})
	s.must(err)
	defer conn.Close()
	session, err := conn.NewSession(s.Context(), nil)
	s.must(err)
	sender, err := session.NewSender(s.Context(), queue, &goamqp.SenderOptions{TargetCapabilities: []string{"queue"}})
	s.must(err)
	s.must(sender.Send(s.Context(), message, nil))
}

func TestWhatArtemisCannotConvertNeverGoesInSilence(t *testing.T) {
	s := artemisOverAMQP(t)
	s.judge.Send(s, s.dead(), unconvertible, rig.Text("whole").With("pick", rig.Bool(true)))
	s.wantText(s.run(0, "dlq", "show", s.queue, "--broker", s.broker.AMQPURL, s.management()).Stdout, "2 messages", "whole", "incomplete")
	s.wantCount(s.dead(), 2)
	want(s, "moved by a filter", s.requeue(0, "--from", "dead", "--header", "pick").Result.Moved, 1)
	s.wantCount(s.dead(), 1)
	s.wantText(strings.Join(s.requeue(1, "--from", "dead").Result.Problems, "\n"), "Artemis sent messages of "+s.dead())

	// Without management it cannot be told from the others beforehand.
	s.queue = rig.NewQueue()
	s.judge.Send(s, s.dead(), unconvertible)
	s.wantText(s.run(1, "dlq", "list", s.queue, "--broker", s.broker.AMQPURL).Stderr, "Artemis sent messages of "+s.dead())
	kept := func(m rig.Message) bool { return m.Property("_AMQ_ORIG_ADDRESS") == s.dead() }
	want(s, "whether the broker has kept it", slices.ContainsFunc(s.judge.BrowseAll(s, "UNCONVERTIBLE"), kept), true)
}

func TestNoLookWhereArtemisWouldDelete(t *testing.T) {
	t.Parallel()
	rig.RequireServers(t)
	s := newSite(t, "amqp", rig.StartBroker(t, rig.Artemis, rig.WithJolokia(), rig.ReplaceXML(`<queue name="UNCONVERTIBLE"/>`, "")))
	s.judge.Send(s, s.dead(), unconvertible)
	s.wantText(s.run(1, "dlq", "list", s.queue, "--broker", s.broker.AMQPURL).Stderr, "UNCONVERTIBLE has no queue")
	s.wantText(s.run(1, s.requeueArgs("--from", "dead")...).Stderr, "UNCONVERTIBLE has no queue")
	s.wantText(s.run(0, "dlq", "list", s.queue, "--broker", s.broker.AMQPURL, s.management()).Stdout, "1 message")
	s.wantCount(s.dead(), 1)
}

func TestTheWatchdogsLookSparesYoungAndNewlyDueMessages(t *testing.T) {
	onArtemis(t, func(s site) {
		sent := time.Now().Add(-time.Hour)
		old := func(annotations goamqp.Annotations) *goamqp.Message {
			return &goamqp.Message{Value: "pay", Properties: &goamqp.MessageProperties{CreationTime: &sent}, Annotations: annotations}
		}
		s.sendAMQP(s.queue, old(nil))
		s.sendAMQP(s.queue, old(goamqp.Annotations{"x-opt-delivery-time": sent.UnixMilli()}))
		s.sendAMQP(s.queue, old(goamqp.Annotations{"x-opt-delivery-time": time.Now().UnixMilli()}))
		due := time.Now().Add(300 * time.Millisecond)
		since := time.UnixMilli(s.judge.Send(s, s.queue, rig.Text("core").With("_AMQ_SCHED_DELIVERY", rig.Long(due.UnixMilli())))[0].Timestamp)
		if !since.Before(due) {
			since = due.Add(-time.Millisecond)
		}
		time.Sleep(time.Until(due))
		s.sendAMQP(s.queue, old(goamqp.Annotations{"x-opt-delivery-time": due.UnixMilli()}))
		s.judge.Send(s, s.queue, unconvertible)

		sweep := transfer.Transfer{Broker: s.reader().Broker.WithoutAdmin(), Source: s.queue, Delete: true, WorkQueue: true, WaitingSince: since}
		outcome, err := sweep.Run(s.Context(), nil)
		s.must(err)
		want(s, "taken", outcome.Moved, 3)
		s.broker.AwaitCount(s, s.queue, 3)
	})
}

func TestManagementAndConsumersAgreeOnIDs(t *testing.T) {
	onArtemis(t, func(s site) {
		fill := func(queue string) {
			s.judge.Send(s, queue, rig.Text("core"))
			s.sendAMQP(queue, &goamqp.Message{Value: "amqp", Properties: &goamqp.MessageProperties{MessageID: "order-7"}})
		}
		fill(s.dead())
		args := []string{"--from", "dead"}
		sample, err := s.reader().Sample(s.Context(), s.dead(), dlq.Filter{}, 2)
		s.must(err)
		for _, record := range sample.Messages {
			args = append(args, "--id", record.ID)
		}
		want(s, "moved by id", s.requeue(0, args...).Result.Moved, 2)

		fill(s.intake())
		consumer, ids := s.holdTwo(s.intake())
		consumer.Close()
		rig.Eventually(s, "management to find both", func() bool {
			moved, err := s.reader().Broker.MoveByID(s.Context(), s.intake(), s.dead(), ids...)
			s.must(err)
			ids = slices.DeleteFunc(ids, func(id string) bool { return slices.Contains(moved, id) })
			return len(ids) == 0
		})
		s.broker.AwaitCount(s, s.dead(), 2)
	})
}

// holdTwo receives two messages, and acknowledges neither.
func (s site) holdTwo(queue string) (consumer broker.Consumer, ids []string) {
	consumer, err := s.reader().Broker.Consume(s.Context(), broker.Subscription{Queues: []string{queue}})
	s.must(err)
	for len(ids) < 2 {
		deliveries, err := consumer.Next(s.Context(), 1)
		s.must(err)
		ids = append(ids, deliveries[0].Message.ID)
	}
	return consumer, ids
}

func TestHeldMessagesAreNotTakenForNone(t *testing.T) {
	onArtemis(t, func(s site) {
		for _, queue := range []string{s.dead(), s.intake()} {
			s.fill(queue, 0, 2, s.letter("exhausted"))
			consumer, _ := s.holdTwo(queue)
			defer consumer.Close()
		}
		s.wantText(s.run(1, s.requeueArgs("--from", "dead")...).Stdout, "2 messages stay")
		s.wantText(s.run(1, s.args("dlq", "purge", s.queue)...).Stdout, "only 0 of the 2")
		s.wantText(strings.Join(s.drain(1, s.config(rig.StartRedis(s), s.queue, ""), s.queue).Result.Problems, "\n"), "2 messages stay")
	})
}

func TestARerunFetchesWhatAKilledFilterPassedOver(t *testing.T) {
	onArtemis(t, func(s site) {
		s.fill(s.queue, 0, 30, rig.Text(""))
		s.fill(s.queue, 30, 30, rig.Text("").With("pick", rig.Bool(true)))
		sandbox := "sandbox." + s.queue
		flags := []string{"--header", "pick", "--to", sandbox}
		run := rig.StartCLI(s, s.requeueArgs(append(flags, "--rate", "2")...)...)
		rig.Eventually(s, "the first move", func() bool { return s.broker.Count(s, sandbox) > 0 })
		run.Signal(os.Kill)
		s.awaitNoConsumers()

		s.wantText(strings.Join(s.requeue(0, flags...).Result.Notes, "\n"), "An earlier run was interrupted")
		s.wantCount(s.intake(), 0)
		s.wantCount(s.queue, 30)
		s.wantNumbers(slices.Compact(slices.Sorted(slices.Values(s.take(sandbox)))), span(30, 30))
	})
}
