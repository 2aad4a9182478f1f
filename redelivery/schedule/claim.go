package schedule

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/binary"
	"encoding/hex"
	"math"
	"slices"
	"strconv"
	"time"
)

var (
	claimScript      = loadScript("claim")
	scanOlderScript  = loadScript("scan_older")
	claimOlderScript = loadScript("claim_older")
)

// Never is Batch.Next for a queue that needs no claim until Watch says so.
const Never = time.Duration(math.MaxInt64)

// ID names a record within a schedule. It is binary, and prints as hexadecimal.
type ID string

func (id ID) String() string { return hex.EncodeToString([]byte(id)) }

// sequence is the number in the first six bytes.
func (id ID) sequence() int64 {
	var padded [8]byte
	copy(padded[2:], id)
	return int64(binary.BigEndian.Uint64(padded[:]))
}

// Limits bound one claim.
type Limits struct {
	Count         int     // default 256
	Bytes         int     // default 4 MiB; one record is claimed even if it is larger
	RatePerSecond float64 // over all sidecars; 0 is unlimited
	// Force takes whatever waits, regardless of due time, pause, rate and outage gate.
	// Quarantined records still sit out their minute, so a loop that quarantines them ends.
	Force bool
}

func (l Limits) count() int { return cmp.Or(max(l.Count, 0), 256) }

func (l Limits) bytesArg() string { return strconv.Itoa(cmp.Or(max(l.Bytes, 0), 4<<20)) }

// Claim is one leased record.
type Claim struct {
	ID     ID
	Record Record
	Due    time.Time
	Err    error // ErrCorrupt or ErrUnknownVersion: there is no Record, so quarantine it
}

// Batch is the records under one lease. Each must be finished, returned or quarantined.
type Batch struct {
	Queue  string
	Claims []Claim
	Now    time.Time     // on Redis's clock
	Next   time.Duration // from Now until the queue needs another claim, or Never

	token string
}

// IDs lists all of the batch's records.
func (b *Batch) IDs() []ID {
	ids := make([]ID, len(b.Claims))
	for i, claim := range b.Claims {
		ids[i] = claim.ID
	}
	return ids
}

// Claim leases the records that are due, earliest first. The batch may be empty.
func (s *Schedule) Claim(ctx context.Context, queue string, limits Limits) (*Batch, error) {
	token := rand.Text()
	answer, err := s.run(ctx, claimScript, s.keys(queue),
		token, durationArg(s.options.Lease), strconv.Itoa(limits.count()), limits.bytesArg(),
		durationArg(s.options.Ceiling), floatArg(limits.RatePerSecond), strconv.FormatBool(limits.Force))
	if err != nil {
		return nil, err
	}
	return s.readBatch(queue, token, answer), nil
}

// ClaimOlder leases the waiting records that first failed at least age ago, and hands them over batch by batch.
// It disregards due time, pause, rate and outage gate, and loads no other record's body.
// While the queue has no such record, it costs one short call.
func (s *Schedule) ClaimOlder(
	ctx context.Context, queue string, age time.Duration, limits Limits, handle func(*Batch) error,
) error {
	for cursor := "0"; ; {
		page, err := s.run(ctx, scanOlderScript, s.keys(queue), cursor, durationArg(age))
		if err != nil {
			return err
		}
		cursor = page.text()
		for ids := page.values; len(ids) > 0; {
			token, asked := rand.Text(), ids[:min(len(ids), limits.count())]
			args := append([]string{token, durationArg(s.options.Lease), limits.bytesArg(), durationArg(age)}, asked...)
			answer, err := s.run(ctx, claimOlderScript, s.keys(queue), args...)
			if err != nil {
				return err
			}
			batch := s.readBatch(queue, token, answer)
			if len(batch.Claims) == 0 {
				ids = ids[len(asked):]
				continue
			}
			ids = ids[slices.Index(ids, string(batch.Claims[len(batch.Claims)-1].ID))+1:]
			if err := handle(batch); err != nil {
				return err
			}
		}
		if cursor == "0" {
			return nil
		}
	}
}

func (s *Schedule) readBatch(queue, token string, answer *reply) *Batch {
	batch := &Batch{Queue: queue, Now: answer.time(), Next: Never, token: token}
	if wake := answer.time(); !wake.IsZero() {
		batch.Next = min(max(0, wake.Sub(batch.Now)), s.options.Ceiling)
	}
	resetThrough, resetAt := answer.number(), answer.time()
	batch.Claims = make([]Claim, 0, len(answer.values)/3)
	for answer.more() {
		claim := Claim{ID: ID(answer.text()), Due: scoreTime(answer.float())}
		claim.Record, claim.Err = decodeRecord([]byte(answer.text()))
		if claim.Err == nil && claim.ID.sequence() <= resetThrough {
			claim.Record.Attempt, claim.Record.FirstFailure = 1, resetAt
		}
		batch.Claims = append(batch.Claims, claim)
	}
	return batch
}
