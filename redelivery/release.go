package redelivery

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"time"

	"go.uber.org/zap"

	"redeliver/broker"
	"redeliver/redelivery/policy"
	"redeliver/redelivery/schedule"
)

const (
	batchBytes = 2 << 20
	// refusedPause is how long a retry waits after the broker has said no to it.
	refusedPause = 2 * time.Second
	// smallFor is how long a queue that was seen to have only small records is not asked again.
	smallFor = time.Second
	// A large retry that finds no room tries again after roomPause, and is reported after longRoomWait.
	roomPause    = 100 * time.Millisecond
	longRoomWait = time.Minute
)

var errNoRoom = errors.New("a large retry waits for other large ones to be sent; their queues may be full")

type releaseSchedule interface {
	leaseSchedule
	Largest(ctx context.Context, queue string) (int, error)
	NextSize(ctx context.Context, queue string) (size int, found bool, err error)
	Claim(ctx context.Context, queue string, limits schedule.Limits) (*schedule.Batch, error)
	ClaimOlder(context.Context, string, time.Duration, schedule.Limits, func(*schedule.Batch) error) error
}

// releaser sends the retries that are due back to their queues.
type releaser struct {
	*shared
	schedule releaseSchedule
	throttle *throttle
	budget   *budget
	// seenSmall has the time at which each queue last had only small records.
	seenSmall sync.Map
	// background has what outlasts a pass, and deadLettering the queues whose overdue records are being sent.
	background    sync.WaitGroup
	deadLettering sync.Map
}

func newReleaser(s *shared, waiting releaseSchedule) *releaser {
	return &releaser{shared: s, schedule: waiting, throttle: newThrottle(), budget: newBudget()}
}

// pass sends one batch of a queue's due retries, and says how soon the next is due.
func (r *releaser) pass(stop, work context.Context, queue string) time.Duration {
	queuePolicy, _, _ := r.rules.Queues.Match(queue)
	size, err := r.nextSize(stop, queue)
	if err != nil {
		r.budget.stopWaiting(queue)
		_ = r.noteKeys(queue, err)
		return longestPause
	}
	reserved, waited := r.budget.reserve(queue, size)
	if reserved == nil {
		if waited >= longRoomWait {
			r.health.queueRelease.noteQueue(queue, errNoRoom)
		}
		return roomPause
	}
	defer r.free(reserved)
	done := r.throttle.turn(stop)
	if done == nil {
		return schedule.Never
	}
	defer done()
	// With no broker to send to, a claim would only keep records from sidecars that have one.
	if _, err := r.broker.Connect(stop); r.health.send.note(err) != nil || r.inDoubt.Load() {
		return longestPause
	}
	limits := schedule.Limits{Count: r.throttle.limit(queue), Bytes: reserved.limit(), RatePerSecond: queuePolicy.Rate}
	batch, err := r.schedule.Claim(work, queue, limits)
	if r.noteKeys(queue, err) != nil {
		return longestPause
	}
	claimed := time.Now()
	reserved.loaded = len(batch.Claims) > 0
	if !reserved.fit(bytesIn(batch)) {
		r.seenSmall.Delete(queue)
		r.settle(work, &Lease{schedule: r.schedule, batch: batch, unsent: batch.IDs()})
		return 0
	}
	r.deliver(work, batch, reserved)
	if batch.Next == schedule.Never || batch.Next == 0 {
		return batch.Next
	}
	return max(batch.Next-time.Since(claimed), gather(len(batch.Claims), claimed))
}

// endOlder dead-letters the records that first failed at least age ago, due or not. With no room it does nothing.
func (r *releaser) endOlder(work context.Context, queue string, age time.Duration) error {
	largest, err := r.schedule.Largest(work, queue)
	reserved := &reservation{budget: r.budget}
	if err != nil || r.inDoubt.Load() || !reserved.fit(largest) {
		return err
	}
	defer r.free(reserved)
	limits := schedule.Limits{Count: batchSize, Bytes: reserved.limit()}
	return r.schedule.ClaimOlder(work, queue, age, limits, func(batch *schedule.Batch) error {
		reserved.loaded = true
		r.deliver(work, batch, reserved)
		return work.Err()
	})
}

func (r *releaser) noteKeys(queue string, err error) error {
	return r.health.noteKeys(r.health.queueRelease, queue, err)
}

// nextSize is a forecast, since another sidecar may store or claim meanwhile.
func (r *releaser) nextSize(ctx context.Context, queue string) (int, error) {
	if seen, ok := r.seenSmall.Load(queue); ok && time.Since(seen.(time.Time)) < smallFor {
		return 0, nil
	}
	largest, err := r.schedule.Largest(ctx, queue)
	if err != nil {
		return 0, err
	}
	if largest <= smallBytes {
		r.seenSmall.Store(queue, time.Now())
		return largest, nil
	}
	size, found, err := r.schedule.NextSize(ctx, queue)
	if !found {
		// The claim may take over an expired lease.
		return largest, err
	}
	return size, err
}

