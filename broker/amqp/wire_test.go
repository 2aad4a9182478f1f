package amqp

import (
	"bytes"
	"io"
	"net"
	"slices"
	"testing"
)

// recordedSocket gives arriving to a reader, and keeps what is written.
type recordedSocket struct {
	net.Conn
	arriving io.Reader
	written  bytes.Buffer
}

func (s *recordedSocket) Read(into []byte) (int, error)   { return s.arriving.Read(into) }
func (s *recordedSocket) Write(frame []byte) (int, error) { return s.written.Write(frame) }

func wireOver(arriving ...[]byte) (*wire, *recordedSocket) {
	socket := &recordedSocket{arriving: bytes.NewReader(slices.Concat(arriving...))}
	return newWire(socket, func() {}), socket
}

func frameOf(performative byte, payload []byte, fields ...encoded) []byte {
	return append(reframe(make([]byte, frameHeaderBytes), performative, fields, len(payload)), payload...)
}

func number(n uint64) encoded { return fixed(codeUint, n, 4) }

func transferOf(payload []byte, tag encoded, more bool, state ...encoded) []byte {
	fields := []encoded{number(0), number(0), tag, number(0), boolean(false), boolean(more)}
	if len(state) > 0 {
		fields = append(fields, null, state[0])
	}
	return frameOf(performativeTransfer, payload, fields...)
}

func asData(payload []byte) []byte {
	return append(appendSize(appendDescriptor(nil, sectionData), codeBinary32, len(payload)), payload...)
}

func wantRead(t *testing.T, w *wire, frames ...[]byte) {
	t.Helper()
	if got, _ := io.ReadAll(w); !bytes.Equal(got, slices.Concat(frames...)) {
		t.Errorf("read %x, want %x", got, slices.Concat(frames...))
	}
}

var tag = variable(codeBinary32, "1")

func TestOnlyAnArrivingTransferIsWrapped(t *testing.T) {
	header, flow := []byte("AMQP\x00\x01\x00\x00"), frameOf(performativeFlow, nil, number(7))
	char := fixed(codeChar, 'x', 4)
	w, _ := wireOver(header, transferOf(char[:2], tag, true), flow, transferOf(char[2:], null, false))
	wantRead(t, w, header, transferOf(asData(char[:2]), tag, true), flow, transferOf(asData(char[2:]), null, false))
}

func TestAFrameOfAnImpossibleSizeIsRefused(t *testing.T) {
	for _, start := range []string{"HTTP/1.1 400", "\x00\x00\x00\x01....."} {
		if w, _ := wireOver([]byte(start)); w.readFrame() == nil {
			t.Errorf("%q was taken for a frame", start)
		}
	}
}

func TestOnlyAMessagesFirstTransferIsUnwrappedAndEnlisted(t *testing.T) {
	w, socket := wireOver()
	w.translator.Store(&translator{})
	id := variable(codeBinary32, "transaction")
	w.translator.Load().open.Store(&id)
	wrapped, rest := asData([]byte("message")), transferOf([]byte("age"), null, false)
	for _, frame := range [][]byte{transferOf(wrapped[:len(wrapped)-3], tag, true), rest} {
		if n, err := w.Write(frame); n != len(frame) || err != nil {
			t.Fatal(n, err)
		}
	}
	state := appendCompound(nil, typeTransactionalState, codeList32, id)
	if want := slices.Concat(transferOf([]byte("mess"), tag, true, state), rest); !bytes.Equal(socket.written.Bytes(), want) {
		t.Errorf("wrote %x, want %x", socket.written.Bytes(), want)
	}
}

func TestTransactionalOutcomesArriveAsPlainOnes(t *testing.T) {
	disposition := func(id uint64, state encoded) []byte {
		return frameOf(performativeDisposition, nil, boolean(true), number(id), null, boolean(true), state)
	}
	const typeRejected = 0x25
	id := variable(codeBinary32, "transaction")
	accepted, rejected := appendCompound(nil, typeAccepted, codeList32), appendCompound(nil, typeRejected, codeList32)
	within := func(outcome encoded) encoded {
		return appendCompound(nil, typeTransactionalState, codeList32, id, outcome)
	}
	w, _ := wireOver(disposition(0, appendCompound(nil, typeDeclared, codeList32, id)),
		disposition(2, within(accepted)), disposition(1, within(rejected)))
	translator := &translator{}
	w.translator.Store(translator)
	wantRead(t, w, disposition(0, accepted), disposition(2, accepted), disposition(1, rejected))
	if !bytes.Equal(*translator.open.Load(), id) || !translator.overtaken.Load() {
		t.Errorf("transaction %x; overtaken: %v", *translator.open.Load(), translator.overtaken.Load())
	}
}

func TestABrowserGetsWholeMessagesAndThenTheDrainsAnswer(t *testing.T) {
	flow := func(count, credit uint64, drain bool) []byte {
		return frameOf(performativeFlow, nil, null, null, null, null, number(0), number(count), number(credit), null, boolean(drain))
	}
	w, socket := wireOver(transferOf([]byte("mess"), tag, true), transferOf([]byte("age"), null, false), flow(10, 0, true))
	drainer := newDrainer()
	w.drainer.Store(drainer)
	go func() { _, _ = io.ReadAll(w) }()
	if first, second := <-drainer.events, <-drainer.events; string(first.payload) != "message" || !second.drained {
		t.Errorf("got %+v, then %+v", first, second)
	}
	drainer.limit.Store(25)
	drainer.draining.Store(true)
	if _, err := w.Write(flow(1, anyCredit, false)); err != nil || !bytes.Equal(socket.written.Bytes(), flow(10, 15, true)) {
		t.Errorf("wrote %x, %v", socket.written.Bytes(), err)
	}
}
