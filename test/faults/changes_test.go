package faults

import (
	"regexp"
	"strings"
	"testing"

	"redeliver/test/rig"
)

// template has the headers and properties of every message that a ledger issues.
var template = rig.Message{
	Priority: new(6), CorrelationID: "cart-7", Type: "payment", ReplyTo: "replies",
	Properties: map[string]rig.Value{"customer": rig.String("é:7"), "cents": rig.Long(1250)},
}

// bookkeeping matches the properties that the sidecar adds, and those that a broker notes on what it is sent.
var bookkeeping = regexp.MustCompile(`^(Original|Retry|DeadLetter|JMS_AMQP_|_?_AMQ_|NATIVE_MESSAGE_ID$|` +
	`(destination|destination-type|transaction|receipt|content-length)$)`)

// changes lists how a delivery differs from the message that was issued with its number.
func (l *ledger) changes(d rig.Delivery) []string {
	switch {
	case d.Seq < 0 || d.Seq >= l.sent:
		return []string{"its number was never issued"}
	case d.Checksum != rig.NumberedChecksum(d.Seq, rig.DefaultSize):
		return []string{"its body has another checksum"}
	case d.Message == nil:
		return nil
	}
	want := template.With("seq", rig.Int(int32(d.Seq)))
	want.Text = rig.NumberedBody(d.Seq, rig.DefaultSize)
	// A sidecar on STOMP turns every property into a string, and some tests mix both protocols.
	if d.Message.Properties["seq"].Type == "string" {
		for name, value := range want.Properties {
			want.Properties[name] = rig.String(value.Text)
		}
	}
	var added []string
	for name := range d.Message.Properties {
		if bookkeeping.MatchString(name) {
			added = append(added, name)
		}
	}
	return rig.Diff(want, *d.Message, added...)
}

func TestTheLedgerSeesAChange(t *testing.T) {
	t.Parallel()
	broker := rig.SharedBroker(t, rig.Classic6)
	for change, alter := range map[string]func(*rig.Numbered){
		"body":              func(run *rig.Numbered) { run.Size = rig.DefaultSize - 1 },
		"priority":          func(run *rig.Numbered) { run.Template.Priority = nil },
		"correlation id":    func(run *rig.Numbered) { run.Template.CorrelationID = "" },
		"non-persistent":    func(run *rig.Numbered) { run.Template.NonPersistent = true },
		"property customer": func(run *rig.Numbered) { run.Template.Properties = nil },
		"property cents":    func(run *rig.Numbered) { run.Template = template.With("cents", rig.Int(1250)) },
		"property extra":    func(run *rig.Numbered) { run.Template = template.With("extra", rig.Int(1)) },
	} {
		l, queue := newLedger(), rig.NewQueue()
		consumer := l.consume(t, broker, rig.ConsumerOptions{Queue: queue})
		intact, altered := l.issue(1), l.issue(1)
		alter(&altered)
		broker.Judge().SendNumbered(t, queue, intact)
		broker.Judge().SendNumbered(t, queue, altered)
		consumer.Await(2)
		if got := l.now(); got.ended() != 1 || got.changed != 1 || !strings.Contains(got.firstChange, change) {
			t.Errorf("%+v; want one message whole, and one with a changed %s", got, change)
		}
	}
}
