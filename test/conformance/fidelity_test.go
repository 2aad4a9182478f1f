package conformance

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"redeliver/test/rig"
)

// expectation is what becomes of a message on one broker over one protocol.
type expectation struct {
	label string
	// stays is set for a message that is not taken from the intake.
	stays bool
	// change turns the message as first delivered into the one that comes back.
	change func(*rig.Message)
}

var (
	same   = expectation{label: "same"}
	left   = expectation{label: "left", stays: true}
	unseen = expectation{label: "unseen", stays: true}
	// setAside is a message that Artemis cannot convert, and moves to the intake's dead-letter address.
	setAside = expectation{label: "set aside", stays: true}
	// impossible is a message that this broker's clients cannot make.
	impossible = expectation{label: "–"}
)

// expectations are for Classic over AMQP and STOMP, then Artemis over each.
type expectations [4]expectation

type testCase struct {
	name    string
	expect  expectations
	message rig.Message
	// produce, if set, sends in place of the JMS client. It gives the message the property "case".
	produce func(s env, name string)
}

// overOpenWire allows no exception but the one that every protocol makes.
func (c testCase) overOpenWire() expectation {
	if c.message.NonPersistent {
		return persistent
	}
	return same
}

func (s env) expectationOf(c testCase) expectation {
	if s.openWire() {
		return c.overOpenWire()
	}
	column, found := map[string]int{"amqp": 0, "stomp": 1}[s.Protocol]
	if !found {
		s.Fatalf("the table has no column for %s", s.Protocol)
	}
	if s.artemis() {
		column += 2
	}
	return c.expect[column]
}

var (
	ourHeaders   = []string{"OriginalQueue", "OriginalMessageId"}
	retryHeaders = append([]string{"RetryAttempt", "RetryFirstFailure"}, ourHeaders...)
	deadHeaders  = append([]string{"DeadLetterReason", "DeadLetterCause", "DeadLetterRetries", "DeadLetterTime"}, ourHeaders...)
)

// isBookkeeping tells the properties that a broker notes on whatever it gets over a protocol.
func (s env) isBookkeeping(name string) bool {
	names := []string{
		"JMS_AMQP_HEADER", "JMS_AMQP_HEADERDURABLE", "JMS_AMQP_HEADERPRIORITY", "JMS_AMQP_PROPERTIES", "JMS_AMQP_FirstAcquirer",
		"JMS_AMQP_ORIGINAL_ENCODING", "JMS_AMQP_MA_x-opt-jms-msg-type", "JMS_AMQP_MA_x-opt-jms-reply-to", "JMS_AMQP_MA_x-opt-jms-dest",
	}
	if s.artemis() {
		names = append(names, "NATIVE_MESSAGE_ID", "_AMQ_LARGE_SIZE", "_AMQ_LARGE_COMPRESSED")
	}
	return !s.openWire() && slices.Contains(names, name)
}

// artemisSendHeaders are those of a STOMP SEND frame, which Artemis stores as properties.
var artemisSendHeaders = []string{"destination", "destination-type", "transaction", "receipt", "content-length"}

// differences compares all but the broker's bookkeeping and the given headers.
func (s env) differences(want, got rig.Message, headers ...string) []string {
	ignored := slices.Clone(headers)
	for _, properties := range []map[string]rig.Value{want.Properties, got.Properties} {
		for name := range properties {
			if s.isBookkeeping(name) {
				ignored = append(ignored, name)
			}
		}
	}
	if s.artemis() && s.stomp() {
		ignored = append(ignored, artemisSendHeaders...)
	}
	// AMQP has no other way to say that a message is an object, or has no body.
	if want.Body == rig.ObjectBody || want.Body == rig.NoBody {
		ignored = append(ignored, "JMS_AMQP_ContentType")
	}
	return rig.Diff(want, got, ignored...)
}

func (s env) wantSame(what string, want, got rig.Message, headers ...string) {
	s.Helper()
	if differences := s.differences(want, got, headers...); len(differences) > 0 {
		s.Errorf("%s: %s", what, strings.Join(differences, "; "))
	}
}

func byCase(messages []rig.Message) map[string][]rig.Message {
	cases := map[string][]rig.Message{}
	for _, message := range messages {
		cases[message.Property("case")] = append(cases[message.Property("case")], message)
	}
	return cases
}

