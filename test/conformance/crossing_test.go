package conformance

import (
	"reflect"
	"slices"
	"testing"

	goamqp "github.com/Azure/go-amqp"

	"redeliver/test/rig"
)

func TestARecordIsReleasedOverTheOtherProtocol(t *testing.T) {
	onAMQPAndSTOMP(t, []rig.Kind{rig.Classic6, rig.Artemis}, func(s env) {
		message := order().With("customer", rig.String("a:b\né"))
		message.Priority, message.CorrelationID, message.ReplyTo, message.Type = new(7), "c-1", "topic://replies", "payment"
		messages := []rig.Message{message.With("case", rig.String("text")), bytesOf(noise(100)).With("case", rig.String("bytes"))}
		if !s.stomp() {
			messages = append(messages, mapOf(primitives()...).With("case", rig.String("map")))
		}
		storing := s.start("initial_delay: 1h, max_delay: 1h")
		s.Send(s, s.Intake(), messages...)
		s.Broker.AwaitCount(s, s.Intake(), 0)
		storing.Stop()

		// The tighter policy pulls the records in.
		const now = "initial_delay: 20ms, max_delay: 20ms"
		other := s.over(map[string]string{"amqp": "stomp", "stomp": "amqp"}[s.Protocol])
		// The ceiling also bounds how long a record that cannot be sent is set aside.
		releasing := rig.StartSidecar(s, other.config(now, []string{s.Queue}, "delay_ceiling: 1s\n"))
		got := byCase(s.Receive(s, s.Queue, 2))
		for _, want := range messages[:2] {
			other.wantSame(want.Property("case"), want, got[want.Property("case")][0], retryHeaders...)
		}
		if !s.stomp() {
			// The map waits in Redis for a sidecar that can send it.
			releasing.WaitForLog("cannot be sent over this protocol")
			releasing.Stop()
			s.start(now)
			s.wantSame("map", messages[2], s.Receive(s, s.Queue, 1)[0], retryHeaders...)
		}
	})
}

func TestWaitingRetriesSurviveASwitchBetweenAMQPAndOpenWire(t *testing.T) {
	onPairs(t, append(rig.PairsOver("amqp", rig.Classic6), rig.PairsOver("openwire", rig.Classic6)...), func(s env) {
		cases := slices.DeleteFunc(testCases(), func(c testCase) bool { return c.expect[0].label != same.label })
		consumer := s.failing(1)
		s.produce(cases)
		s.Broker.AwaitCount(s, s.Intake(), len(cases))
		consumer.Stop()
		storing := s.start("initial_delay: 1h, max_delay: 1h")
		s.Broker.AwaitCount(s, s.Intake(), 0)
		storing.Stop()

		s.over(map[string]string{"amqp": "openwire", "openwire": "amqp"}[s.Protocol]).start("initial_delay: 20ms, max_delay: 20ms")
		got := byCase(s.Receive(s, s.Queue, len(cases)))
		for _, delivery := range consumer.Deliveries() {
			name := delivery.Message.Property("case")
			s.over("amqp").wantSame(name, *delivery.Message, got[name][0], retryHeaders...)
		}
	})
}

// JMS shows only part of an AMQP message, so here an AMQP client is the judge.
func TestAnAMQPConsumerGetsItsMessageBack(t *testing.T) {
	onPairs(t, rig.PairsOver("amqp", rig.Kinds...), func(s env) {
		url := s.untransformedURL()
		want := goamqp.Message{
			Data: [][]byte{[]byte("pay"), []byte("12.50")}, Annotations: goamqp.Annotations{"x-opt-mine": uint32(3)},
			ApplicationProperties: map[string]any{"count": uint32(9), "signature": []byte{1, 2}},
			Properties:            &goamqp.MessageProperties{CorrelationID: uint64(7), ReplyTo: new("topic://replies"), ContentType: new("application/x-pay")},
		}
		consumer := s.failing(rig.Always)
		s.start(quickly)
		s.sendAMQP(url, s.Queue, want)
		deliveries := consumer.Await(3)
		if first, last := deliveries[0].Message, deliveries[2].Message; first.Body != last.Body || first.Property("JMS_AMQP_NATIVE") != last.Property("JMS_AMQP_NATIVE") {
			s.Errorf("a JMS consumer saw %+v, and then %+v", first, last)
		}

		got := s.receiveAMQP(url, s.Dead())
		for _, name := range deadHeaders {
			delete(got.ApplicationProperties, name)
		}
		got.Properties.MessageID, got.Properties.To, got.Properties.CreationTime = nil, nil, nil
		if got := (goamqp.Message{Data: got.Data, Annotations: got.Annotations, ApplicationProperties: got.ApplicationProperties, Properties: got.Properties}); !reflect.DeepEqual(want, got) {
			s.Errorf("want %+v, %+v\n got %+v, %+v", want, want.Properties, got, got.Properties)
		}
	})
}
