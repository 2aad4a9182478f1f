package inspect

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"redeliver/broker"
	"redeliver/dlq"
	"redeliver/test/rig"
)

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

func dead(m rig.Message, queue, reason, cause string, minute int) rig.Message {
	return m.With("OriginalQueue", rig.String(queue)).With("DeadLetterReason", rig.String(reason)).
		With("DeadLetterCause", rig.String(cause)).With("DeadLetterRetries", rig.Int(3)).
		With("DeadLetterTime", rig.Long(noon.Add(time.Duration(minute)*time.Minute).UnixMilli()))
}

func records(t *testing.T, result rig.Result) (all []dlq.Record) {
	t.Helper()
	for line := range strings.Lines(result.Stdout) {
		all = append(all, decode[dlq.Record](t, line))
	}
	return all
}

func TestListGroupsFiltersAndChangesNothing(t *testing.T) {
	onEach(t, func(t *testing.T, b *rig.Broker, protocol string) {
		queue := rig.NewQueue()
		b.Judge().Send(t, "DEAD."+queue,
			dead(rig.Text("a"), queue, "exhausted", "Timeout on order 100234\n\tat Shop.pay", 5),
			dead(rig.Text("b\x1b[2J"), queue, "stuck", "HTTP 503", 2).With("customer", rig.String("o'neil")).With("browser", rig.String("end")),
			dead(rig.Text("c"), queue, "exhausted", "Timeout on order 100235", 1))

		result := look(t, b, protocol, "dlq", "list", queue, "--json")
		expect(t, result, 0)
		want := []dlq.Group{
			{Queue: queue, Reason: "exhausted", Cause: "Timeout on order #", Count: 2, First: noon.Add(time.Minute), Last: noon.Add(5 * time.Minute)},
			{Queue: queue, Reason: "stuck", Cause: "HTTP 503", Count: 1, First: noon.Add(2 * time.Minute), Last: noon.Add(2 * time.Minute)},
		}
		if got := decode[dlq.Listing](t, result.Stdout).Groups; !slices.Equal(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
		expect(t, look(t, b, protocol, "dlq", "list", queue, "--since", "2026-03-01T12:02:00Z", "--cause", "timeout"), 0, "1 of 3 messages", "100234")
		expect(t, look(t, b, protocol, "dlq", "show", queue, "--header", "customer=o'neil"), 0, "1 of 3 messages", "stuck, after 3 retries", `b\x1b[2J`)
		expect(t, look(t, b, protocol, "dlq", "show", queue, "--limit", "1"), 0, "there are more")

		for _, m := range b.Judge().Receive(t, "DEAD."+queue, 3) {
			if m.Redelivered || m.DeliveryCount > 1 {
				t.Errorf("looking counted as a delivery: %+v", m)
			}
		}
	})
}

func TestExportKeepsEveryByteOrSaysThatItCannot(t *testing.T) {
	onEach(t, func(t *testing.T, b *rig.Broker, protocol string) {
		queue := rig.NewQueue()
		binary, long := bytes.Repeat([]byte{0, 0xff, '\n', 0x80}, 200_000), int64(1)<<62+1
		b.Judge().Send(t, "DEAD."+queue,
			rig.Text("line\n\"two\" é").With("amount", rig.Long(long)),
			rig.Message{Body: rig.BytesBody, Bytes: binary},
			rig.Message{Body: rig.MapBody, Map: map[string]rig.Value{"grade": rig.Char('A')}},
			rig.Message{Text: "grouped", Group: "g1"})

		result := look(t, b, protocol, "dlq", "export", queue)
		got := records(t, result)
		if len(got) != 4 {
			t.Fatalf("got %d lines: %.2000s", len(got), result)
		}
		var flagged []int
		for i, record := range got {
			if record.Incomplete != "" {
				flagged = append(flagged, i)
			}
		}
		switch amount := got[0].Properties["amount"]; {
		case protocol != "stomp":
			expect(t, result, 0, "4 messages")
			if amount.Type != "long" || *amount.Text != fmt.Sprint(long) || got[2].Body.Type != "map" || *got[3].GroupID.Text != "g1" {
				t.Errorf("got %+v, %+v, %+v", amount, got[2], got[3])
			}
			expect(t, look(t, b, protocol, "dlq", "show", queue), 0, `{"grade": 'A'}`, "bytes, 800000 bytes")
		case b.Kind == rig.Artemis:
			expect(t, result, 1, "4 of the 4 lines", "amqp://")
			return
		default:
			if expect(t, result, 1, "2 of the 4 lines"); !slices.Equal(flagged, []int{2, 3}) {
				t.Errorf("flagged lines %v, want the map and the grouped one", flagged)
			}
		}
		if got[0].Version != 1 || *got[0].Body.Text != "line\n\"two\" é" || !bytes.Equal(got[1].Body.Bytes, binary) {
			t.Errorf("a body changed: %+v", got[0])
		}
	})
}

func TestALongQueueIsSeenToItsEnd(t *testing.T) {
	onEach(t, func(t *testing.T, b *rig.Broker, protocol string) {
		queue := rig.NewQueue()
		b.Judge().SendNumbered(t, "DEAD."+queue, rig.Numbered{Count: 2400})
		expect(t, look(t, b, protocol, "dlq", "list", queue, "--header", "seq=2399"), 0, "1 of 2400 messages")
		got := records(t, look(t, b, protocol, "dlq", "export", queue))
		for i, record := range got {
			if seq := *record.Properties["seq"].Text; seq != fmt.Sprint(i) {
				t.Fatalf("line %d is message %s", i, seq)
			}
		}
		if len(got) != 2400 {
			t.Errorf("exported %d", len(got))
		}
	})
}

func TestClassicsBrowseLimitIsNoticed(t *testing.T) {
	onEach(t, func(t *testing.T, b *rig.Broker, protocol string) {
		if b.Kind == rig.Artemis {
			return
		}
		// deploy/ leaves the limit of 400 on a queue with such a name.
		queue := "DLQ." + rig.NewQueue()
		b.Judge().SendNumbered(t, queue, rig.Numbered{Count: 400})
		expect(t, look(t, b, protocol, "dlq", "list", queue), 0, "400 messages")
		b.Judge().Send(t, queue, rig.Text("one more"))
		expect(t, look(t, b, protocol, "dlq", "list", queue), 1, "only the first 400", "maxBrowsePageSize")
		expect(t, look(t, b, protocol, "dlq", "list", queue, "--management", rig.AsAdmin(b.JolokiaURL)), 1, "only 400 of the 401")
	})
}

func TestAMistypedNameIsNoSuccessAndCreatesNoQueue(t *testing.T) {
	onEach(t, func(t *testing.T, b *rig.Broker, protocol string) {
		queue := rig.NewQueue()
		expect(t, look(t, b, protocol, "dlq", "list", queue, "--management", rig.AsAdmin(b.JolokiaURL)), 1, "no such queue")
		if b.Kind != rig.Artemis {
			expect(t, look(t, b, protocol, "dlq", "list", queue), 0, "0 messages", "no such queue")
		} else if protocol == "stomp" {
			expect(t, rig.RunCLI(t, "dlq", "list", queue, "--broker", b.STOMPURL), 1, "amqp://127.0.0.1:5672")
		}
		if _, err := management(t, b).Queue(t.Context(), "DEAD."+queue); !errors.Is(err, broker.ErrNoQueue) {
			t.Errorf("looking made a queue: %v", err)
		}
	})
}

func TestTheBrokersOwnDeadLettersAreRead(t *testing.T) {
	onEach(t, func(t *testing.T, b *rig.Broker, protocol string) {
		queue := rig.NewQueue()
		b.Judge().Consume(t, rig.ConsumerOptions{Queue: queue, FailFirst: rig.Always})
		b.Judge().Send(t, queue, rig.Text("poison"))
		b.AwaitCount(t, "RETRY."+queue, 1)
		expect(t, look(t, b, protocol, "dlq", "list", queue, "--from-queue", "RETRY."+queue), 0, queue+"  broker", "1 message in")
		expect(t, look(t, b, protocol, "dlq", "list", "other", "--from-queue", "RETRY."+queue), 0, "0 of 1 messages")
		b.Judge().Send(t, "RETRY."+queue, rig.Text("sent by hand"))
		expect(t, look(t, b, protocol, "dlq", "list", queue, "--from-queue", "RETRY."+queue), 1, "1 of 2 messages", "do not say which queue")
	})
}

func TestBadUsageExitsTwo(t *testing.T) {
	rig.RequireServers(t)
	t.Parallel()
	closed := "amqp://" + rig.Loopback(rig.FreePort(t))
	for want, args := range map[string][]string{
		"--broker tcp://":       {"orders"},
		"wildcard":              {"orders.>", "--broker", closed},
		"--id is empty":         {"orders", "--id", "", "--broker", closed},
		"not one of exhausted":  {"orders", "--reason", "exausted", "--broker", closed},
		"not an age":            {"orders", "--since", "yesterday", "--broker", closed},
		"no URL is encrypted":   {"orders", "--ca-file", "ca.pem", "--broker", closed},
		"--since must be earli": {"orders", "--since", "1h", "--until", "2h", "--broker", closed},
	} {
		expect(t, rig.RunCLI(t, append([]string{"dlq", "list"}, args...)...), 2, want)
	}
}
