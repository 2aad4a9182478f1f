package amqp

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"redeliver/broker"
)

const (
	frameHeaderBytes = 8
	maxFrameBytes    = 256 << 10
	// corkLimit is the longest that a corked write waits, in case go-amqp stops for credit.
	corkLimit = 2 * time.Millisecond

	performativeTransfer = 0x14
	transferHandle       = 0
	transferTag          = 2
	transferMore         = 5
)

// wire sits between go-amqp and the socket, and keeps go-amqp from decoding or encoding messages:
// it cannot read a char or a decimal, and changes the types of others. Each arriving transfer's
// payload is wrapped in a data section, and each departing message is a data section that is unwrapped.
type wire struct {
	net.Conn

	source      *bufio.Reader
	waitForRoom func()
	unread      []byte
	scratch     []byte
	// arrived counts the bytes so far of each link's unfinished message.
	arrived map[uint64]int
	// drainer is set on a connection that browses.
	drainer atomic.Pointer[drainer]
	// translator is set on a connection that sends in transactions.
	translator atomic.Pointer[translator]

	mu     sync.Mutex
	sink   *bufio.Writer
	corked bool
	flush  *time.Timer
}

func newWire(socket net.Conn, waitForRoom func()) *wire {
	w := &wire{
		Conn:        socket,
		source:      bufio.NewReaderSize(socket, 32<<10),
		sink:        bufio.NewWriterSize(socket, 32<<10),
		waitForRoom: waitForRoom,
		arrived:     map[uint64]int{},
	}
	w.flush = time.AfterFunc(corkLimit, func() { w.flushAfter(func() {}) })
	return w
}

// The socket has its own watch on silence, and a send may wait as long as the broker lives.
func (*wire) SetDeadline(time.Time) error      { return nil }
func (*wire) SetReadDeadline(time.Time) error  { return nil }
func (*wire) SetWriteDeadline(time.Time) error { return nil }

func (w *wire) Read(into []byte) (int, error) {
	if len(w.unread) == 0 {
		w.waitForRoom()
		if err := w.readFrame(); err != nil {
			return 0, err
		}
	}
	n := copy(into, w.unread)
	w.unread = w.unread[n:]
	return n, nil
}

func (w *wire) readFrame() error {
	header, err := w.source.Peek(frameHeaderBytes)
	if err != nil {
		return err
	}
	size := frameHeaderBytes
	if !isProtocolHeader(header) {
		size = int(binary.BigEndian.Uint32(header))
	}
	if size < frameHeaderBytes || size > maxFrameBytes {
		return errors.New("the server does not speak AMQP 1.0")
	}
	const wrapperBytes = 8
	if cap(w.scratch) < size+wrapperBytes {
		w.scratch = make([]byte, size+wrapperBytes)
	}
	frame := w.scratch[:size]
	if _, err := io.ReadFull(w.source, frame); err != nil {
		return err
	}
	w.unread = frame
	drainer := w.drainer.Load()
	fields, payloadStart := fieldsOf(frame, performativeTransfer)
	if fields == nil {
		if drainer != nil {
			drainer.noteFlow(frame)
		}
		if translator := w.translator.Load(); translator != nil {
			w.unread = translator.arriving(frame)
		}
		return nil
	}

	link := field(fields, transferHandle).unsigned()
	payloadBytes := size - payloadStart
	if w.arrived[link] > broker.MaxMessageBytes {
		// Enough has come to show that the message is too large.
		payloadBytes = 0
	}
	w.arrived[link] += payloadBytes
	if field(fields, transferMore).unsigned() == 0 {
		delete(w.arrived, link)
	}
	if drainer != nil {
		drainer.takeTransfer(fields, frame[payloadStart:][:payloadBytes])
		payloadBytes = 0
	}
	w.unread = w.scratch[:payloadStart+wrapperBytes+payloadBytes]
	copy(w.unread[payloadStart+wrapperBytes:], frame[payloadStart:])
	appendSize(appendDescriptor(w.unread[:payloadStart], sectionData), codeBinary32, payloadBytes)
	binary.BigEndian.PutUint32(w.unread, uint32(len(w.unread)))
	return nil
}

// Write relies on go-amqp writing one whole frame a call.
func (w *wire) Write(frame []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	rest := frame
	if drainer := w.drainer.Load(); drainer != nil {
		rest = drainer.rewriteFlow(frame)
	}
	translator := w.translator.Load()
	// Only a message's first transfer has a tag, and the section's descriptor and size.
	fields, payloadStart := fieldsOf(frame, performativeTransfer)
	if field(fields, transferTag).code() != codeNull {
		const descriptorBytes = 3
		wrapperBytes := descriptorBytes + 1 + encoded(frame[payloadStart+descriptorBytes:]).sizeWidth()
		rest = frame[payloadStart+wrapperBytes:]
		_, _ = w.sink.Write(reframe(frame, performativeTransfer, translator.enlist(fields), len(rest)))
	} else if translator != nil {
		rest = translator.departing(frame)
	}
	_, err := w.sink.Write(rest)
	if w.corked {
		w.flush.Reset(corkLimit)
	} else {
		err = w.sink.Flush()
	}
	if err != nil && fields != nil {
		w.closeSoon()
		return len(frame), nil
	}
	return len(frame), err
}

// cork gathers frames into few writes until uncork is called.
func (w *wire) cork() (uncork func()) {
	w.flushAfter(func() { w.corked = true })
	return func() { w.flushAfter(func() { w.corked = false }) }
}

func (w *wire) flushAfter(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
	if w.sink.Flush() != nil {
		w.closeSoon()
	}
}

// closeSoon leaves a failed write for the reader to report, since a broker that hangs up says why first.
func (w *wire) closeSoon() { time.AfterFunc(time.Second, func() { _ = w.Close() }) }

func isProtocolHeader(frame []byte) bool { return bytes.HasPrefix(frame, []byte("AMQP")) }

// fieldsOf returns a frame's fields and where its payload starts, or nil if it is not of the wanted performative.
func fieldsOf(frame []byte, wanted uint64) (fields []encoded, payloadStart int) {
	const typeAMQP = 0
	bodyStart := 4 * int(frame[4])
	if isProtocolHeader(frame) || frame[5] != typeAMQP || bodyStart >= len(frame) {
		return nil, 0
	}
	performative, payload, err := cut(frame[bodyStart:])
	if err != nil {
		return nil, 0
	}
	descriptor, list, err := performative.described()
	if err != nil || descriptor != wanted {
		return nil, 0
	}
	fields, _ = list.items()
	return fields, len(frame) - len(payload)
}

// reframe returns a frame's head with other fields, for a payload of the given size.
func reframe(frame []byte, performative byte, fields []encoded, payloadBytes int) []byte {
	head := append(make([]byte, 0, 64), frame[:frameHeaderBytes]...)
	head = appendCompound(head, performative, codeList32, fields...)
	binary.BigEndian.PutUint32(head, uint32(len(head)+payloadBytes))
	head[4] = frameHeaderBytes / 4
	return head
}
