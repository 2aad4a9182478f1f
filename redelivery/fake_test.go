package redelivery

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"redeliver/broker"
	"redeliver/broker/brokertest"
	"redeliver/redelivery/schedule"
)

// fakeSchedule keeps one schedule in memory. A method that it lacks panics.
type fakeSchedule struct {
	Schedule

	mu                  sync.Mutex
	records             []*fakeRecord
	paused, unanswered  bool
	statsErr            error
	stored              int
	storeErr, finishErr error
	quarantined         []schedule.ID
	binding             schedule.Binding
	bindingReads        int
	continuityChecks    int
	bounds              map[string]time.Duration
	unsent              map[string]schedule.Unsent
	unsentReports       int
}

type fakeRecord struct {
	schedule.Claim
	queue   string
	claimed bool
}

// with runs a step under the lock, and returns no error.
func (f *fakeSchedule) with(step func()) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	step()
	return nil
}

func (f *fakeSchedule) count() (waiting, claimed int) {
	_ = f.with(func() {
		for _, record := range f.records {
			if record.claimed {
				claimed++
			}
		}
		waiting = len(f.records) - claimed
	})
	return waiting, claimed
}

func (f *fakeSchedule) Store(_ context.Context, entries []schedule.Entry) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.storeErr != nil {
		return f.storeErr
	}
	for _, entry := range entries {
		f.stored++
		id := schedule.ID(strconv.Itoa(f.stored))
		claim := schedule.Claim{ID: id, Record: entry.Record, Due: time.Now().Add(entry.Delay)}
		f.records = append(f.records, &fakeRecord{Claim: claim, queue: entry.Queue})
	}
	return nil
}

func (f *fakeSchedule) Claim(_ context.Context, queue string, limits schedule.Limits) (*schedule.Batch, error) {
	batch := &schedule.Batch{Queue: queue, Now: time.Now(), Next: schedule.Never}
	return batch, f.with(func() {
		for _, record := range f.records {
			due := record.queue == queue && !record.claimed && !record.Due.After(batch.Now)
			if due && len(batch.Claims) < limits.Count {
				record.claimed = true
				batch.Claims = append(batch.Claims, record.Claim)
			}
		}
	})
}

func (f *fakeSchedule) Largest(_ context.Context, queue string) (size int, err error) {
	err = f.with(func() {
		for _, record := range f.records {
			if record.queue == queue {
				size = max(size, len(record.Record.Message))
			}
		}
	})
	return size, err
}

func (*fakeSchedule) NextSize(context.Context, string) (int, bool, error) { return 0, false, nil }

func (f *fakeSchedule) remove(ids []schedule.ID) {
	f.records = slices.DeleteFunc(f.records, func(r *fakeRecord) bool { return slices.Contains(ids, r.ID) })
}

func (f *fakeSchedule) Finish(_ context.Context, _ *schedule.Batch, ids []schedule.ID) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(ids) > 0 && f.finishErr != nil {
		return f.finishErr
	}
	f.remove(ids)
	return nil
}

func (f *fakeSchedule) Return(ctx context.Context, _ *schedule.Batch, ids []schedule.ID, delay time.Duration) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return f.with(func() {
		for _, record := range f.records {
			if slices.Contains(ids, record.ID) {
				record.claimed, record.Due = false, time.Now().Add(delay)
			}
		}
	})
}

func (f *fakeSchedule) Quarantine(_ context.Context, _ *schedule.Batch, ids []schedule.ID) error {
	return f.with(func() {
		f.remove(ids)
		f.quarantined = append(f.quarantined, ids...)
	})
}

func (f *fakeSchedule) Upcoming(context.Context) (map[string]time.Duration, error) {
	upcoming := map[string]time.Duration{}
	return upcoming, f.with(func() {
		for _, record := range f.records {
			upcoming[record.queue] = 0
		}
	})
}

func (f *fakeSchedule) Binding(context.Context) (bound schedule.Binding, err error) {
	err = f.with(func() {
		f.bindingReads++
		bound = f.binding
	})
	return bound, err
}

func (f *fakeSchedule) Bind(_ context.Context, _, token, address string) error {
	return f.with(func() { f.binding.Token, f.binding.Address = token, address })
}

func (f *fakeSchedule) Stats(context.Context, ...string) ([]schedule.QueueStats, error) {
	return []schedule.QueueStats{{Now: time.Now(), Paused: f.paused, Err: f.statsErr}}, nil
}

