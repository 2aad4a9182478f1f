package conformance

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	goamqp "github.com/Azure/go-amqp"

	"redeliver/broker"
	"redeliver/redelivery/status"
	"redeliver/test/rig"
)

// unsupported is a message that the env's sidecar must leave.
func (s env) unsupported() rig.Message {
	switch {
	case s.stomp():
		return mapOf(rig.Long(1250))
	case s.openWire():
		crowded := order()
		for i := range broker.MaxProperties + 1 {
			crowded = crowded.With(fmt.Sprint("p", i), rig.Null())
		}
		return crowded
	case s.artemis():
		return rig.Message{Text: "pay", CorrelationID: "ID:AMQP_STRING:ID:AMQP_ULONG:7"}
	}
	return rig.Message{Body: rig.NoBody}
}

func (s env) awaitLeft(sidecar *rig.Sidecar, count int) []string {
	s.Helper()
	rig.Eventually(s, fmt.Sprint(count, " messages to be reported as left"), func() bool { return len(leftIn(sidecar)) >= count })
	return leftIn(sidecar)
}

func (s env) status(sidecar *rig.Sidecar) (status status.Report) {
	s.Helper()
	result := rig.RunCLI(s, "status", "--json", "--stall-after", "500ms", "-c", sidecar.ConfigPath)
	if json.Unmarshal([]byte(result.Stdout), &status) != nil || len(status.Queues) != 1 {
		s.Fatal(result)
	}
	return status
}

func TestAThousandUncarriableMessagesBlockNoOther(t *testing.T) {
	onAMQPAndSTOMP(t, rig.Kinds, func(s env) {
		const obstacles, good = 1000, 5
		s.Send(s, s.Intake(), slices.Repeat([]rig.Message{s.unsupported()}, obstacles)...)
		s.SendNumbered(s, s.Intake(), rig.Numbered{Count: good})
		sidecar := s.start(quickly)
		s.Receive(s, s.Queue, good)
		s.awaitLeft(sidecar, 1)
		s.wantFlowing()
		rig.Eventually(s, "status to count them", func() bool {
			status := s.status(sidecar)
			return status.Queues[0].Left != nil && *status.Queues[0].Left == obstacles && len(status.Problems) == 1
		})
		sidecar.Stop()

		s.Broker.AwaitCount(s, s.Intake(), obstacles)
		stayed := s.BrowseAll(s, s.Intake())
		if len(stayed) != obstacles || s.Broker.Count(s, s.Queue)+s.Broker.Count(s, s.Dead()) != 0 {
			s.Fatalf("%d are left, and others went on", len(stayed))
		}
		for _, message := range stayed {
			s.wantSame("left", s.unsupported(), message, "__AMQ_CID", "_AMQ_ROUTING_TYPE")
		}
	})
}

// Both brokers fail to write this stream in AMQP, and Artemis in STOMP too.
func TestMessagesThatTheBrokerFailsToShowBlockNoOther(t *testing.T) {
	onAMQPAndSTOMP(t, rig.Kinds, func(s env) {
		const obstacles = 1100
		s.Send(s, s.Intake(), slices.Repeat([]rig.Message{streamOf(rig.String("pay"), rig.Bytes([]byte{1}))}, obstacles)...)
		s.Send(s, s.Intake(), order())
		sidecar := s.start(quickly)
		s.Receive(s, s.Queue, 1)
		s.wantFlowing()
		// Over AMQP only management shows Classic's: see test/inspect.
		if s.artemis() || s.stomp() {
			want := status.Unseen
			if !s.artemis() {
				want = status.LeftOnBroker
			} else if !s.stomp() {
				want = status.SetAside
			}
			rig.Eventually(s, "status to call them "+string(want), func() bool {
				problems := s.status(sidecar).Problems
				return len(problems) == 1 && problems[0].Kind == want && (want == status.SetAside || strings.HasPrefix(problems[0].Text, fmt.Sprint(obstacles, " ")))
			})
		}
		sidecar.Stop()
		if !s.artemis() || s.stomp() {
			s.Broker.AwaitCount(s, s.Intake(), obstacles)
		} else if kept := len(s.setAside()); kept != obstacles {
			s.Errorf("%d were set aside", kept)
		}
	})
}