// Every case fails three times, is dead-lettered, and is requeued. The JMS client judges each step.
func TestFidelity(t *testing.T) {
	everywhere(t, func(s env) {
		consumer := s.failing(rig.Always)
		sidecar := s.start(quickly)
		count := map[string]int{}
		sent := slices.DeleteFunc(testCases(), func(c testCase) bool { return s.expectationOf(c).label == impossible.label })
		s.produce(sent)
		for _, c := range sent {
			count[s.expectationOf(c).label]++
		}
		// If they never settle, what follows says which did not.
		for deadline := time.Now().Add(rig.Patience); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
			if s.Broker.Count(s, s.Dead())+len(leftIn(sidecar))+count[unseen.label]+count[setAside.label] >= len(sent) {
				break
			}
		}
		sidecar.Stop()
		consumer.Stop()
		if reported := leftIn(sidecar); len(reported) != count[left.label] {
			s.Errorf("%d messages were reported as left, want %d", len(reported), count[left.label])
		}

		var deliveries []rig.Message
		for _, delivery := range consumer.Deliveries() {
			deliveries = append(deliveries, *delivery.Message)
		}
		delivered, stayed, dead := byCase(deliveries), byCase(s.BrowseAll(s, s.Intake())), byCase(s.BrowseAll(s, s.Dead()))
		var aside map[string][]rig.Message
		if count[setAside.label] > 0 {
			aside = byCase(s.setAside())
		}
		if result := rig.RunCLI(s, "requeue", s.Queue, "--from", "dead", "--yes", "-c", sidecar.ConfigPath); result.Exit != 0 {
			s.Errorf("requeue: %v", result)
		}
		requeued := byCase(s.Receive(s, s.Queue, s.Broker.Count(s, s.Queue)))
		for _, c := range sent {
			if s.expectationOf(c).label == setAside.label {
				stayed[c.name] = aside[c.name]
			}
			s.judge(c, observed{delivered[c.name], stayed[c.name], dead[c.name], requeued[c.name]})
		}
	})
}

// setAside returns what Artemis has moved out of the intake.
func (s env) setAside() []rig.Message {
	return slices.DeleteFunc(s.BrowseAll(s, "UNCONVERTIBLE"), func(m rig.Message) bool { return m.Property("_AMQ_ORIG_ADDRESS") != s.Intake() })
}

func (s env) produce(all []testCase) {
	batches := map[bool][]rig.Message{}
	for _, c := range all {
		if c.produce != nil {
			c.produce(s, c.name)
		} else {
			batches[c.message.Compressed] = append(batches[c.message.Compressed], c.message.With("case", rig.String(c.name)))
		}
	}
	for _, batch := range batches {
		s.Send(s, s.Queue, batch...)
	}
}

// observed holds every copy of one case that the test saw.
type observed struct{ delivered, stayed, dead, requeued []rig.Message }

func (s env) judge(c testCase, j observed) {
	expected := s.expectationOf(c)
	sightings, wanted := [...]int{len(j.delivered), len(j.stayed), len(j.dead), len(j.requeued)}, [...]int{3, 0, 1, 1}
	if expected.stays {
		wanted = [...]int{1, 1, 0, 0}
	}
	if sightings != wanted {
		s.Errorf("%s: delivered, left, dead, requeued = %v, want %v", c.name, sightings, wanted)
		return
	}
	want := j.delivered[0]
	want.Properties = maps.Clone(want.Properties)
	if want.Unreadable != "" {
		s.Errorf("%s: unreadable from the start: %s", c.name, want.Unreadable)
	}
	if expected.stays {
		// The broker adds properties of its own when it moves a failure.
		got := j.stayed[0]
		maps.DeleteFunc(got.Properties, func(name string, _ rig.Value) bool { return want.Properties[name].Type == "" })
		s.wantSame(c.name+", left", want, got)
		return
	}
	if expected.change != nil {
		expected.change(&want)
	}
	for _, retry := range j.delivered[1:] {
		s.wantSame(c.name+", retry "+retry.Property("RetryAttempt"), want, retry, retryHeaders...)
	}
	if s.openWire() && (j.dead[0].StillCompressed != c.message.Compressed || j.requeued[0].StillCompressed != c.message.Compressed) {
		s.Errorf("%s: whether it is compressed has changed", c.name)
	}
	want.Expiration = 0
	s.wantSame(c.name+", dead letter", want, j.dead[0], deadHeaders...)
	s.wantSame(c.name+", requeued", want, j.requeued[0], ourHeaders...)
	for _, later := range slices.Concat(j.delivered[1:], j.dead, j.requeued) {
		if key := later.Property("OriginalMessageId"); later.Redelivered || key == "" || key != j.dead[0].Property("OriginalMessageId") {
			s.Errorf("%s: redelivered is %v and OriginalMessageId %q", c.name, later.Redelivered, key)
		}
	}
}