// AskSidecars is answered at once, as by another broker's sidecar, unless unanswered is set.
func (f *fakeSchedule) AskSidecars(context.Context, string) error {
	if f.unanswered {
		return nil
	}
	return f.with(func() { f.binding.Answer += "yes" })
}

func (f *fakeSchedule) CheckContinuity(context.Context) (*schedule.Loss, error) {
	return nil, f.with(func() { f.continuityChecks++ })
}

func (f *fakeSchedule) Tighten(_ context.Context, longest map[string]time.Duration) (map[string]int, error) {
	return nil, f.with(func() { f.bounds = longest })
}

func (f *fakeSchedule) ReportUnsent(_ context.Context, _ string, unsent map[string]schedule.Unsent) error {
	return f.with(func() { f.unsent, f.unsentReports = unsent, f.unsentReports+1 })
}

func (*fakeSchedule) Verify(context.Context) error                                       { return nil }
func (*fakeSchedule) Epoch(context.Context) (time.Time, error)                           { return time.Now(), nil }
func (*fakeSchedule) Now(context.Context) (time.Time, error)                             { return time.Now(), nil }
func (*fakeSchedule) Lease() time.Duration                                               { return 30 * time.Second }
func (*fakeSchedule) Renew(context.Context, *schedule.Batch) error                       { return nil }
func (*fakeSchedule) Queues(context.Context) ([]string, error)                           { return nil, nil }
func (*fakeSchedule) FindQueues(context.Context) ([]string, error)                       { return nil, nil }
func (*fakeSchedule) Repair(context.Context, ...string) (map[string]int, error)          { return nil, nil }
func (*fakeSchedule) Watch(context.Context, func(string, time.Duration))                 {}
func (*fakeSchedule) ReportLeft(context.Context, string, map[string]schedule.Left) error { return nil }

// env is a sidecar that has not been started, with its servers, on a clock that moves only when all wait.
type env struct {
	*testing.T
	sidecar *Sidecar
	broker  *brokertest.Broker
	redis   *fakeSchedule
	logs    *observer.ObservedLogs
}

func inEnv(t *testing.T, test func(e env)) {
	synctest.Test(t, func(t *testing.T) {
		core, logs := observer.New(zap.InfoLevel)
		e := env{T: t, broker: brokertest.New(), redis: &fakeSchedule{}, logs: logs}
		client := e.broker.Client()
		t.Cleanup(client.Close)
		e.sidecar = New(testRules(""), client, e.redis, NewMetrics(), zap.New(core))
		_ = e.sidecar.clock.set(t.Context(), e.redis.Now)
		test(e)
	})
}

// start runs the whole sidecar. The function that it returns stops it.
func (e env) start() (stop func() error) {
	ctx, cancel := context.WithCancel(e.Context())
	ended := make(chan error, 1)
	go func() { ended <- e.sidecar.Run(ctx) }()
	stop = sync.OnceValue(func() error {
		cancel()
		return <-ended
	})
	e.Cleanup(func() { _ = stop() })
	return stop
}

// advance lets time pass, and all that is due by then happen.
func advance(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// due stores a retry that is due, of a message that may have expired.
func (e env) due(queue, text string, expires time.Time) {
	d := Decision{Queue: queue, Message: brokertest.Text(text), FirstFailure: time.Now()}
	d.Message.Expires = expires
	_ = e.redis.Store(e.Context(), []schedule.Entry{d.entry()})
}

// failExpired puts a failure into the intake of orders that can only be dead-lettered.
func (e env) failExpired(text string) {
	delivery := broker.Delivery{Message: brokertest.Text(text), Failure: broker.Failure{Expired: true}}
	e.broker.PutDelivery("RETRY.orders", delivery)
}

func (e env) wantQueue(queue string, texts ...string) {
	e.Helper()
	if got := e.broker.Texts(queue); !slices.Equal(got, texts) {
		e.Errorf("%s has %q, want %q", queue, got, texts)
	}
}

func (e env) wantRecords(waiting, claimed int) {
	e.Helper()
	if gotWaiting, gotClaimed := e.redis.count(); gotWaiting != waiting || gotClaimed != claimed {
		e.Errorf("%d records wait and %d are claimed, want %d and %d", gotWaiting, gotClaimed, waiting, claimed)
	}
}

func (e env) logged(text string) bool { return e.logs.FilterMessageSnippet(text).Len() > 0 }
