package main

import (
	"bytes"
	"context"
	"fmt"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"redeliver/redelivery/schedule"
	"redeliver/test/rig"
)

const (
	waitingPrefix = "waiting."
	longWait      = time.Hour
	idleSpan      = 10 * time.Second

	perMessageMetric  = "Redis memory, × the messages"
	perBodyMetric     = "Redis memory, × their bodies"
	memoryMetric      = "sidecar's peak memory, MB"
	emptyP99Metric    = "p99 when empty, ms"
	slowdownMetric    = "p99, × that when empty"
	sidecarIdleMetric = "sidecar's idle CPU, % of a core"
	redisIdleMetric   = "Redis's idle CPU, % of a core"
)

var millionMetrics = []metric{
	{name: perMessageMetric, target: atMost(1.4)},
	{name: perBodyMetric},
	{name: memoryMetric, target: atMost(50)},
	{name: emptyP99Metric},
	{name: p99Metric},
	{name: slowdownMetric, target: atMost(2)},
	{name: earlyMetric, target: never, absolute: true},
	{name: sidecarIdleMetric, target: atMost(1)},
	{name: redisIdleMetric, target: atMost(1)},
}

// scheduleAlone passes batches through the schedule on four queues at once, as many as a sidecar releases.
func scheduleAlone(t *trial) {
	const queues = 4
	waiting, rounds := t.openSchedule(), t.scaled(100_000/queues/storeBatch)
	var batches [queues][]schedule.Entry
	for i := range queues * storeBatch {
		record := schedule.Record{Attempt: 1, FirstFailure: time.Now(), Message: rig.NoiseBody(i, kib)}
		batches[i%queues] = append(batches[i%queues], schedule.Entry{Queue: fmt.Sprint("orders", i%queues), Record: record})
	}
	took := t.timed(func() {
		var passing errgroup.Group
		for _, entries := range batches {
			passing.Go(func() (err error) {
				for round := 0; round < rounds && err == nil; round++ {
					err = passThrough(context.Background(), waiting, entries)
				}
				return err
			})
		}
		t.must(passing.Wait())
	})
	t.checkWaiting(waiting, 0)
	t.recordRate(queues*rounds*storeBatch, took)
}

func passThrough(ctx context.Context, waiting *schedule.Schedule, entries []schedule.Entry) error {
	if err := waiting.Store(ctx, entries); err != nil {
		return err
	}
	batch, err := waiting.Claim(ctx, entries[0].Queue, schedule.Limits{Count: len(entries)})
	if err != nil {
		return err
	}
	if len(batch.Claims) != len(entries) {
		return fmt.Errorf("claimed %d of %d records", len(batch.Claims), len(entries))
	}
	for i, claim := range batch.Claims {
		if !bytes.Equal(claim.Record.Message, entries[i].Record.Message) {
			return fmt.Errorf("record %d of a batch came back changed or out of order", i)
		}
	}
	return waiting.Finish(ctx, batch, batch.IDs())
}

// million fills one Redis, and then compares a sidecar on it with one on an empty Redis.
func million(setUp *trial) func(*trial) {
	const perQueue = 1000
	// Rewriting a file of a gigabyte is a cost of filling, and would run on into the measurements.
	full := rig.StartRedis(setUp, rig.RedisSettings("auto-aof-rewrite-percentage 0"))
	setUp.redis = full
	sample, before := setUp.sampleRecord(kib), setUp.redisMemory()
	queues := setUp.fillSchedule(sample, setUp.scaled(1000), perQueue)
	count := len(queues) * perQueue
	perRecord := (setUp.redisMemory() - before) / float64(count)

	return func(t *trial) {
		p99 := func() (float64, int) {
			queue := t.newQueue()
			t.startSidecars(steady, queue, waitingPrefix+">")
			late, early := t.measureLateness(steady, queue)
			return percentile(late, 99), early
		}
		whenEmpty, earlyWhenEmpty := p99()
		t.stopSidecars()
		t.redis = full
		whenFull, earlyWhenFull := p99()
		idle := t.measure(func() { time.Sleep(time.Duration(min(t.scale, 1) * float64(idleSpan))) })
		memory := float64(t.sidecars[0].PeakMemory())
		t.checkWaiting(t.openSchedule(), count)

		t.record(perMessageMetric, perRecord/float64(len(sample.copyFor(queues[0], 0).Message)))
		t.record(perBodyMetric, perRecord/kib)
		t.record(memoryMetric, memory/1e6)
		t.record(emptyP99Metric, whenEmpty)
		t.record(p99Metric, whenFull)
		t.record(slowdownMetric, whenFull/whenEmpty)
		t.record(earlyMetric, float64(earlyWhenEmpty+earlyWhenFull))
		t.record(sidecarIdleMetric, 100*idle.cpu[sidecarRole]/idle.wall.Seconds())
		t.record(redisIdleMetric, 100*idle.cpu[redisRole]/idle.wall.Seconds())
	}
}

// fillSchedule stores records that are not due for longWait, and returns their queues.
func (t *trial) fillSchedule(sample sampleRecord, queueCount, perQueue int) (queues []string) {
	waiting, family := t.openSchedule(), waitingPrefix+rig.NewQueue()
	var storing errgroup.Group
	storing.SetLimit(2)
	for i := range queueCount {
		queue := fmt.Sprint(family, ".", i)
		queues = append(queues, queue)
		storing.Go(func() error {
			return sample.store(context.Background(), waiting, queue, perQueue, time.Now().Add(longWait))
		})
	}
	t.must(storing.Wait())
	return queues
}

func (t *trial) checkWaiting(waiting *schedule.Schedule, want int) {
	stats, err := waiting.Stats(context.Background())
	t.must(err)
	records := 0
	for _, queue := range stats {
		records += queue.Records()
	}
	t.expect("records are in the schedule", records, want)
}

func (t *trial) redisMemory() float64 {
	used, err := strconv.ParseFloat(t.redis.Client().InfoMap(context.Background(), "memory").Item("Memory", "used_memory"), 64)
	t.must(err)
	return used
}
