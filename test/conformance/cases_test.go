package conformance

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	goamqp "github.com/Azure/go-amqp"

	"redeliver/test/rig"
)

var (
	always   = expectations{same, same, same, same}
	amqpOnly = expectations{same, left, same, left}

	persistent = expectation{label: "persistent", change: func(m *rig.Message) { m.NonPersistent = false }}
	noSequence = expectation{label: "no sequence", change: func(m *rig.Message) { m.GroupSeq = 0 }}
	asHeader   = expectation{label: "becomes the header", change: func(m *rig.Message) {
		m.CorrelationID = m.Property("correlation-id")
		delete(m.Properties, "correlation-id")
	}}
	noExpiry = expectation{label: "no expiry", change: func(m *rig.Message) { m.Expiration = 0 }}
)

// becomesStrings is STOMP's way with properties. Those not spelled here keep their text.
func becomesStrings(spelled map[string]string) expectation {
	return expectation{label: "strings", change: func(m *rig.Message) {
		for name, value := range m.Properties {
			if text, ok := spelled[name]; ok {
				value.Text = text
			}
			m.Properties[name] = rig.String(value.Text)
		}
	}}
}

func correlatedAs(id string) expectation {
	return expectation{label: "respelled", change: func(m *rig.Message) { m.CorrelationID = id }}
}

func testCases() []testCase { return slices.Concat(bodies(), properties(), headers(), foreigners()) }

func noise(size int) []byte {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	return content
}

func bytesOf(content []byte) rig.Message { return rig.Message{Body: rig.BytesBody, Bytes: content} }

func mapOf(values ...rig.Value) rig.Message {
	message := rig.Message{Body: rig.MapBody, Map: map[string]rig.Value{}}
	for i, value := range values {
		message.Map[fmt.Sprint("entry", i)] = value
	}
	return message
}

func streamOf(values ...rig.Value) rig.Message {
	return rig.Message{Body: rig.StreamBody, Stream: values}
}

func compressed(message rig.Message) rig.Message {
	message.Compressed = true
	return message
}

func primitives() []rig.Value {
	return []rig.Value{
		rig.Int(4), rig.String("é"), rig.Bool(true), rig.Byte(-128), rig.Short(-2), rig.Long(math.MaxInt64), rig.Float(0.1), rig.Double(-1.5),
	}
}

func bodies() []testCase {
	// Artemis stores a body over 100 KiB apart, and compresses only such.
	large := strings.Repeat("order 12.50 € ", 20_000)
	order := rig.UUID("123e4567-e89b-12d3-a456-426614174000")
	return []testCase{
		{name: "Text", expect: always, message: rig.Text(`{"pay": 12.50}`)},
		{name: "Text with emoji and line breaks", expect: always, message: rig.Text("😀 é 注文\r\n\n\\c:")},
		{name: "Text with control characters", expect: always, message: rig.Text("8=FIX.4.4\x019=12\x1c")},
		{name: "Text with no ASCII character", expect: expectations{same, same, same, left}, message: rig.Text("注文")},
		{name: "Text with NUL", expect: amqpOnly, message: rig.Text("a\x00\nMESSAGE\nsubscription:1\n\nb\x00")},
		{name: "Text, empty", expect: amqpOnly, message: rig.Text("")},
		{name: "Text, null", expect: amqpOnly, message: rig.Message{Body: rig.TextBody, NullText: true}},
		{name: "Text, 5 MB", expect: always, message: rig.Text(strings.Repeat("order é ", 5_000_000/9))},
		{name: "Text, compressed", expect: always, message: compressed(rig.Text(large))},
		{name: "Bytes", expect: always, message: bytesOf([]byte("\x00\xff\n\nMESSAGE\x00"))},
		{name: "Bytes, empty", expect: expectations{same, same, same, left}, message: bytesOf(nil)},
		{name: "Bytes, 300 KB", expect: always, message: bytesOf(noise(300_000))},
		{name: "Bytes, compressed", expect: expectations{same, same, left, same}, message: compressed(bytesOf([]byte(large)))},
		{name: "Bytes, compressed, that do not shrink", expect: expectations{same, same, left, same}, message: compressed(bytesOf(noise(300_000)))},
		{name: "Map", expect: amqpOnly, message: mapOf(primitives()...)},
		{name: "Map, empty", expect: amqpOnly, message: mapOf()},
		{name: "Map with a char", expect: amqpOnly, message: mapOf(rig.Char('é'))},
		{name: "Map with an emoji and NUL", expect: amqpOnly, message: mapOf(rig.String("😀\x00"))},
		{name: "Map with bytes and null", expect: amqpOnly, message: mapOf(rig.Bytes([]byte{0, 255}), rig.Null())},
		{name: "Map, compressed", expect: amqpOnly, message: compressed(mapOf(rig.Bytes([]byte(large))))},
		{name: "Stream", expect: amqpOnly, message: streamOf(append(primitives(), rig.Char('é'), rig.String("😀\x00"))...)},
		{name: "Stream, empty", expect: amqpOnly, message: streamOf()},
		{name: "Stream that starts with a string", expect: expectations{same, left, same, unseen}, message: streamOf(rig.String("order"), rig.Null(), rig.Int(1))},
		{name: "Stream with bytes", expect: expectations{unseen, left, setAside, left}, message: streamOf(rig.Bytes([]byte("pay 12.50!")), rig.Int(1))},
		{name: "Stream of 70,000 items", expect: expectations{same, left, same, left}, message: streamOf(slices.Repeat([]rig.Value{rig.Int(4)}, 70_000)...)},
		{name: "Object", expect: amqpOnly, message: rig.Message{Body: rig.ObjectBody, Object: order}},
		{name: "Object, null", expect: expectations{same, left, setAside, left}, message: rig.Message{Body: rig.ObjectBody}},
		{name: "Object, compressed", expect: amqpOnly, message: compressed(rig.Message{Body: rig.ObjectBody, Object: rig.String(large)})},
		{name: "Blob", expect: expectations{left, left, impossible, impossible}, message: rig.Message{Body: rig.BlobBody, Text: "file:/invoices/7.pdf"}},
		{name: "No body", expect: expectations{left, left, same, left}, message: rig.Message{Body: rig.NoBody}},
	}
}

