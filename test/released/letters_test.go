package released

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"
	"time"

	goamqp "github.com/Azure/go-amqp"

	"redeliver/test/rig"
)

func (s env) brokerAddress() string {
	return strings.TrimPrefix(s.BrokerURL(), s.Protocol+"://")
}

// restoreLetters sends the broker the very bytes that the release sent it for each dead letter.
func (s env) restoreLetters() {
	conn, err := net.DialTimeout("tcp", s.brokerAddress(), rig.Patience)
	s.Must(err)
	defer conn.Close()
	s.Must(conn.SetDeadline(time.Now().Add(rig.Patience)))
	letters := slices.Concat(s.readLines(lettersFile)...)
	if s.Protocol == "amqp" {
		s.sendAMQP(conn, letters)
	} else {
		s.sendSTOMP(conn, letters)
	}
	s.Broker.AwaitCount(s, s.deadLetterQueue(), len(letters))
}

var transactionHeader = regexp.MustCompile(`(?m)^transaction:.*\n`)

func (s env) sendSTOMP(conn net.Conn, frames []string) {
	answers := bufio.NewReader(conn)
	exchange := func(frame, want string) {
		_, err := fmt.Fprint(conn, frame, "\x00")
		s.Must(err)
		answer, err := answers.ReadString(0)
		if !strings.HasPrefix(strings.TrimSpace(answer), want) {
			s.Fatalf("got %q, %v; want %s", answer, err, want)
		}
	}
	exchange("CONNECT\naccept-version:1.2\nhost:localhost\n\n", "CONNECTED")
	for _, frame := range frames {
		transaction := transactionHeader.FindString(frame)
		exchange("BEGIN\n"+transaction+"\n\x00"+frame+"\x00COMMIT\n"+transaction+"receipt:1\n\n", "RECEIPT")
	}
}

func (s env) sendAMQP(conn net.Conn, payloads []string) {
	placeholder := goamqp.NewMessage([]byte("placeholder"))
	encoded, err := placeholder.MarshalBinary()
	s.Must(err)
	swapper := &payloadSwapper{Conn: conn, placeholder: encoded, payloads: payloads}
	client, err := goamqp.NewConn(s.Context(), swapper, &goamqp.ConnOptions{SASLType: goamqp.SASLTypeAnonymous()})
	s.Must(err)
	defer client.Close()
	session, err := client.NewSession(s.Context(), nil)
	s.Must(err)
	options := &goamqp.SenderOptions{TargetCapabilities: []string{"queue"}}
	sender, err := session.NewSender(s.Context(), s.deadLetterQueue(), options)
	s.Must(err)
	for range payloads {
		s.Must(sender.Send(s.Context(), placeholder, nil))
	}
}

// payloadSwapper puts the next payload in each frame that carries the placeholder.
// go-amqp would change a message's types if it decoded and encoded it.
type payloadSwapper struct {
	net.Conn
	placeholder []byte
	payloads    []string
}

func (p *payloadSwapper) Write(frame []byte) (int, error) {
	head, found := bytes.CutSuffix(frame, p.placeholder)
	if !found {
		return p.Conn.Write(frame)
	}
	swapped := slices.Concat(head, []byte(p.payloads[0]))
	p.payloads = p.payloads[1:]
	binary.BigEndian.PutUint32(swapped, uint32(len(swapped)))
	_, err := p.Conn.Write(swapped)
	return len(frame), err
}
