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

func artemisOverAMQP(t *testing.T) env {
	t.Parallel()
	return newEnv(t, "amqp", rig.SharedBroker(t, rig.Artemis))
}

func (s env) sendAMQP(queue string, message *goamqp.Message) {
	s.Helper()
	conn, err := goamqp.Dial(s.Context(), s.Broker.AMQPURL, &goamqp.ConnOptions{SASLType: goamqp.SASLTypeAnonymous()})
	s.Must(err)
	defer conn.Close()
	session, err := conn.NewSession(s.Context(), nil)
	s.Must(err)
	sender, err := session.NewSender(s.Context(), queue, &goamqp.SenderOptions{TargetCapabilities: []string{"queue"}})
	s.Must(err)
	s.Must(sender.Send(s.Context(), message, nil))
}

func TestWhatArtemisCannotConvertNeverGoesInSilence(t *testing.T) {
	s := artemisOverAMQP(t)
	s.Judge.Send(s, s.Dead(), unconvertible, rig.Text("whole").With("pick", rig.Bool(true)))
	s.wantText(s.RunCLI(0, "dlq", "show", s.Queue, "--broker", s.Broker.AMQPURL, s.management()).Stdout, "2 messages", "whole", "incomplete")
	s.wantCount(s.Dead(), 2)
	want(s, "moved by a filter", s.requeue(0, "--from", "dead", "--header", "pick").Result.Moved, 1)
	s.wantCount(s.Dead(), 1)
	s.wantText(strings.Join(s.requeue(1, "--from", "dead").Result.Problems, "\n"), "Artemis sent messages of "+s.Dead())

	// Without management it cannot be told from the others beforehand.
	s.Queue = rig.NewQueue()
	s.Judge.Send(s, s.Dead(), unconvertible)
	s.wantText(s.RunCLI(1, "dlq", "list", s.Queue, "--broker", s.Broker.AMQPURL).Stderr, "Artemis sent messages of "+s.Dead())
	kept := func(m rig.Message) bool { return m.Property("_AMQ_ORIG_ADDRESS") == s.Dead() }
	want(s, "whether the broker has kept it", slices.ContainsFunc(s.Judge.BrowseAll(s, "UNCONVERTIBLE"), kept), true)
}

func TestNoLookWhereArtemisWouldDelete(t *testing.T) {
	t.Parallel()
	rig.RequireServers(t)
	s := newEnv(t, "amqp", rig.StartBroker(t, rig.Artemis, rig.WithJolokia(), rig.ReplaceXML(`<queue name="UNCONVERTIBLE"/>`, "")))
	s.Judge.Send(s, s.Dead(), unconvertible)
	s.wantText(s.RunCLI(1, "dlq", "list", s.Queue, "--broker", s.Broker.AMQPURL).Stderr, "UNCONVERTIBLE has no queue")
	s.wantText(s.RunCLI(1, s.requeueArgs("--from", "dead")...).Stderr, "UNCONVERTIBLE has no queue")
	s.wantText(s.RunCLI(0, "dlq", "list", s.Queue, "--broker", s.Broker.AMQPURL, s.management()).Stdout, "1 message")
	s.wantCount(s.Dead(), 1)
}

func TestTheWatchdogsLookSparesYoungAndNewlyDueMessages(t *testing.T) {
	onArtemis(t, func(s env) {
		sent := time.Now().Add(-time.Hour)
		old := func(annotations goamqp.Annotations) *goamqp.Message {
			return &goamqp.Message{Value: "pay", Properties: &goamqp.MessageProperties{CreationTime: &sent}, Annotations: annotations}
		}
		s.sendAMQP(s.Queue, old(nil))
		s.sendAMQP(s.Queue, old(goamqp.Annotations{"x-opt-delivery-time": sent.UnixMilli()}))
		s.sendAMQP(s.Queue, old(goamqp.Annotations{"x-opt-delivery-time": time.Now().UnixMilli()}))
		due := time.Now().Add(300 * time.Millisecond)
		since := time.UnixMilli(s.Judge.Send(s, s.Queue, rig.Text("core").With("_AMQ_SCHED_DELIVERY", rig.Long(due.UnixMilli())))[0].Timestamp)
		if !since.Before(due) {
			since = due.Add(-time.Millisecond)
		}
		time.Sleep(time.Until(due))
		s.sendAMQP(s.Queue, old(goamqp.Annotations{"x-opt-delivery-time": due.UnixMilli()}))
		s.Judge.Send(s, s.Queue, unconvertible)

		sweep := transfer.Transfer{Broker: s.reader().Broker.WithoutAdmin(), Source: s.Queue, Delete: true, WorkQueue: true, WaitingSince: since}
		outcome, err := sweep.Run(s.Context(), nil)
		s.Must(err)
		want(s, "taken", outcome.Moved, 3)
		s.Broker.AwaitCount(s, s.Queue, 3)
	})
}

