package schedule

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

var storeScript = loadScript("store")

// Entry is a record to be released to Queue after Delay.
type Entry struct {
	Queue  string
	Delay  time.Duration
	Record Record
}

// StoreError is a Store that failed for some queues. The entries of all other queues are durably stored.
type StoreError struct {
	Failed map[string]error // by queue
}

func (e *StoreError) Error() string {
	queues := slices.Sorted(maps.Keys(e.Failed))
	return fmt.Sprintf("cannot store the failures of %q: %v", queues, e.Failed[queues[0]])
}

// Unwrap returns the causes.
func (e *StoreError) Unwrap() []error { return slices.Collect(maps.Values(e.Failed)) }

// Store adds a record for each entry, and returns once they are durable. A *StoreError names the queues left out.
// After any other error the records may or may not be there: keep the messages on the broker and store them again.
// That error is ErrFull, ErrCredentials, ErrDamaged, an *UnsafeError, or any other if Redis is away.
func (s *Schedule) Store(ctx context.Context, entries []Entry) error {
	var queues []string
	byQueue := map[string][]*Entry{}
	for i := range entries {
		queue := entries[i].Queue
		if byQueue[queue] == nil {
			queues = append(queues, queue)
		}
		byQueue[queue] = append(byQueue[queue], &entries[i])
	}
	failed := map[string]error{}
	for receipt := rand.Text(); len(queues) > 0; {
		args := make([]string, 0, 3+3*len(queues)+len(entries))
		args = append(args, receipt, s.writer, durationArg(s.options.Ceiling))
		for _, queue := range queues {
			args = appendQueueArgs(args, byQueue[queue])
		}
		err := s.writeDurably(ctx, storeScript, s.keys(queues...), args)
		if err == nil {
			break
		}
		var failures []struct {
			Queue int
			Cause string
		}
		report := incompleteReport(err)
		if json.Unmarshal([]byte(report), &failures) != nil {
			return err
		}
		for _, failure := range failures {
			failed[queues[failure.Queue]] = explain(errors.New(failure.Cause))
		}
		// The other queues are stored, under this receipt. The next call finds it, and waits until they are durable.
		receipt += report
		queues = slices.DeleteFunc(queues, func(queue string) bool { return failed[queue] != nil })
	}
	if len(failed) > 0 {
		return &StoreError{Failed: failed}
	}
	return nil
}

// incompleteReport is store.lua's list of the queues that failed, or "" for any other error.
func incompleteReport(err error) string {
	answered, ok := errors.AsType[redis.Error](err)
	if !ok || !strings.HasPrefix(answered.Error(), "INCOMPLETE ") {
		return ""
	}
	return strings.TrimPrefix(answered.Error(), "INCOMPLETE ")
}

func appendQueueArgs(args []string, entries []*Entry) []string {
	var timings, record []byte
	again := 0
	for _, entry := range entries {
		firstFailure := float64(entry.Record.FirstFailure.UnixMilli())
		timings = binary.BigEndian.AppendUint64(timings, math.Float64bits(milliseconds(entry.Delay)))
		timings = binary.BigEndian.AppendUint64(timings, math.Float64bits(firstFailure))
		if entry.Record.Attempt > 1 {
			again++
		}
	}
	args = append(args, strconv.Itoa(len(entries)-again), strconv.Itoa(again), string(timings))
	for _, entry := range entries {
		record = entry.Record.appendTo(record[:0])
		args = append(args, string(record))
	}
	return args
}
