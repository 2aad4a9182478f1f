package openwire

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"

	"redeliver/broker"
)

const (
	// maxKeptBytes is the largest frame that is read whole. Of a larger one only headBytes are kept, which name its
	// message.
	maxKeptBytes = broker.MaxMessageBytes + 16<<20
	headBytes    = 1 << 20
	// maxFrameBytes is the largest frame that is read at all, and maxGreetingBytes the largest first one.
	maxFrameBytes    = 1 << 30
	maxGreetingBytes = 64 << 10
)

// frame is an arriving command.
type frame struct {
	kind byte
	fields
	size int
}

func readFrame(source *bufio.Reader, limit int) (*frame, error) {
	head, err := source.Peek(sizeBytes)
	if err != nil {
		return nil, err
	}
	size := int(binary.BigEndian.Uint32(head))
	if size < 1 || size > limit {
		return nil, fmt.Errorf("the server sent a frame of %d bytes, and the limit is %d", size, limit)
	}
	_, _ = source.Discard(sizeBytes)
	kept := size
	if size > maxKeptBytes {
		kept = headBytes
	}
	content := make([]byte, kept)
	if _, err := io.ReadFull(source, content); err != nil {
		return nil, err
	}
	if _, err := source.Discard(size - kept); err != nil {
		return nil, err
	}
	f := &frame{kind: content[0], size: size}
	f.Rest = content[1:]
	if f.kind != typeWireFormatInfo {
		// Its command id, and whether it wants an answer.
		f.Take(5)
	}
	return f, nil
}