// Artemis gives this stream the frame of the text "pay".
func TestAStreamThatLooksLikeATextStays(t *testing.T) {
	onPairs(t, rig.PairsOver("stomp", rig.Artemis), func(s env) {
		stream := streamOf(rig.Bytes([]byte("p\x00a\x00y\x00")), rig.Int(1250))
		s.Send(s, s.Intake(), stream, order().With("Type", rig.Int(6)))
		sidecar := s.start(quickly)
		if reason := s.awaitLeft(sidecar, 1)[0]; !strings.Contains(reason, "no TextMessage") {
			s.Errorf("left because %s", reason)
		}
		s.wantSame("text", order(), s.Receive(s, s.Queue, 1)[0], append(retryHeaders, "Type")...)
		sidecar.Stop()
		s.wantSame("left", stream, s.Receive(s, s.Intake(), 1)[0], "__AMQ_CID", "_AMQ_ROUTING_TYPE")
	})
}

func TestMessagesPastTheLimitsStay(t *testing.T) {
	onBothProducts(t, func(s env) {
		crowded := func(count int) goamqp.Message {
			message := goamqp.Message{Value: "pay", ApplicationProperties: map[string]any{}}
			for i := range count {
				message.ApplicationProperties[fmt.Sprint("p", i)] = "x"
			}
			return message
		}
		s.sendAMQP(s.Broker.AMQPURL, s.Intake(), goamqp.Message{Data: [][]byte{make([]byte, broker.MaxMessageBytes+1)}})
		s.sendAMQP(s.Broker.AMQPURL, s.Intake(), crowded(broker.MaxProperties+1))
		// Over STOMP and OpenWire, the broker's notes of the AMQP encoding count too.
		notes := map[string]int{"openwire": 5}[s.Protocol]
		s.sendAMQP(s.Broker.AMQPURL, s.Intake(), crowded(broker.MaxProperties-1-notes))
		s.Consume(s, rig.ConsumerOptions{Queue: s.Queue, FailFirst: rig.Always, Lean: true})
		sidecar := s.start(quickly)

		s.wantDead("exhausted")
		for _, reason := range s.awaitLeft(sidecar, 2) {
			if !strings.Contains(reason, "over the limit") {
				s.Errorf("left because %s", reason)
			}
		}
		sidecar.Stop()
		s.Broker.AwaitCount(s, s.Intake(), 2)
	})
}

// Artemis counts each lost connection as a delivery, and by default gives up after ten.
func TestCrashesWearNoMessageOut(t *testing.T) {
	onArtemis(t, func(s env) {
		s.Send(s, s.Intake(), s.unsupported())
		sidecar := s.start(quickly)
		for crashes := 1; crashes <= 11; crashes++ {
			s.awaitLeft(sidecar, crashes)
			sidecar.Restart()
		}
		s.awaitLeft(sidecar, 12)
		sidecar.Stop()
		s.wantSame("left", s.unsupported(), s.Receive(s, s.Intake(), 1)[0], "__AMQ_CID", "_AMQ_ROUTING_TYPE")
	})
}

// On Classic, more than 16 intakes share one AMQP link.
func TestManyQueuesWithOddNames(t *testing.T) {
	onBothProducts(t, func(s env) {
		var queues []string
		for _, odd := range []string{"a b", "it's", `say "x"`, "a:b", `a\nb`, "größe注文", "50%20", "a/b", "a=b&c;d", "$(x)", "x' OR 'a'='a"} {
			queues = append(queues, s.Queue+"."+odd)
		}
		for len(queues) < 18 {
			queues = append(queues, fmt.Sprint(s.Queue, ".plain", len(queues)))
		}
		sidecar := s.start(quickly, queues...)
		s.Send(s, s.on(queues[0]).Intake(), s.unsupported())
		for _, queue := range queues {
			s.Send(s, s.on(queue).Intake(), rig.Text("for "+queue))
		}
		for _, queue := range queues {
			if got := s.Receive(s, queue, 1)[0]; got.Text != "for "+queue || got.Property("OriginalQueue") != queue {
				s.Errorf("%s got %q from %q", queue, got.Text, got.Property("OriginalQueue"))
			}
		}
		s.awaitLeft(sidecar, 1)
	})
}
