package conformance

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"regexp"
	"strings"
	"testing"
	"time"

	goamqp "github.com/Azure/go-amqp"

	"redeliver/test/rig"
)

// This is the table of docs/setup.md.
func TestWhichAnswersOfAConsumerReachTheIntake(t *testing.T) {
	const intake, again, deleted = "intake", "delivered again", "deleted"
	reject := func(ctx context.Context, r *goamqp.Receiver, m *goamqp.Message) error {
		return r.RejectMessage(ctx, m, nil)
	}
	fail := func(ctx context.Context, r *goamqp.Receiver, m *goamqp.Message) error {
		return r.ModifyMessage(ctx, m, &goamqp.ModifyMessageOptions{DeliveryFailed: true})
	}
	onPairs(t, rig.PairsOver("amqp", rig.Classic6, rig.Artemis), func(s env) {
		for name, c := range map[string]struct {
			answer           func(env)
			classic, artemis string
		}{
			"AMQP rejected":        {func(s env) { s.answerOverAMQP(reject) }, intake, intake},
			"AMQP delivery-failed": {func(s env) { s.answerOverAMQP(fail) }, again, intake},
			"STOMP NACK":           {func(s env) { s.answerOverSTOMP(true) }, intake, deleted},
			"a STOMP client dies":  {func(s env) { s.answerOverSTOMP(false) }, again, intake},
		} {
			s := s.on(rig.NewQueue())
			s.Send(s, s.Queue, rig.Text("order"))
			c.answer(s)
			want := c.classic
			if s.artemis() {
				want = c.artemis
			}
			rig.Eventually(s, "the consumer to be gone", func() bool { return s.Broker.Stats(s, s.Queue).Consumers == 0 })
			outcomes := map[[2]int]string{{0, 1}: intake, {1, 0}: again, {0, 0}: deleted}
			rig.Eventually(s, name+" to end as: "+want, func() bool {
				return outcomes[[2]int{s.Broker.Count(s, s.Queue), s.Broker.Count(s, s.Intake())}] == want
			})
		}
	})
}

func (s env) answerOverAMQP(answer func(context.Context, *goamqp.Receiver, *goamqp.Message) error) {
	ctx, cancel := context.WithTimeout(s.Context(), rig.Patience)
	defer cancel()
	options := &goamqp.ReceiverOptions{SourceCapabilities: []string{"queue"}, Credit: -1}
	receiver, err := s.amqpSession(s.Broker.AMQPURL).NewReceiver(ctx, s.Queue, options)
	s.Must(err)
	s.Must(receiver.IssueCredit(1))
	message, err := receiver.Receive(ctx, nil)
	s.Must(err)
	s.Must(answer(ctx, receiver, message))
	s.Must(receiver.Close(ctx))
}

func (s env) answerOverSTOMP(nack bool) {
	conn, err := net.Dial("tcp", strings.TrimPrefix(s.Broker.STOMPURL, "stomp://"))
	s.Must(err)
	defer conn.Close()
	s.Must(conn.SetDeadline(time.Now().Add(rig.Patience)))
	frames := bufio.NewReader(conn)
	exchange := func(head string) string {
		fmt.Fprint(conn, head, "\n\n\x00")
		frame, err := frames.ReadString(0)
		s.Must(err)
		return frame
	}
	destination := "/queue/" + s.Queue
	if s.artemis() {
		destination = s.Queue
	}
	exchange("CONNECT\naccept-version:1.2\nhost:localhost\nlogin:" + admin.Name + "\npasscode:" + admin.Password)
	message := exchange("SUBSCRIBE\nid:1\nack:client-individual\nsubscription-type:ANYCAST\ndestination:" + destination)
	if nack {
		exchange("NACK\nreceipt:1\nid:" + regexp.MustCompile(`(?m)^ack:(.*)$`).FindStringSubmatch(message)[1])
	}
}
