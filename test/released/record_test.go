package released

import (
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"redeliver/test/rig"
)

var releasedBinary = flag.String("record", "", "have this build of a release write testdata before the test reads it")

// testMessages has a message of each body type that the env's protocol carries, and one with each header and type.
func (s env) testMessages() (messages []rig.Message) {
	add := func(name string, message rig.Message) {
		messages = append(messages, message.With("case", rig.String(name)))
	}
	values := []rig.Value{
		rig.String("é:\\"), rig.Bool(true), rig.Byte(-128), rig.Short(-2), rig.Int(4), rig.Long(math.MaxInt64),
		rig.Float(0.1), rig.Double(-1.5),
	}
	typed, entries := rig.Text("typed"), map[string]rig.Value{"char": rig.Char('é'), "bytes": rig.Bytes([]byte{0, 255})}
	for _, value := range values {
		typed, entries[value.Type] = typed.With("a_"+value.Type, value), value
	}
	add("text", rig.Text("{\"pay\": \"12.50 €\"}\r\n😀 注文"))
	add("bytes", rig.Message{Body: rig.BytesBody, Bytes: []byte("\x00\xff\n\npay\x00")})
	add("properties", typed)
	add("headers", rig.Message{Text: "headers", Priority: new(9), Type: "payment", CorrelationID: "7", ReplyTo: "replies"})
	if s.Protocol == "stomp" {
		return messages
	}
	add("group", rig.Message{Text: "group", Group: "customer:7", GroupSeq: 3})
	add("null text", rig.Message{NullText: true})
	add("map", rig.Message{Body: rig.MapBody, Map: entries})
	add("stream", rig.Message{Body: rig.StreamBody, Stream: append(values, rig.Char('é'))})
	add("object", rig.Message{Body: rig.ObjectBody, Object: rig.UUID("123e4567-e89b-12d3-a456-426614174000")})
	if s.Broker.Kind == rig.Artemis {
		add("no body", rig.Message{Body: rig.NoBody})
	}
	return messages
}

// record has a consumer fail the test messages in each state's queue, and saves what the release makes of them.
func (s env) record() {
	redis, tap, count := rig.StartRedis(s), s.startTap(), len(s.testMessages())
	settings := fmt.Sprintf(`listen: 127.0.0.1:0
queues:
  %s: {delays: [5m]}
  %s: {delays: [20ms]}
  %s: {delays: [20ms]}
  %s: {delays: [20ms], max_retries: 2}
`, s.queue(waiting), s.queue(leased), s.queue(paused), s.queue(exhausted))
	direct := rig.WriteConfig(s, rig.Config(s.browsingURL(), redis.URL(), settings))
	tapped := rig.WriteConfig(s, rig.Config(s.Protocol+"://"+tap.address, redis.URL(), settings))
	release := func(args ...string) string {
		output, err := exec.Command(*releasedBinary, append(args, "-c", direct)...).Output()
		s.Must(err)
		return string(output)
	}

	release("pause", s.queue(paused))
	release("pause", s.queue(leased))
	command := rig.Command{Name: "the release", Path: *releasedBinary, Args: []string{"run", "-c", tapped}}
	sidecar := rig.StartProcess(s, command)
	var sent strings.Builder
	for _, state := range []string{waiting, leased, paused, exhausted} {
		queue := s.queue(state)
		consumer := s.Judge.Consume(s, rig.ConsumerOptions{Queue: queue, FailFirst: rig.Always, Prefetch: 1})
		for _, message := range s.Judge.Send(s, queue, s.testMessages()...) {
			message.Destination = queue
			s.Must(json.NewEncoder(&sent).Encode(message))
		}
		rig.Eventually(s, "the failures of "+queue+" to be stored", func() bool {
			if state == exhausted {
				return s.Broker.Count(s, s.deadLetterQueue()) == count
			}
			return redis.Do("HLEN", "{shop}:records:"+queue) == int64(count)
		})
		s.Broker.AwaitCount(s, "RETRY."+queue, 0)
		consumer.Stop()
	}

	// With the broker out of reach, the sidecar dies holding its claim.
	var letters strings.Builder
	for _, letter := range tap.freeze(s.Protocol) {
		letters.WriteString(quoteLine(letter))
	}
	release("resume", s.queue(leased))
	rig.Eventually(s, "a lease", func() bool { return redis.Do("ZCARD", "{shop}:leases:"+s.queue(leased)) != int64(0) })
	sidecar.Kill()

	s.write(sentFile, sent.String())
	s.write(keysFile, s.dumpKeys(redis))
	s.write(lettersFile, letters.String())
	s.write(exportFile, release("dlq", "export", s.queue(exhausted)))
	s.Judge.Receive(s, s.deadLetterQueue(), count)
}

func (s env) write(file, content string) {
	s.Must(os.MkdirAll(filepath.Dir(s.path(file)), 0o750))
	s.Must(os.WriteFile(s.path(file), []byte(content), 0o600))
}
