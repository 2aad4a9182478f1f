package conformance

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"net"
	"strings"

	goamqp "github.com/Azure/go-amqp"

	"redeliver/test/rig"
)

func (s env) amqpSession(url string) *goamqp.Session {
	s.Helper()
	conn, err := goamqp.Dial(s.Context(), url, &goamqp.ConnOptions{SASLType: goamqp.SASLTypePlain(admin.Name, admin.Password)})
	s.Must(err)
	s.Cleanup(func() { _ = conn.Close() })
	session, err := conn.NewSession(s.Context(), nil)
	s.Must(err)
	return session
}

// sendAMQP sends a durable message with another library's AMQP codec.
func (s env) sendAMQP(url, queue string, message goamqp.Message) {
	s.Helper()
	sender, err := s.amqpSession(url).NewSender(s.Context(), queue, &goamqp.SenderOptions{TargetCapabilities: []string{"queue"}})
	s.Must(err)
	message.Header = &goamqp.MessageHeader{Durable: true, Priority: 4}
	s.Must(sender.Send(s.Context(), &message, nil))
}

// sendSTOMP sends a persistent message. Headers are lines as they go on the wire.
func (s env) sendSTOMP(queue, body string, headers ...string) {
	s.Helper()
	conn, err := net.DialTimeout("tcp", strings.TrimPrefix(s.Broker.STOMPURL, "stomp://"), rig.Patience)
	s.Must(err)
	defer conn.Close()
	answers := bufio.NewReader(conn)
	exchange := func(frame, want string) {
		_, err := fmt.Fprint(conn, frame, "\x00")
		s.Must(err)
		if answer, err := answers.ReadString(0); !strings.HasPrefix(strings.TrimSpace(answer), want) {
			s.Fatalf("got %q, %v; want %s", answer, err, want)
		}
	}
	if s.artemis() {
		headers = append(headers, "destination:"+queue, "destination-type:ANYCAST")
	} else {
		headers = append(headers, "destination:/queue/"+queue)
	}
	exchange(fmt.Sprintf("CONNECT\naccept-version:1.2\nhost:localhost\nlogin:%s\npasscode:%s\n\n", admin.Name, admin.Password), "CONNECTED")
	exchange(fmt.Sprintf("SEND\n%s\npersistent:true\nreceipt:1\n\n%s", strings.Join(headers, "\n"), body), "RECEIPT")
}

// untransformedURL is a connector that keeps an AMQP message as it is. Classic's jms transformer keeps only JMS's types.
func (s env) untransformedURL() string { return cmp.Or(s.Broker.NativeURL, s.Broker.AMQPURL) }

// receiveAMQP waits for a message, and does not acknowledge it.
func (s env) receiveAMQP(url, queue string) *goamqp.Message {
	s.Helper()
	ctx, cancel := context.WithTimeout(s.Context(), rig.Patience)
	defer cancel()
	receiver, err := s.amqpSession(url).NewReceiver(ctx, queue, &goamqp.ReceiverOptions{SourceCapabilities: []string{"queue"}})
	s.Must(err)
	message, err := receiver.Receive(ctx, nil)
	s.Must(err)
	return message
}
