package redelivery

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"

	"redeliver/broker"
	"redeliver/redelivery/wait"
)

const (
	// deadLetterBytes bounds the dead letters in hand.
	deadLetterBytes = 16 << 20
	roomTimeout     = 5 * time.Second
	// deadLetterQueues bounds the dead-letter queues being sent to at once, each over its own connection.
	deadLetterQueues = 8
)

// sendDeadLetters makes a dead letter of each failure, and counts and logs those that send gets to the broker.
func sendDeadLetters[F failure](s *shared, failures []F, send func([]*broker.Message) []error) []error {
	now := s.clock.now()
	letters := make([]*broker.Message, len(failures))
	for i, failure := range failures {
		letters[i] = failure.decision().DeadLetter(now)
	}
	results := send(letters)
	for i, result := range results {
		if result != nil {
			continue
		}
		d := failures[i].decision()
		s.metrics.deadLettered(d.Queue, d.GiveUp)
		// The cause is left out, since an exception's text often quotes the message.
		s.log.Warn("dead-lettered", zap.String("queue", d.Queue), zap.String("reason", string(d.GiveUp)),
			zap.Int("retries", d.Retries), zap.String("id", d.Message.Properties.Get(broker.OriginalMessageID).Plain()))
	}
	return results
}

// failure is a deadLetter from the intake, or a Retry from Redis.
type failure interface{ decision() Decision }

func (d Decision) decision() Decision { return d }

type deadLetter struct {
	Decision
	delivery *broker.Delivery
}

func (l deadLetter) weight() int64 { return int64(min(l.Message.Size(), deadLetterBytes)) }

// deadLetterer sends the intake's dead letters beside it, so that a dead-letter queue which is full or
// forbidden holds up no retry. Each stays unacknowledged in the intake until the broker has its copy.
type deadLetterer struct {
	*shared
	left *leftMessages
	// stalled counts the sends that a dead-letter queue has not answered for a while.
	stalled  *atomic.Int32
	ctx      context.Context
	consumer broker.Consumer
	room     *semaphore.Weighted
	turns    *semaphore.Weighted
	sending  sync.WaitGroup
	// reconnect ends the intake's connection cleanly.
	reconnect  func()
	overflowed bool

	mu sync.Mutex
	// pending has a key for each dead-letter queue that is being served.
	pending map[string][]deadLetter
}

func (in *intake) newDeadLetterer(ctx context.Context, consumer broker.Consumer, reconnect func()) *deadLetterer {
	return &deadLetterer{
		shared: in.shared, left: in.left, stalled: &in.stalledDeadLetters,
		ctx: ctx, consumer: consumer, reconnect: reconnect, pending: map[string][]deadLetter{},
		room: semaphore.NewWeighted(deadLetterBytes), turns: semaphore.NewWeighted(deadLetterQueues),
	}
}

func (d *deadLetterer) add(stop context.Context, letters []deadLetter) {
	for _, letter := range letters {
		if !d.makeRoom(stop, letter) {
			continue
		}
		target := d.rules.DeadLetterQueue(letter.Queue)
		d.mu.Lock()
		if _, served := d.pending[target]; !served {
			d.sending.Go(func() { d.serve(stop, target) })
		}
		d.pending[target] = append(d.pending[target], letter)
		d.mu.Unlock()
	}
}

// makeRoom waits only while dead letters are moving. One that finds no room stays in the intake,
// and is taken again over a new connection once those in hand are gone.
func (d *deadLetterer) makeRoom(stop context.Context, letter deadLetter) bool {
	if d.overflowed {
		return d.room.TryAcquire(letter.weight())
	}
	waiting, cancel := context.WithTimeout(stop, roomTimeout)
	defer cancel()
	if err := d.room.Acquire(waiting, letter.weight()); err == nil || stop.Err() != nil {
		return err == nil
	}
	d.overflowed = true
	d.log.Error("a dead-letter queue is not taking messages; more dead letters wait in the intake until it does",
		zap.String("queue", d.rules.DeadLetterQueue(letter.Queue)))
	d.sending.Go(func() {
		for wait.For(stop, longestPause) && d.ctx.Err() == nil {
			if d.room.TryAcquire(deadLetterBytes) {
				d.reconnect()
			}
		}
	})
	return false
}

func (d *deadLetterer) serve(stop context.Context, target string) {
	var failed []deadLetter
	limit, warned := batchSize, false
	for {
		batch := d.next(target, failed, limit)
		if len(batch) == 0 {
			return
		}
		var err error
		failed, err = d.send(target, batch)
		limit = nextLimit(limit, len(batch), err)
		if err == nil {
			continue
		}
		if !warned && d.ctx.Err() == nil {
			warned = true
			d.log.Error("cannot dead-letter; the messages stay in the intake until it works",
				zap.String("queue", target), zap.Error(err))
		}
		if stop.Err() != nil || !wait.For(d.ctx, longestPause) {
			return
		}
	}
}

// next puts those that failed at the back, and takes a batch from the front.
func (d *deadLetterer) next(target string, failed []deadLetter, limit int) []deadLetter {
	d.mu.Lock()
	defer d.mu.Unlock()
	all := append(d.pending[target], failed...)
	if len(all) == 0 {
		delete(d.pending, target)
		return nil
	}
	count := min(limit, len(all))
	d.pending[target] = append([]deadLetter{}, all[count:]...)
	return all[:count]
}

func (d *deadLetterer) send(target string, batch []deadLetter) (failed []deadLetter, err error) {
	if err := d.turns.Acquire(d.ctx, 1); err != nil {
		return batch, err
	}
	defer d.turns.Release(1)
	path := sendPath{batch[0].Queue, target}
	blocked := d.unsent.begin(path, d.log)
	results := sendDeadLetters(d.shared, batch, func(letters []*broker.Message) []error {
		slow := time.AfterFunc(stallTime, func() { d.stalled.Add(1) })
		results := d.broker.Send(d.ctx, target, letters)
		if !slow.Stop() {
			d.stalled.Add(-1)
		}
		return results
	})
	var done []*broker.Delivery
	for i, result := range results {
		letter := batch[i]
		switch {
		case result == nil:
			done = append(done, letter.delivery)
			d.metrics.taken(letter.Queue)
		case broker.IsUnsupported(result):
			letter.delivery.Problem = result
			d.left.add(letter.Queue, letter.delivery)
		default:
			failed, err = append(failed, letter), result
			continue
		}
		d.room.Release(letter.weight())
	}
	d.unsent.end(path, blocked, err)
	// If this fails the connection is gone, which the intake finds out for itself.
	_ = d.consumer.Ack(d.ctx, done)
	return failed, err
}