func TestManagementAndConsumersAgreeOnIDs(t *testing.T) {
	onArtemis(t, func(s env) {
		fill := func(queue string) {
			s.Judge.Send(s, queue, rig.Text("core"))
			s.sendAMQP(queue, &goamqp.Message{Value: "amqp", Properties: &goamqp.MessageProperties{MessageID: "order-7"}})
		}
		fill(s.Dead())
		args := []string{"--from", "dead"}
		sample, err := s.reader().Sample(s.Context(), s.Dead(), dlq.Filter{}, 2)
		s.Must(err)
		for _, record := range sample.Messages {
			args = append(args, "--id", record.ID)
		}
		want(s, "moved by id", s.requeue(0, args...).Result.Moved, 2)

		fill(s.Intake())
		consumer, ids := s.holdTwo(s.Intake())
		consumer.Close()
		rig.Eventually(s, "management to find both", func() bool {
			moved, err := s.reader().Broker.MoveByID(s.Context(), s.Intake(), s.Dead(), ids...)
			s.Must(err)
			ids = slices.DeleteFunc(ids, func(id string) bool { return slices.Contains(moved, id) })
			return len(ids) == 0
		})
		s.Broker.AwaitCount(s, s.Dead(), 2)
	})
}

// holdTwo receives two messages, and acknowledges neither.
func (s env) holdTwo(queue string) (consumer broker.Consumer, ids []string) {
	consumer, err := s.reader().Broker.Consume(s.Context(), broker.Subscription{Queues: []string{queue}})
	s.Must(err)
	for len(ids) < 2 {
		deliveries, err := consumer.Next(s.Context(), 1)
		s.Must(err)
		ids = append(ids, deliveries[0].Message.ID)
	}
	return consumer, ids
}

func TestHeldMessagesAreNotTakenForNone(t *testing.T) {
	onArtemis(t, func(s env) {
		for _, queue := range []string{s.Dead(), s.Intake()} {
			s.fill(queue, 0, 2, s.letter("exhausted"))
			consumer, _ := s.holdTwo(queue)
			defer consumer.Close()
		}
		s.wantText(s.RunCLI(1, s.requeueArgs("--from", "dead")...).Stdout, "2 messages stay")
		s.wantText(s.RunCLI(1, s.args("dlq", "purge", s.Queue)...).Stdout, "only 0 of the 2")
		s.wantText(strings.Join(s.drain(1, s.config(rig.StartRedis(s), s.Queue, ""), s.Queue).Result.Problems, "\n"), "2 messages stay")
	})
}

func TestARerunFetchesWhatAKilledFilterPassedOver(t *testing.T) {
	onArtemis(t, func(s env) {
		s.fill(s.Queue, 0, 30, rig.Text(""))
		s.fill(s.Queue, 30, 30, rig.Text("").With("pick", rig.Bool(true)))
		sandbox := "sandbox." + s.Queue
		flags := []string{"--header", "pick", "--to", sandbox}
		run := rig.StartCLI(s, s.requeueArgs(append(flags, "--rate", "2")...)...)
		rig.Eventually(s, "the first move", func() bool { return s.Broker.Count(s, sandbox) > 0 })
		run.Signal(os.Kill)
		s.awaitNoConsumers()

		s.wantText(strings.Join(s.requeue(0, flags...).Result.Notes, "\n"), "An earlier run was interrupted")
		s.wantCount(s.Intake(), 0)
		s.wantCount(s.Queue, 30)
		s.wantNumbers(slices.Compact(slices.Sorted(slices.Values(s.take(sandbox)))), span(30, 30))
	})
}
