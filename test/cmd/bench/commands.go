package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"redeliver/broker"
	"redeliver/test/rig"
)

const (
	usualMetric   = "usual input, s"
	tenfoldMetric = "tenfold input, s"
	growthMetric  = "growth, ×"
)

var growthMetrics = []metric{{name: usualMetric}, {name: tenfoldMetric}, {name: growthMetric, target: atMost(10)}}

// growth times a command on an input of some size, and on one ten times that.
func growth(size int, command func(t *trial, size int) time.Duration) func(*trial) {
	return func(t *trial) {
		size := t.scaled(size)
		command(t, size) // untimed, so that a cold start does not flatter the ratio
		small, large := command(t, size).Seconds(), command(t, 10*size).Seconds()
		t.record(usualMetric, small)
		t.record(tenfoldMetric, large)
		t.record(growthMetric, large/small)
	}
}

// command times redeliver from its start to its exit, and returns its output.
func (t *trial) command(wantExit int, args ...string) (string, time.Duration) {
	var result rig.Result
	took := t.timed(func() { result = rig.RunCLI(t, args...) })
	if result.Exit != wantExit {
		t.Fatalf("redeliver %s: %s", strings.Join(args, " "), result)
	}
	return result.Stdout, took
}

func (t *trial) configFile(queues ...string) string {
	return rig.WriteConfig(t, t.config(0, queues...))
}

// deadLetters gives a new queue count dead letters, in order.
func (t *trial) deadLetters(count, size int) (queue, dead string) {
	queue = t.newQueue()
	dead = "DEAD." + queue
	letter := rig.Message{Properties: map[string]rig.Value{
		broker.OriginalQueue:     rig.String(queue),
		broker.OriginalMessageID: rig.String(broker.NewID()),
		broker.DeadLetterReason:  rig.String("exhausted"),
		broker.DeadLetterCause:   rig.String("java.net.ConnectException: Connection refused"),
		broker.DeadLetterRetries: rig.Int(3),
		broker.DeadLetterTime:    rig.Long(time.Now().UnixMilli()),
	}}
	t.must(t.driver.Send(dead, rig.Load{Count: count, Size: size, Batch: 500, Template: letter}))
	return queue, dead
}

func requeue(w workload) func(*trial) {
	return func(t *trial) {
		count := t.scaled(w.count)
		queue, dead := t.deadLetters(count, w.size)
		var took time.Duration
		if t.who == peer {
			took = t.timed(func() { t.must(t.driver.Move(dead, queue, count)) })
		} else {
			_, took = t.command(0, "requeue", queue, "--from", "dead", "--yes", "-c", t.configFile(queue))
		}
		t.expect("messages are on the queue", t.broker.Count(t, queue), count)
		t.broker.AwaitCount(t, dead, 0)
		for place, d := range t.drain(queue, count, w.size) {
			if d.Seq != place {
				t.Fatalf("message %d came in place %d", d.Seq, place)
			}
		}
		t.recordRate(count, took)
	}
}

func status(t *trial, queueCount int) time.Duration {
	const perQueue = 100
	t.redis = nil
	queues := t.fillSchedule(t.sampleRecord(kib), queueCount, perQueue)
	output, took := t.command(0, "status", "--json", "-c", t.configFile(queues...))
	var report struct{ Queues []struct{ Waiting int } }
	t.must(json.Unmarshal([]byte(output), &report))
	waiting := 0
	for _, queue := range report.Queues {
		waiting += queue.Waiting
	}
	t.expect("retries are reported", waiting, queueCount*perQueue)
	return took
}

func dlqList(t *trial, count int) time.Duration {
	queue, dead := t.deadLetters(count, kib)
	output, took := t.command(0, "dlq", "list", queue, "--json", "-c", t.configFile(queue))
	var report struct{ Matched int }
	t.must(json.Unmarshal([]byte(output), &report))
	t.expect("dead letters are reported", report.Matched, count)
	t.drain(dead, count, kib)
	return took
}

func dlqExport(t *trial, count int) time.Duration {
	queue, dead := t.deadLetters(count, kib)
	output, took := t.command(0, "dlq", "export", queue, "-c", t.configFile(queue))
	t.expect("dead letters are exported", strings.Count(output, "\n"), count)
	t.drain(dead, count, kib)
	return took
}

// audit reads a project of routes, every tenth of which has a retry policy.
func audit(t *trial, files int) time.Duration {
	const policy = "    errorHandler(defaultErrorHandler().maximumRedeliveries(-1).useExponentialBackOff().maximumRedeliveryDelay(36000000));\n"
	project, policies := t.TempDir(), 0
	for i := range files {
		source := fmt.Sprintf("class Routes%d extends RouteBuilder {\n  public void configure() {\n", i)
		if i%10 == 0 {
			source += policy
			policies++
		}
		source += strings.Repeat(fmt.Sprintf("    from(\"activemq:queue:orders%d\").to(\"bean:ship\");\n", i), 100) + "  }\n}\n"
		folder := filepath.Join(project, "src/main/java", fmt.Sprint("shop", i/50))
		t.must(os.MkdirAll(folder, 0o700))
		t.must(os.WriteFile(filepath.Join(folder, fmt.Sprintf("Routes%d.java", i)), []byte(source), 0o600))
	}
	output, took := t.command(1, "audit", "--json", project)
	var report struct{ Policies []json.RawMessage }
	t.must(json.Unmarshal([]byte(output), &report))
	t.expect("policies are found", len(report.Policies), policies)
	return took
}
