package conformance

import (
	"bytes"
	"errors"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	goamqp "github.com/Azure/go-amqp"

	"redeliver/broker"
	"redeliver/broker/amqp"
	"redeliver/test/rig"
)

// rewriting returns the URL of a proxy that edits what it reads, on the way to an AMQP URL and back.
func (s env) rewriting(url string, there, back func([]byte) []byte) string {
	listener, err := net.Listen("tcp", rig.Loopback(rig.FreePort(s)))
	s.Must(err)
	s.Cleanup(func() { _ = listener.Close() })
	relay := func(from, to net.Conn, edit func([]byte) []byte) {
		defer to.Close()
		for buffer := make([]byte, 1<<16); ; {
			n, err := from.Read(buffer)
			if _, _ = to.Write(edit(buffer[:n])); err != nil {
				return
			}
		}
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("tcp", strings.TrimPrefix(url, "amqp://"))
			if err != nil {
				_ = client.Close()
				continue
			}
			go relay(client, server, there)
			go relay(server, client, back)
		}
	}()
	return "amqp://" + listener.Addr().String()
}

// Neither broker answers redeliver's links with released or modified, so one of Classic's answers is turned
// into each. Classic has in truth stored that send, and the second copy shows that Redis kept the retry.
func TestARetryThatIsNotAcceptedIsSentAgain(t *testing.T) {
	outcome := func(descriptor byte) []byte { return []byte{0x00, 0x53, descriptor, 0x45} }
	accepted := outcome(0x24)
	for name, descriptor := range map[string]byte{"rejected": 0x25, "released": 0x26, "modified": 0x27} {
		t.Run(name, func(t *testing.T) {
			onPairs(t, rig.PairsOver("amqp", rig.Classic6), func(s env) {
				// The sidecar also sends probes, whose answers must pass.
				var armed, sent atomic.Bool
				armAtFirstRetry := func(data []byte) []byte {
					if bytes.Contains(data, []byte("RetryAttempt")) && !sent.Swap(true) {
						armed.Store(true)
					}
					return data
				}
				url := s.rewriting(s.Broker.AMQPURL, armAtFirstRetry, func(data []byte) []byte {
					if bytes.Contains(data, accepted) && armed.Swap(false) {
						return bytes.Replace(data, accepted, outcome(descriptor), 1)
					}
					return data
				})
				sidecar := rig.StartSidecar(s, strings.Replace(s.config(quickly, []string{s.Queue}, ""), s.Broker.AMQPURL, url, 1))
				s.Send(s, s.Intake(), order())
				for _, retry := range s.Receive(s, s.Queue, 2) {
					s.wantSame("retry", order(), retry, retryHeaders...)
				}
				sidecar.WaitForLog("not accepted")
			})
		})
	}
}

func TestASendThatArtemisRejectsIsNoSuccess(t *testing.T) {
	onPairs(t, rig.PairsOver("amqp", rig.Artemis), func(s env) {
		client := broker.NewClient(broker.Options{
			Driver: amqp.NewDriver(), Username: admin.Name, Password: admin.Password,
			Endpoints: []broker.Endpoint{{Address: strings.TrimPrefix(s.Broker.AMQPURL, "amqp://")}},
		})
		defer client.Close()
		queue, message := refusing+s.Queue, &broker.Message{Body: broker.Body{Kind: broker.BytesBody, Data: noise(queueLimit / 10)}}
		stored, rejected := 0, 0
		for _, err := range client.Send(s.Context(), queue, slices.Repeat([]*broker.Message{message}, 30)) {
			if refused, is := errors.AsType[*broker.RefusedError](err); is && strings.Contains(refused.Reason, "resource-limit-exceeded") {
				rejected++
			} else if s.Must(err); err == nil {
				stored++
			}
		}
		if stored == 0 || rejected == 0 {
			s.Errorf("%d were stored and %d rejected", stored, rejected)
		}
		s.Broker.AwaitCount(s, queue, stored)
	})
}

// go-amqp can neither write nor read a decimal, so a proxy shows it to the test as a ulong of the same bytes.
func TestADecimalComesBack(t *testing.T) {
	onPairs(t, rig.PairsOver("amqp", rig.Kinds...), func(s env) {
		const digits, amount = "\x31\x80\x00\x00\x00\x00\x04\xe2", uint64(0x31800000000004e2)
		retype := func(from, to string) func([]byte) []byte {
			return func(data []byte) []byte { return bytes.ReplaceAll(data, []byte(from+digits), []byte(to+digits)) }
		}
		var decimals atomic.Int32
		url := s.rewriting(s.untransformedURL(), retype("\x80", "\x84"), func(data []byte) []byte {
			decimals.Add(int32(bytes.Count(data, []byte("\x84"+digits))))
			return retype("\x84", "\x80")(data)
		})
		s.sendAMQP(url, s.Intake(), goamqp.Message{Value: amount})
		s.start(quickly)
		if got := s.receiveAMQP(url, s.Queue); got.Value != amount || decimals.Load() != 1 {
			s.Errorf("got %#v, and %d decimals", got.Value, decimals.Load())
		}
	})
}