func order() rig.Message { return rig.Text("pay 12.50") }

func properties() []testCase {
	typed, many := order(), order()
	for i, value := range append(primitives(), rig.Double(math.NaN())) {
		typed = typed.With(fmt.Sprint("typed", i), value)
	}
	for i := range 850 {
		many = many.With(fmt.Sprint("p", i), rig.String("x"))
	}
	all := []testCase{
		{name: "String properties", expect: always, message: order().With("odd", rig.String(" a:b\\c\r\nd é '\" ")).With("empty", rig.String("")).With("größe$_", rig.String("1"))},
		{name: "Properties of every type", expect: expectations{same, becomesStrings(nil), same, becomesStrings(nil)}, message: typed},
		{name: "Null property", expect: expectations{same, becomesStrings(map[string]string{"none": "null"}), same, becomesStrings(nil)}, message: order().With("none", rig.Null())},
		{name: "Property with an emoji", expect: expectations{same, left, same, same}, message: order().With("odd", rig.String("é😀"))},
		{name: "Property with NUL", expect: amqpOnly, message: order().With("odd", rig.String("a\x00b"))},
		{name: "Property of 20 KB", expect: expectations{same, left, same, same}, message: order().With("long", rig.String(strings.Repeat("x", 20_000)))},
		{name: "850 properties", expect: always, message: many},
		{name: "Property `reply-to`", expect: expectations{same, same, impossible, impossible}, message: order().With("reply-to", rig.String("7"))},
		{name: "Property `correlation-id`", expect: expectations{same, asHeader, impossible, impossible}, message: order().With("correlation-id", rig.String("7"))},
		{name: "Nested properties", expect: expectations{same, becomesStrings(map[string]string{"order": "{lines=[7, é, {cents=12.5}]}"}), impossible, impossible}, message: order().With("order", rig.Nested())},
		{name: "Char property", expect: expectations{same, becomesStrings(nil), impossible, impossible}, message: order().With("grade", rig.Char('é'))},
		{name: "Property with a colon in its name", expect: expectations{same, left, impossible, impossible}, message: order().With("a:b", rig.String("c"))},
	}
	for _, name := range []string{"destination", "type", "priority", "expires", "timestamp", "persistent", "redelivered", "subscription", "ack", "receipt", "transaction"} {
		all = append(all, testCase{name: "Property `" + name + "`", expect: amqpOnly, message: order().With(name, rig.String("7"))})
	}
	// Only Classic's client takes a name with a hyphen.
	for _, name := range []string{"message-id", "content-length"} {
		all = append(all, testCase{name: "Property `" + name + "`", expect: expectations{same, left, impossible, impossible}, message: order().With(name, rig.String("7"))})
	}
	return all
}

