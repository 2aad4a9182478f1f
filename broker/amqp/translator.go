package amqp

import "sync/atomic"

const (
	performativeAttach      = 0x12
	performativeDisposition = 0x15
	attachName              = 0
	attachTarget            = 6
	transferState           = 7
	dispositionFirst        = 1
	dispositionState        = 4

	typeAccepted           = 0x24
	typeTarget             = 0x29
	typeCoordinator        = 0x30
	typeDeclare            = 0x31
	typeDischarge          = 0x32
	typeDeclared           = 0x33
	typeTransactionalState = 0x34

	coordinatorLink = "coordinator"
)

// translator keeps transactions from go-amqp, which has none. To go-amqp the coordinator is a plain
// link, and the outcome of a send within a transaction is a plain outcome.
type translator struct {
	// open is the id of the transaction that departing messages join, if there is one.
	open atomic.Pointer[encoded]
	// overtaken is set when a send is answered after a later one, which shows that the broker had parked it.
	overtaken atomic.Bool
	answered  uint32
}

func (t *translator) departing(frame []byte) []byte { return retarget(frame, typeCoordinator) }

// enlist adds the open transaction to a transfer's fields.
func (t *translator) enlist(fields []encoded) []encoded {
	if t == nil || t.open.Load() == nil {
		return fields
	}
	for len(fields) < transferState {
		fields = append(fields, null)
	}
	return append(fields[:transferState], appendCompound(nil, typeTransactionalState, codeList32, *t.open.Load()))
}

func (t *translator) arriving(frame []byte) []byte {
	fields, _ := fieldsOf(frame, performativeDisposition)
	if fields == nil {
		return retarget(frame, typeTarget)
	}
	descriptor, state, _ := field(fields, dispositionState).described()
	items, _ := state.items()
	switch descriptor {
	case typeDeclared:
		t.open.Store(new(append(encoded{}, field(items, 0)...)))
		fields[dispositionState] = appendCompound(nil, typeAccepted, codeList32)
	case typeTransactionalState:
		// Delivery ids wrap around.
		id := uint32(field(fields, dispositionFirst).unsigned())
		if int32(id-t.answered) < 0 {
			t.overtaken.Store(true)
		}
		t.answered = id
		fields[dispositionState] = append(items, null, null)[1]
	default:
		return frame
	}
	return reframe(frame, performativeDisposition, fields, 0)
}

// retarget gives the coordinator link's attach an empty target of another type. It leaves other frames alone.
func retarget(frame []byte, descriptor byte) []byte {
	fields, _ := fieldsOf(frame, performativeAttach)
	name := string(field(fields, attachName).content())
	if name != coordinatorLink || field(fields, attachTarget).code() == codeNull {
		return frame
	}
	fields[attachTarget] = appendCompound(nil, descriptor, codeList32)
	return reframe(frame, performativeAttach, fields, 0)
}
