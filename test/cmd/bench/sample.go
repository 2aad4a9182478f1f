package main

import (
	"context"
	"fmt"
	"time"

	"redeliver/broker"
	"redeliver/redelivery/schedule"
	"redeliver/test/rig"
)

// storeBatch is what the sidecar claims in one step.
const storeBatch = 250

// sampleRecord is a record that a sidecar made of a real failure. Copies of it fill a schedule faster than consumers can.
type sampleRecord struct {
	record  schedule.Record
	message *broker.Message
}

func (t *trial) sampleRecord(size int) sampleRecord {
	ctx, queue := context.Background(), rig.NewQueue()
	maker := &trial{TB: t.TB, stage: t.stage, who: t.who}
	waiting := maker.openSchedule()
	defer maker.redis.Kill()
	t.must(waiting.Pause(ctx, queue))
	t.must(t.driver.Send(queue, rig.Load{Count: 1, Size: size}))
	maker.startSidecars(usual, queue)
	defer maker.stopSidecars()
	defer t.judge.Consume(t, rig.ConsumerOptions{Queue: queue, FailFirst: 1, Lean: true}).Stop()

	var claims []schedule.Claim
	t.await("failures were stored", 1, func() int {
		batch, err := waiting.Claim(ctx, queue, schedule.Limits{Force: true})
		t.must(err)
		claims = batch.Claims
		return len(claims)
	})
	message, err := broker.Decode(claims[0].Record.Message)
	t.must(err)
	return sampleRecord{claims[0].Record, message}
}

// copyFor is the record of message seq, had it failed in queue.
func (s sampleRecord) copyFor(queue string, seq int) schedule.Record {
	message, record := s.message.Clone(), s.record
	message.Properties.Set("seq", broker.Value{Kind: message.Properties.Get("seq").Kind, Text: fmt.Sprint(seq)})
	message.Properties.Set(broker.OriginalQueue, broker.StringValue(queue))
	message.Body.Data = rig.NoiseBody(seq, len(message.Body.Data))
	record.Message = message.Encode()
	return record
}

func (s sampleRecord) store(ctx context.Context, waiting *schedule.Schedule, queue string, count int, due time.Time) error {
	for first := 0; first < count; first += storeBatch {
		var entries []schedule.Entry
		for seq := first; seq < min(first+storeBatch, count); seq++ {
			entries = append(entries, schedule.Entry{Queue: queue, Delay: time.Until(due), Record: s.copyFor(queue, seq)})
		}
		if err := waiting.Store(ctx, entries); err != nil {
			return err
		}
	}
	return nil
}