func headers() []testCase {
	with := func(change func(*rig.Message)) rig.Message {
		message := order()
		change(&message)
		return message
	}
	correlated := func(id string) rig.Message { return with(func(m *rig.Message) { m.CorrelationID = id }) }
	replying := func(to string) rig.Message { return with(func(m *rig.Message) { m.ReplyTo = to }) }
	const uuid = "123e4567-e89b-12d3-a456-426614174000"
	return []testCase{
		{name: "Priority 0", expect: always, message: with(func(m *rig.Message) { m.Priority = new(0) })},
		{name: "Priority 9 and JMSType", expect: always, message: with(func(m *rig.Message) { m.Priority, m.Type = new(9), "pay:ment" })},
		{name: "Expiry", expect: expectations{same, same, noExpiry, noExpiry}, message: with(func(m *rig.Message) { m.TTL = time.Hour })},
		{name: "Non-persistent", expect: expectations{persistent, persistent, persistent, persistent}, message: with(func(m *rig.Message) { m.NonPersistent = true })},
		{name: "Group and sequence", expect: expectations{same, left, same, same}, message: with(func(m *rig.Message) { m.Group, m.GroupSeq = "customer:7", 3 })},
		{name: "Last of a group (sequence -1)", expect: expectations{noSequence, left, same, same}, message: with(func(m *rig.Message) { m.Group, m.GroupSeq = "customer:8", -1 })},
		{name: "Reply to a queue", expect: always, message: replying("replies")},
		{name: "Reply to a topic", expect: always, message: replying("topic://replies")},
		{name: "Reply to a temporary queue", expect: always, message: replying("temp-queue://")},
		{name: "Correlation id", expect: always, message: correlated("ID:host-1:1:1 é")},
		{name: "Correlation id `AMQP_UUID:…`", expect: always, message: correlated("AMQP_UUID:" + uuid)},
		{name: "Correlation id `ID:AMQP_ULONG:7`", expect: always, message: correlated("ID:AMQP_ULONG:7")},
		{name: "Correlation id `AMQP_ULONG:x`", expect: expectations{left, same, same, same}, message: correlated("AMQP_ULONG:x")},
		{name: "Correlation id `ID:AMQP_ULONG:x`", expect: expectations{same, same, setAside, same}, message: correlated("ID:AMQP_ULONG:x")},
		{name: "Correlation id `AMQP_STRING:x`", expect: expectations{correlatedAs("x"), same, same, same}, message: correlated("AMQP_STRING:x")},
		{name: "Correlation id `ID:AMQP_NO_PREFIX:x`", expect: expectations{same, same, correlatedAs("x"), same}, message: correlated("ID:AMQP_NO_PREFIX:x")},
	}
}

// foreigners are the messages of producers that do not use the broker's JMS client.
func foreigners() []testCase {
	overAMQP := func(message goamqp.Message, native bool) func(env, string) {
		return func(s env, name string) {
			properties := map[string]any{"case": name}
			maps.Copy(properties, message.ApplicationProperties)
			message.ApplicationProperties = properties
			s.sendAMQP(map[bool]string{false: s.Broker.AMQPURL, true: s.Broker.NativeURL}[native], s.Queue, message)
		}
	}
	overSTOMP := func(body string, headers ...string) func(env, string) {
		return func(s env, name string) { s.sendSTOMP(s.Queue, body, append(headers, "case:"+name)...) }
	}
	return []testCase{
		{name: "AMQP text", expect: always, produce: overAMQP(goamqp.Message{
			Value: "pay 12.50", Annotations: goamqp.Annotations{"x-opt-mine": "a"},
			Properties: &goamqp.MessageProperties{ReplyTo: new("replies"), CorrelationID: goamqp.UUID{1}, Subject: new("payment")},
		}, false)},
		{name: "AMQP JSON data with its own id", expect: expectations{same, left, same, same}, produce: overAMQP(goamqp.Message{
			Data: [][]byte{[]byte(`{"pay": 12.50}`)}, Properties: &goamqp.MessageProperties{MessageID: "order-7", ContentType: new("application/json")},
		}, false)},
		{name: "AMQP data, 300 KB", expect: always, produce: overAMQP(goamqp.Message{Data: [][]byte{noise(300_000)}}, false)},
		{name: "AMQP list", expect: amqpOnly, produce: overAMQP(goamqp.Message{Value: []any{int32(2), "pay"}}, false)},
		{name: "AMQP binary property", expect: expectations{same, same, same, left}, produce: overAMQP(goamqp.Message{
			Value: "pay 12.50", ApplicationProperties: map[string]any{"signature": []byte{1, 2}},
		}, false)},
		{name: "STOMP text", expect: always, produce: overSTOMP("pay 12.50 é", "content-type:text/plain", "my-header:a\\cb")},
		{name: "STOMP bytes", expect: always, produce: overSTOMP("a\x00b", "content-length:3")},
	}
}