// free gives a reservation back once its records have been sent.
func (r *releaser) free(reserved *reservation) {
	r.background.Go(func() {
		reserved.sending.Wait()
		if reserved.large > batchBytes && reserved.loaded {
			// Sending makes several copies of a message, which must be gone before the next is loaded.
			r.broker.CloseIdle()
			runtime.GC()
		}
		reserved.free()
	})
}

// deliver sends each record of a batch to its queue or to the dead-letter queue, and settles it in Redis.
func (r *releaser) deliver(work context.Context, batch *schedule.Batch, reserved *reservation) {
	if len(batch.Claims) == 0 {
		return
	}
	lease := OpenLease(work, r.schedule, batch, r.log)
	dead := r.sendRetries(work, lease)
	r.settle(work, lease)
	if len(dead) == 0 {
		lease.Close()
		return
	}
	// A full dead-letter queue must not hold up the queue's retries, so it is waited for only briefly.
	done := make(chan struct{})
	reserved.sending.Go(func() {
		defer close(done)
		defer lease.Close()
		r.sendDead(work, lease, dead)
		r.settle(work, lease)
	})
	select {
	case <-done:
	case <-time.After(longestPause):
	}
}

// sendRetries returns those that are overdue, and those that the broker refused and that have no time left.
func (r *releaser) sendRetries(work context.Context, lease *Lease) (dead []Retry) {
	queue := lease.batch.Queue
	due := lease.Retries[:0]
	messages := make([]*broker.Message, 0, len(lease.Retries))
	for _, retry := range lease.Retries {
		retry.GiveUp = r.rules.Overdue(retry.Decision, lease.batch.Now)
		if retry.GiveUp != "" {
			dead = append(dead, retry)
			continue
		}
		due, messages = append(due, retry), append(messages, retry.Redelivery())
	}
	results := r.send(work, queue, queue, messages)
	now := r.clock.now()
	for i, err := range results {
		retry := due[i]
		refused := err != nil && errors.As(err, new(*broker.RefusedError))
		if err == nil {
			r.metrics.released(queue, now.Sub(retry.due))
		} else if refused && r.rules.outOfTime(retry.Decision, now.Add(refusedPause)) {
			retry.GiveUp, retry.Cause = policy.Undeliverable, broker.FitCause(err.Error())
			dead = append(dead, retry)
			continue
		}
		lease.Sent(retry, err)
	}
	return dead
}

// sendDead puts the records back if the queue's earlier dead letters are still being sent.
func (r *releaser) sendDead(work context.Context, lease *Lease, dead []Retry) {
	queue := lease.batch.Queue
	if _, busy := r.deadLettering.LoadOrStore(queue, true); busy {
		for _, retry := range dead {
			lease.refused = append(lease.refused, retry.id)
		}
		return
	}
	defer r.deadLettering.Delete(queue)
	results := sendDeadLetters(r.shared, dead, func(letters []*broker.Message) []error {
		return r.send(work, queue, r.rules.DeadLetterQueue(queue), letters)
	})
	for i, err := range results {
		lease.Sent(dead[i], err)
	}
}

// send takes messages of queue's schedule to target.
func (r *releaser) send(work context.Context, queue, target string, messages []*broker.Message) []error {
	if len(messages) == 0 {
		return nil
	}
	path := sendPath{queue, target}
	blocked := r.unsent.begin(path, r.log)
	results := r.broker.SendAnyOrder(work, target, messages)

	var failure error
	for _, err := range results {
		if broker.IsUnsupported(err) {
			r.log.Error("a stored record cannot be sent over this protocol; it is kept in Redis",
				zap.String("queue", target), zap.Error(err))
		} else if err != nil {
			failure = err
		}
	}
	r.unsent.end(path, blocked, failure)
	if r.throttle.sent(queue, len(messages), failure) && work.Err() == nil {
		r.log.Warn("a send failed; its messages stay in Redis and are sent later",
			zap.String("queue", target), zap.Error(failure))
	}
	return results
}

// settle keeps trying while Redis is away, since what was sent and not finished would be sent again.
func (r *releaser) settle(work context.Context, lease *Lease) {
	// A send that shutdown cut off still gets a moment to give its records back.
	ctx := work
	if work.Err() != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(work), time.Second)
		defer cancel()
	}
	queue, sent := lease.batch.Queue, len(lease.finished)
	repeat(ctx, func() bool {
		err := lease.Settle(ctx, refusedPause)
		if errors.Is(err, schedule.ErrLeaseLost) {
			r.log.Warn("a lease ran out during a send; its messages may arrive twice",
				zap.String("queue", queue), zap.Int("messages", sent))
			err = lease.Settle(ctx, refusedPause)
		}
		return r.noteKeys(queue, err) == nil
	})
}
