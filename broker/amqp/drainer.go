package amqp

import "sync/atomic"

const (
	performativeFlow  = 0x13
	flowHandle        = 4
	flowDeliveryCount = 5
	flowLinkCredit    = 6
	flowDrain         = 8

	transferFormat  = 3
	transferAborted = 9

	// anyCredit makes go-amqp write a flow frame. It is large, so that go-amqp's own sum is never zero.
	anyCredit = 1<<19 + 1
)

// drainer runs the credit of a connection's one receiving link from within the wire. go-amqp's own
// drain offers no credit, loses count afterwards, and does not say which messages came before the answer.
type drainer struct {
	// events is read in step with the socket, which keeps memory flat.
	events chan drainEvent
	done   chan struct{}

	partial  drainEvent
	answered atomic.Uint32
	// limit is all the credit granted so far.
	limit    atomic.Uint32
	draining atomic.Bool
}

// drainEvent is a message, or the broker's answer to a drain.
type drainEvent struct {
	payload []byte
	foreign bool
	drained bool
}

func newDrainer() *drainer {
	return &drainer{events: make(chan drainEvent, 1), done: make(chan struct{})}
}

func (d *drainer) tell(event drainEvent) {
	select {
	case d.events <- event:
	case <-d.done:
	}
}

func (d *drainer) takeTransfer(fields []encoded, payload []byte) {
	d.partial.payload = append(d.partial.payload, payload...)
	d.partial.foreign = d.partial.foreign || field(fields, transferFormat).unsigned() != 0
	if field(fields, transferAborted).unsigned() != 0 {
		d.partial = drainEvent{}
	} else if field(fields, transferMore).unsigned() == 0 {
		d.tell(d.partial)
		d.partial = drainEvent{}
	}
}

func (d *drainer) noteFlow(frame []byte) {
	fields, _ := fieldsOf(frame, performativeFlow)
	if field(fields, flowDrain).unsigned() != 0 && field(fields, flowLinkCredit).unsigned() == 0 {
		d.answered.Store(uint32(field(fields, flowDeliveryCount).unsigned()))
		d.tell(drainEvent{drained: true})
	}
}

// rewriteFlow puts the drainer's figures in a departing grant of credit. It leaves other frames alone.
func (d *drainer) rewriteFlow(frame []byte) []byte {
	fields, _ := fieldsOf(frame, performativeFlow)
	if field(fields, flowHandle).code() == codeNull {
		return frame
	}
	answered := d.answered.Load()
	count, credit := fixed(codeUint, uint64(answered), 4), fixed(codeUint, uint64(d.limit.Load()-answered), 4)
	fields = append(fields[:flowDeliveryCount], count, credit, null, boolean(d.draining.Load()))
	return reframe(frame, performativeFlow, fields, 0)
}
