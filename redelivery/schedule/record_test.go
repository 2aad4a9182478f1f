package schedule

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"hash/crc32"
	"testing"
	"time"
)

var sample = Record{Attempt: 3, FirstFailure: time.UnixMilli(1_700_000_000_123), Cause: "503",
	Message: []byte("\x00hi\xff")}

const sampleHex = "0106f6a1abfef96206353033006869ffe72f2207"

func TestRecordFormatIsStable(t *testing.T) {
	equal(t, "encoded", hex.EncodeToString(sample.appendTo(nil)), sampleHex)
	data, _ := hex.DecodeString(sampleHex)
	decoded, err := decodeRecord(data)
	check(t, err)
	equal(t, "decoded", decoded, sample)
}

func TestEveryFlippedBitAndTruncationIsNoticed(t *testing.T) {
	whole := sample.appendTo(nil)
	for bit := range 8 * len(whole) {
		damaged := bytes.Clone(whole)
		damaged[bit/8] ^= 1 << (bit % 8)
		want := ErrCorrupt
		if bit < 8 {
			want = ErrUnknownVersion
		}
		if _, err := decodeRecord(damaged); !errors.Is(err, want) {
			t.Errorf("bit %d: got %v, want %v", bit, err, want)
		}
		if _, err := decodeRecord(whole[:bit/8]); !errors.Is(err, ErrCorrupt) {
			t.Errorf("%d bytes: got %v", bit/8, err)
		}
	}
}

func FuzzRecord(f *testing.F) {
	whole := sample.appendTo(nil)
	f.Add(whole[:len(whole)-checksumLength])
	f.Add([]byte{recordVersion, 2, 2, 0x7f})
	f.Add([]byte{recordVersion, 0x80})
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = decodeRecord(data)
		// With a right checksum the input reaches the parser behind it.
		record, err := decodeRecord(binary.BigEndian.AppendUint32(bytes.Clone(data), crc32.Checksum(data, castagnoli)))
		if err != nil {
			return
		}
		again, err := decodeRecord(record.appendTo(nil))
		check(t, err)
		equal(t, "round trip", again, record)
	})
}
