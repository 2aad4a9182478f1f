package faults

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"redeliver/broker"
	"redeliver/redelivery/schedule"
	"redeliver/test/rig"
	"redeliver/test/rig/stored"
)

// storeDue puts one due retry of this size in Redis.
func storeDue(t *testing.T, waiting *schedule.Schedule, queue string, size int) {
	message := broker.Message{Body: broker.Body{Kind: broker.BytesBody, Data: []byte(rig.NumberedBody(0, size))}}
	record := schedule.Record{Attempt: 1, FirstFailure: time.Now(), Message: message.Encode()}
	if err := waiting.Store(t.Context(), []schedule.Entry{{Queue: queue, Record: record}}); err != nil {
		t.Fatal(err)
	}
}

func TestLargeRetriesOnManyQueuesShareOneBudget(t *testing.T) {
	t.Parallel()
	rig.RequireServers(t)
	const size, most = 20_000_000, 400_000_000
	plain, server := rig.Plain(t), rig.SharedBroker(t, rig.Classic6)
	for _, protocol := range scale([]string{"amqp"}, rig.Protocols(rig.Classic6)) {
		t.Run(protocol, func(t *testing.T) {
			redis := rig.StartRedis(t)
			waiting := stored.Schedule(t, redis)
			queues := make([]string, scale(10, 40))
			for i := range queues {
				queues[i] = rig.NewQueue()
				storeDue(t, waiting, queues[i], size)
			}
			settings := fmt.Sprintf("queues: {%s: {}}", strings.Join(queues, ": {}, "))
			sidecar := rig.StartVariant(t, plain, rig.Config(server.URL(protocol), redis.URL(), settings))
			for _, queue := range queues {
				consumer := server.Judge().Consume(t, rig.ConsumerOptions{Queue: queue, Lean: true})
				defer consumer.Stop()
				defer func() {
					if got := consumer.Await(1); len(got) != 1 || got[0].Checksum != rig.NumberedChecksum(0, size) {
						t.Errorf("%s got %+v", queue, got)
					}
				}()
			}
			rig.EventuallyWithin(t, 5*rig.Patience, "all to be sent", func() bool {
				all, err := waiting.Stats(t.Context())
				records := 0
				for _, stats := range all {
					records += stats.Records()
				}
				return err == nil && records == 0
			})
			peak := sidecar.PeakMemory()
			t.Logf("%d retries of %d bytes took %d MB", len(queues), size, peak/1e6)
			if peak == 0 || peak > most {
				t.Errorf("the peak was %d bytes", peak)
			}
		})
	}
}
