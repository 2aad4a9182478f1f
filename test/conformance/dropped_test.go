package conformance

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"

	goamqp "github.com/Azure/go-amqp"

	"redeliver/broker/artemis"
	"redeliver/test/rig"
)

// manage runs an operation of Artemis's management. The broker accepts the request once it has acted on it.
func (s env) manage(resource, operation string, arguments ...string) {
	s.Helper()
	list, err := json.Marshal(append([]string{}, arguments...))
	s.Must(err)
	s.sendAMQP(s.Broker.AMQPURL, artemis.ManagementAddress, goamqp.Message{
		Value:                 string(list),
		ApplicationProperties: map[string]any{"_AMQ_ResourceName": resource, "_AMQ_OperationName": operation},
	})
}

// declare creates a queue with more settings, given as JSON members. Its address has those of deploy/'s orders.
func (s env) declare(suffix, settings string) env {
	s.Helper()
	s = s.on(s.Queue + suffix)
	s.manage("broker", "createQueue",
		fmt.Sprintf(`{"name":%q,"address":%[1]q,"routing-type":"ANYCAST","auto-create-address":true,%s}`, s.Queue, settings))
	return s
}

// awaitRefusal waits until the sidecar has logged a failed send for this reason.
func (s env) awaitRefusal(sidecar *rig.Sidecar, reason string) {
	s.Helper()
	rig.Eventually(s, "a refusal with "+reason, func() bool { return strings.Contains(sidecar.Output(), reason) })
}

func TestARetryWaitsWhileItsQueueIsDisabled(t *testing.T) {
	onArtemis(t, func(s env) {
		s = s.declare("", `"enabled":true`)
		sidecar := s.start(quickly)
		s.wantFlowing()
		s.manage("queue."+s.Queue, "disable")
		s.Send(s, s.Intake(), order())
		s.awaitRefusal(sidecar, "a send failed")
		s.manage("queue."+s.Queue, "enable")
		s.wantSame(s.Queue, order(), s.Receive(s, s.Queue, 1)[0], retryHeaders...)
	})
}

func TestARetryWaitsForAConsumerOfAPurgingQueue(t *testing.T) {
	onArtemis(t, func(s env) {
		s = s.declare("", `"purge-on-no-consumers":true`)
		sidecar := s.start(quickly)
		s.Send(s, s.Intake(), order())
		s.awaitRefusal(sidecar, "purge-on-no-consumers")
		s.wantSame(s.Queue, order(), s.Receive(s, s.Queue, 1)[0], retryHeaders...)
	})
}

func TestARetryWaitsWhileItsQueueIsMulticast(t *testing.T) {
	onArtemis(t, func(s env) {
		sidecar := s.start(quickly)
		s.manage("broker", "destroyQueue", s.Queue)
		s.manage("broker", "createQueue",
			fmt.Sprintf(`{"name":%q,"address":%[1]q,"routing-type":"MULTICAST","auto-create-address":true}`, s.Queue))
		s.Send(s, s.Intake(), order())
		s.awaitRefusal(sidecar, "must be named "+s.Queue+"::"+s.Queue)
		s.manage("broker", "destroyQueue", s.Queue)
		s.wantSame(s.Queue, order(), s.Receive(s, s.Queue, 1)[0], retryHeaders...)
	})
}

func TestAFilteredQueueGetsOnlyTheRetriesThatItKeeps(t *testing.T) {
	onArtemis(t, func(s env) {
		const filter = `"filter-string":"region IN ('eu', 'o''z') OR cents > 100"`
		s, other := s.declare("", filter), s.declare(".other", filter)
		rig.StartSidecar(s, s.config(briefly, []string{other.Queue}, "  "+s.Queue+": {"+quickly+"}\n"))
		kept := []rig.Message{rig.Text("by region").With("region", rig.String("o'z"))}
		dropped := rig.Text("by amount").With("cents", rig.Int(1250))
		if !s.stomp() {
			kept, dropped = append(kept, dropped), dropped.With("cents", rig.Int(100))
		}
		s.Send(s, s.Intake(), kept...)
		s.Receive(s, s.Queue, len(kept))
		other.wantUndeliverable(dropped, "filter")
	})
}

func TestARetryReplacesNoNewerValue(t *testing.T) {
	onArtemis(t, func(s env) {
		s = s.declare("", `"last-value-key":"stock"`)
		price := func(stock, text string) rig.Message { return rig.Text(text).With("stock", rig.String(stock)) }
		s.Send(s, s.Queue, price("ACME", "newer"), rig.Text("no key"))
		sidecar := s.start(quickly)
		s.Send(s, s.Intake(), price("OTHER", "unrelated"))
		s.Broker.AwaitCount(s, s.Queue, 3)
		s.Send(s, s.Intake(), price("ACME", "older"))
		s.awaitRefusal(sidecar, "last-value queue")
		var texts []string
		for _, message := range s.Receive(s, s.Queue, 4) {
			texts = append(texts, message.Text)
		}
		if got := strings.Join(texts, ", "); got != "newer, no key, unrelated, older" {
			s.Errorf("got %s", got)
		}

		// Management searches only the first 200 messages.
		s.SendNumbered(s, s.Queue, rig.Numbered{Count: 200, Size: 20})
		s.Send(s, s.Queue, price("ACME", "newer"))
		s.Send(s, s.Intake(), price("ACME", "older"))
		s.Broker.AwaitCount(s, s.Intake(), 0)
		if last := s.Receive(s, s.Queue, 202)[200:]; last[0].Text != "newer" || last[1].Text != "older" {
			s.Errorf("a long queue ended in %+v", last)
		}
	})
}

// Artemis's management cannot list such a message, which is the one failure of that list that stops no intake.
func TestANumberThatJSONCannotHoldStopsNoIntake(t *testing.T) {
	onPairs(t, rig.PairsOver("stomp", rig.Artemis), func(s env) {
		s.start(quickly)
		for _, number := range []rig.Value{rig.Double(math.NaN()), rig.Double(math.Inf(-1))} {
			s.Send(s, s.Intake(), order().With("rate", number))
			s.Receive(s, s.Queue, 1)
		}
	})
}
