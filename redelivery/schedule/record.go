package schedule

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"time"
)

// Record is one message waiting for a retry.
type Record struct {
	Attempt      int       // the retry that it waits for, from 1
	FirstFailure time.Time // kept to the millisecond
	Cause        string
	Message      []byte // opaque
}

const (
	recordVersion  = 1
	checksumLength = 4
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// appendTo writes the format that docs/redis.md describes.
func (r Record) appendTo(data []byte) []byte {
	start := len(data)
	data = append(data, recordVersion)
	data = binary.AppendVarint(data, int64(r.Attempt))
	data = binary.AppendVarint(data, r.FirstFailure.UnixMilli())
	data = binary.AppendVarint(data, int64(len(r.Cause)))
	data = append(data, r.Cause...)
	data = append(data, r.Message...)
	return binary.BigEndian.AppendUint32(data, crc32.Checksum(data[start:], castagnoli))
}

// decodeRecord returns a record whose Message is part of data.
func decodeRecord(data []byte) (Record, error) {
	if len(data) == 0 {
		return Record{}, fmt.Errorf("%w: only its id is left, so it was either sent already or deleted", ErrCorrupt)
	}
	if len(data) <= checksumLength {
		return Record{}, fmt.Errorf("%w: only %d bytes", ErrCorrupt, len(data))
	}
	if data[0] != recordVersion {
		return Record{}, fmt.Errorf("%w: it has version %d, and this program reads %d", ErrUnknownVersion, data[0],
			recordVersion)
	}
	end := len(data) - checksumLength
	if crc32.Checksum(data[:end], castagnoli) != binary.BigEndian.Uint32(data[end:]) {
		return Record{}, fmt.Errorf("%w: wrong checksum", ErrCorrupt)
	}
	rest := data[1:end:end]
	var attempt, firstFailure, causeLength int64
	for _, field := range []*int64{&attempt, &firstFailure, &causeLength} {
		value, length := binary.Varint(rest)
		if length <= 0 {
			return Record{}, fmt.Errorf("%w: unreadable header", ErrCorrupt)
		}
		*field, rest = value, rest[length:]
	}
	if causeLength < 0 || causeLength > int64(len(rest)) {
		return Record{}, fmt.Errorf("%w: a cause of %d bytes does not fit", ErrCorrupt, causeLength)
	}
	return Record{
		Attempt:      int(attempt),
		FirstFailure: time.UnixMilli(firstFailure),
		Cause:        string(rest[:causeLength]),
		Message:      rest[causeLength:],
	}, nil
}
