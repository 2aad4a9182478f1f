package e2e

import (
	"strconv"
	"strings"
	"testing"

	"redeliver/test/rig"
)

func order() rig.Message {
	priority := 7
	message := rig.Text("pay 12.50 €").With("customer", rig.String("a:b\\c\nd"))
	message.Priority, message.CorrelationID, message.ReplyTo, message.Type = &priority, "c-1", "replies", "payment"
	return message
}

func TestDeadLettersAreWholeAndClean(t *testing.T) {
	for reason, policy := range map[string]string{
		"exhausted": "initial_delay: 50ms, max_retries: 2",
		"stuck":     "initial_delay: 500ms, multiplier: 1, max_retries: unlimited, max_age: 3s",
	} {
		t.Run(reason, func(t *testing.T) {
			eachProtocol(t, func(s env) {
				sidecar := s.StartSidecar(policy)
				consumer := s.Judge.Consume(s, rig.ConsumerOptions{Queue: s.Queue, Kind: rig.CamelRollback, FailFirst: rig.Always})
				message := order()
				if s.Protocol != "stomp" {
					message = message.With("cents", rig.Long(1250))
				}
				sent := s.Judge.Send(s, s.Queue, message.With("CamelRedelivered", rig.Bool(true)).With("CamelRedeliveryCounter", rig.Int(4)))[0]
				sent.Properties = message.Properties

				got := s.Judge.Receive(s, s.Dead(), 1)[0]
				s.wantSame(sent, got, "DeadLetterReason", "DeadLetterCause", "DeadLetterRetries", "DeadLetterTime")
				consumer.Stop()
				retries := strconv.Itoa(len(consumer.Deliveries()) - 1)
				if got.Property("DeadLetterReason") != reason || got.Property("DeadLetterRetries") != retries || reason == "exhausted" && retries != "2" {
					s.Errorf("after %s retries, got %+v", retries, got.Properties)
				}
				if sidecar.WaitForLog("dead-lettered"); strings.Contains(sidecar.Output(), "12.50") {
					s.Errorf("the log holds the message's body:\n%s", sidecar.Output())
				}
			})
		})
	}
}

func TestWhatCannotBeCarriedStaysWhole(t *testing.T) {
	eachProtocol(t, func(s env) {
		crowded := rig.Text("too many properties")
		for i := range 1000 {
			crowded = crowded.With(strconv.Itoa(i), rig.Int(1))
		}
		awkward := map[string]rig.Message{
			"openwire": crowded,
			"stomp":    {Body: rig.MapBody, Map: map[string]rig.Value{"cents": rig.Long(1250)}},
			"amqp":     {Body: rig.NoBody},
		}[s.Protocol].With("customer", rig.String("c7"))
		sidecar := s.StartSidecar(doubling)
		sent := s.Judge.Send(s, s.Intake(), awkward, rig.Text("behind it"))

		s.wantSame(sent[1], s.Judge.Receive(s, s.Queue, 1)[0], "RetryAttempt", "RetryFirstFailure")
		sidecar.WaitForLog("left on the broker")
		sidecar.Stop()
		if differences := rig.Diff(sent[0], s.Judge.Browse(s, s.Intake())[0]); len(differences) > 0 || s.Broker.Count(s, s.Intake()) != 1 {
			s.Errorf("%d are left; the first differs: %v", s.Broker.Count(s, s.Intake()), differences)
		}
	})
}
