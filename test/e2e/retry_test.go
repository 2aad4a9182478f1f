package e2e

import (
	"bufio"
	"fmt"
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/Azure/go-amqp"

	"redeliver/test/rig"
)

const doubling = "initial_delay: 200ms"

var doublingWaits = []time.Duration{200 * time.Millisecond, 400 * time.Millisecond, 800 * time.Millisecond}

func TestCamelRoutesGetTheirMessageBack(t *testing.T) {
	for _, kind := range []rig.ConsumerKind{rig.CamelRollback, rig.CamelDeadLetter} {
		t.Run(string(kind), func(t *testing.T) {
			eachProtocol(t, func(s env) {
				s.StartSidecar(doubling)
				consumer := s.Judge.Consume(s, rig.ConsumerOptions{Queue: s.Queue, Kind: kind, FailFirst: 3})
				sent := s.Judge.Send(s, s.Queue, rig.Text("order 1").With("customer", rig.String("c7")))[0]

				consumer.AwaitProcessed(1)
				var times []time.Time
				for attempt, delivery := range consumer.Await(4) {
					times = append(times, delivery.Time())
					if delivery.Attempt != attempt {
						s.Errorf("delivery %d has RetryAttempt %d", attempt, delivery.Attempt)
					}
					got := delivery.Message
					if got.Text != sent.Text || got.Property("customer") != "c7" || got.Property("RetryCause") != "" || got.Redelivered {
						s.Errorf("delivery %d is %+v", attempt, got)
					}
					if first := consumer.Deliveries()[1]; attempt > 0 && (delivery.OriginalID == "" || delivery.OriginalID != first.OriginalID) {
						s.Errorf("delivery %d has OriginalMessageId %q after %q", attempt, delivery.OriginalID, first.OriginalID)
					}
				}
				s.wantWaits(times, doublingWaits...)
			})
		})
	}
}

// refuser receives one message, refuses it or not, and returns its RetryAttempt and text.
type refuser func(refuse bool) (attempt int, text string)

func TestOtherClientsGetTheirMessageBack(t *testing.T) {
	for name, connect := range map[string]func(env) refuser{"STOMP NACK": nackingConsumer, "AMQP reject": rejectingConsumer} {
		t.Run(name, func(t *testing.T) {
			eachProtocol(t, func(s env) {
				s.StartSidecar(doubling)
				receive := connect(s)
				s.Judge.Send(s, s.Queue, rig.Text("order 1"))
				start := time.Now()
				var total time.Duration
				for want := range 4 {
					if attempt, text := receive(want < 3); attempt != want || text != "order 1" {
						s.Fatalf("delivery %d has RetryAttempt %d and text %q", want, attempt, text)
					}
					if want > 0 {
						total += doublingWaits[want-1]
						s.wantWaits([]time.Time{start, time.Now()}, total)
					}
				}
				s.Broker.AwaitCount(s, s.Queue, 0)
			})
		})
	}
}

func nackingConsumer(s env) refuser {
	conn, err := net.Dial("tcp", strings.TrimPrefix(s.Broker.STOMPURL, "stomp://"))
	if err != nil {
		s.Fatal(err)
	}
	s.Cleanup(func() { conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(rig.Patience))
	frames := bufio.NewReader(conn)
	next := func() (headers map[string]string, body string) {
		frame, err := frames.ReadString(0)
		if err != nil {
			s.Fatal(err)
		}
		head, body, _ := strings.Cut(strings.Trim(frame, "\n\x00"), "\n\n")
		headers = map[string]string{}
		for _, line := range strings.Split(head, "\n") {
			name, value, _ := strings.Cut(line, ":")
			headers[name] = value
		}
		return headers, body
	}
	fmt.Fprint(conn, "CONNECT\naccept-version:1.2\nhost:localhost\n\n\x00")
	next()
	fmt.Fprintf(conn, "SUBSCRIBE\nid:1\ndestination:/queue/%s\nack:client-individual\n\n\x00", s.Queue)
	return func(refuse bool) (int, string) {
		headers, body := next()
		fmt.Fprintf(conn, "%s\nid:%s\n\n\x00", map[bool]string{true: "NACK", false: "ACK"}[refuse], headers["ack"])
		attempt, _ := strconv.Atoi(headers["RetryAttempt"])
		return attempt, body
	}
}

func rejectingConsumer(s env) refuser {
	must := func(err error) {
		if err != nil {
			s.Fatal(err)
		}
	}
	conn, err := amqp.Dial(s.Context(), s.Broker.AMQPURL, &amqp.ConnOptions{SASLType: amqp.SASLTypeAnonymous()})
	must(err)
	s.Cleanup(func() { conn.Close() })
	giveUp := time.AfterFunc(rig.Patience, func() { conn.Close() })
	s.Cleanup(func() { giveUp.Stop() })
	session, err := conn.NewSession(s.Context(), nil)
	must(err)
	receiver, err := session.NewReceiver(s.Context(), s.Queue, nil)
	must(err)
	return func(refuse bool) (int, string) {
		message, err := receiver.Receive(s.Context(), nil)
		must(err)
		if refuse {
			must(receiver.RejectMessage(s.Context(), message, nil))
		} else {
			must(receiver.AcceptMessage(s.Context(), message))
		}
		attempt, _ := strconv.Atoi(fmt.Sprint(message.ApplicationProperties["RetryAttempt"]))
		return attempt, fmt.Sprint(message.Value)
	}
}
