package schedule

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"
)

const proofQueue = "proof"

// roundTrip stores a record durably, claims it and finishes it. It does so in a schedule of its own, which no
// sidecar or command reads, and deletes that afterwards.
func (s *Schedule) roundTrip(ctx context.Context) (err error) {
	scratch := &Schedule{options: s.options, client: s.client, writer: s.writer}
	// The keys start with {NAME}:proof:{RANDOM}:, so they have this schedule's cluster slot and access rules.
	scratch.options.Name += "}:proof:{" + rand.Text()
	defer func() {
		if deleteErr := scratch.deleteKeys(ctx); err == nil {
			err = deleteErr
		}
	}()

	record := Record{Attempt: 1, FirstFailure: time.Now(), Message: []byte(rand.Text())}
	if err := scratch.Store(ctx, []Entry{{Queue: proofQueue, Record: record}}); err != nil {
		return err
	}
	batch, err := scratch.Claim(ctx, proofQueue, Limits{Force: true})
	if err != nil {
		return err
	}
	if len(batch.Claims) != 1 || !bytes.Equal(batch.Claims[0].Record.Message, record.Message) {
		return errors.New("redis did not give back the record that it had just confirmed")
	}
	return scratch.Finish(ctx, batch, batch.IDs())
}

// deleteKeys also cleans up after a round trip that was interrupted.
func (s *Schedule) deleteKeys(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), replyTimeout)
	defer cancel()
	return s.onMaster(ctx, func(master *redis.Client) error {
		return master.Unlink(ctx, s.keys(proofQueue)...).Err()
	})
}
