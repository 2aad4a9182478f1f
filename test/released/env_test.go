// Package released gives today's binary what the last release stored, and has the JMS client judge what comes back.
package released

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"redeliver/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// The states in which the release left messages. Each has a queue of its own.
const (
	waiting   = "waiting"
	leased    = "leased"
	paused    = "paused"
	exhausted = "exhausted"
)

const (
	sentFile    = "sent.jsonl"
	keysFile    = "redis.txt"
	lettersFile = "dead-letters.txt"
	exportFile  = "export.jsonl"
)

// env is one broker over one protocol, and its folder of testdata.
type env struct{ rig.Env }

func (s env) queue(state string) string { return state + "." + s.Protocol }
func (s env) deadLetterQueue() string   { return "DEAD." + s.queue(exhausted) }

// browsingURL is the env's own, except on Artemis, which can be browsed only over AMQP.
func (s env) browsingURL() string {
	if s.Broker.Kind == rig.Artemis {
		return s.Broker.AMQPURL
	}
	return s.BrokerURL()
}

func (s env) path(file string) string {
	return filepath.Join("testdata", fmt.Sprint(s.Broker.Kind, "-", s.Protocol), file)
}

func (s env) read(file string) []byte {
	s.Helper()
	content, err := os.ReadFile(s.path(file))
	s.Must(err)
	return content
}

// decodeLines reads JSON Lines, and fails on a field that T lacks.
func decodeLines[T any](s env, content []byte) (values []T) {
	s.Helper()
	decoder := json.NewDecoder(bytes.NewReader(content))
	decoder.DisallowUnknownFields()
	for decoder.More() {
		var value T
		s.Must(decoder.Decode(&value))
		values = append(values, value)
	}
	return values
}

// sentTo returns the messages that the producer sent to a state's queue, by their property "case".
func (s env) sentTo(state string) map[string]rig.Message {
	s.Helper()
	sent := map[string]rig.Message{}
	for _, message := range decodeLines[rig.Message](s, s.read(sentFile)) {
		if message.Destination == s.queue(state) {
			sent[message.Property("case")] = message
		}
	}
	if len(sent) == 0 {
		s.Fatalf("%s has no message for %s", s.path(sentFile), s.queue(state))
	}
	return sent
}

// wantReturned takes all that was sent to a state's queue, and compares it with what was sent.
// Beside its origin, each message may have gained only the given headers.
func (s env) wantReturned(state string, headers ...string) []rig.Message {
	s.Helper()
	queue, sent := s.queue(state), s.sentTo(state)
	stored := string(s.read(keysFile)) + string(s.read(exportFile))
	returned := s.Judge.Receive(s, queue, len(sent))
	for _, got := range returned {
		name := got.Property("case")
		want, found := sent[name]
		if !found {
			s.Errorf("%s: %q came twice, or was never sent", queue, name)
			continue
		}
		delete(sent, name)
		if differences := s.differences(want, got, headers); len(differences) > 0 {
			s.Errorf("%s: %s: %s", queue, name, strings.Join(differences, "; "))
		}
		id := got.Property("OriginalMessageId")
		if id == "" || !strings.Contains(stored, id) || s.Broker.Kind != rig.Artemis && id != want.ID {
			s.Errorf("%s: %s: OriginalMessageId %q is not the stored one", queue, name, id)
		}
		if origin := got.Property("OriginalQueue"); origin != queue || got.Redelivered {
			s.Errorf("%s: %s: OriginalQueue is %q, and redelivered is %v", queue, name, origin, got.Redelivered)
		}
	}
	s.Broker.AwaitCount(s, queue, 0)
	return returned
}

// differences leaves out what a broker notes on whatever it gets over a protocol.
func (s env) differences(want, got rig.Message, headers []string) []string {
	ignored := slices.Concat(headers, []string{"OriginalQueue", "OriginalMessageId"})
	for name := range got.Properties {
		if strings.HasPrefix(name, "JMS_AMQP_") {
			ignored = append(ignored, name)
		}
	}
	if s.Broker.Kind == rig.Artemis {
		// Its client stamps the first two. The others are the headers of a STOMP frame.
		ignored = append(ignored, "__AMQ_CID", "_AMQ_ROUTING_TYPE", "NATIVE_MESSAGE_ID",
			"destination", "destination-type", "transaction", "receipt", "content-length")
	}
	if s.Protocol == "stomp" {
		for name, value := range want.Properties {
			want = want.With(name, rig.String(value.Text))
		}
	}
	return rig.Diff(want, got, ignored...)
}
