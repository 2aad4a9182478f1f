package released

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// tap stands between a sidecar and its broker, and keeps what the sidecar writes.
type tap struct {
	address string

	mu      sync.Mutex
	streams map[net.Conn][]byte
	frozen  bool
}

func (s env) startTap() *tap {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.Must(err)
	s.Cleanup(func() { _ = listener.Close() })
	t := &tap{address: listener.Addr().String(), streams: map[net.Conn][]byte{}}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go t.relay(client, s.brokerAddress())
		}
	}()
	return t
}

func (t *tap) relay(client net.Conn, address string) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	go func() { _, _ = io.Copy(client, server) }()
	buffer := make([]byte, 1<<16)
	for {
		n, err := client.Read(buffer)
		if err != nil {
			return
		}
		t.mu.Lock()
		if !t.frozen {
			t.streams[client] = append(t.streams[client], buffer[:n]...)
			_, _ = server.Write(buffer[:n])
		}
		t.mu.Unlock()
	}
}

// freeze lets nothing more reach the broker, and returns the dead letters that did.
func (t *tap) freeze(protocol string) (letters []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.frozen = true
	split := map[string]func([]byte) []string{"amqp": amqpPayloads, "stomp": stompSends}[protocol]
	for _, stream := range t.streams {
		for _, message := range split(stream) {
			if strings.Contains(message, "DeadLetterReason") {
				letters = append(letters, message)
			}
		}
	}
	return letters
}

// amqpPayloads returns what follows the fields of each transfer frame. The messages here fit in one frame.
func amqpPayloads(stream []byte) (payloads []string) {
	const headerSize, transfer, list8 = 8, "\x00\x53\x14", 0xc0
	for len(stream) > 0 {
		size := headerSize
		if !bytes.HasPrefix(stream, []byte("AMQP")) {
			size = int(binary.BigEndian.Uint32(stream))
		}
		fields, isTransfer := bytes.CutPrefix(stream[headerSize:size], []byte(transfer))
		stream = stream[size:]
		switch {
		case !isTransfer:
		case fields[0] == list8:
			payloads = append(payloads, string(fields[2+int(fields[1]):]))
		default:
			payloads = append(payloads, string(fields[5+binary.BigEndian.Uint32(fields[1:]):]))
		}
	}
	return payloads
}

var contentLength = regexp.MustCompile(`(?m)^content-length:(\d+)$`)

// stompSends returns each SEND frame without its final NUL.
func stompSends(stream []byte) (frames []string) {
	for rest := string(stream); ; {
		head, tail, found := strings.Cut(strings.TrimLeft(rest, "\n"), "\n\n")
		if !found {
			return frames
		}
		size := strings.IndexByte(tail, 0)
		if match := contentLength.FindStringSubmatch(head); match != nil {
			size, _ = strconv.Atoi(match[1])
		}
		if strings.HasPrefix(head, "SEND\n") {
			frames = append(frames, head+"\n\n"+tail[:size])
		}
		rest = tail[size+1:]
	}
}
