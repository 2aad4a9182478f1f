package redelivery

import (
	"context"
	"sync"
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

type deadLetter struct {
	delivery *broker.Delivery
	decision Decision
}

func (l deadLetter) weight() int64 { return int64(min(l.decision.Message.Size(), deadLetterBytes)) }

// deadLetterer sends the intake's dead letters beside it, so that a dead-letter queue which is full or
// forbidden holds up no retry. Each stays unacknowledged in the intake until the broker has its copy.
type deadLetterer struct {
	*Sidecar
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

func (s *Sidecar) newDeadLetterer(ctx context.Context, consumer broker.Consumer, reconnect func()) *deadLetterer {
	return &deadLetterer{
		Sidecar: s, ctx: ctx, consumer: consumer, reconnect: reconnect, pending: map[string][]deadLetter{},
		room: semaphore.NewWeighted(deadLetterBytes), turns: semaphore.NewWeighted(deadLetterQueues),
	}
}

func (d *deadLetterer) add(stop context.Context, letters []deadLetter) {
	for _, letter := range letters {
		if !d.makeRoom(stop, letter) {
			continue
		}
		target := d.rules.DeadLetterQueue(letter.decision.Queue)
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
		zap.String("queue", d.rules.DeadLetterQueue(letter.decision.Queue)))
	d.sending.Go(func() {
		for wait.For(stop, longestPause) && d.ctx.Err() == nil {
			if d.room.TryAcquire(deadLetterBytes) {
				d.reconnect()
			}
		}
	})
	return false
}

func (d *deadLetterer) wait() { d.sending.Wait() }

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
		if limit = nextLimit(limit, len(batch), err); err == nil {
			continue
		}
		if !warned && d.ctx.Err() == nil {
			warned = true
			d.log.Error("cannot dead-letter; the messages stay in the intake until it works", zap.String("queue", target), zap.Error(err))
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
	now := d.clock.now()
	messages := make([]*broker.Message, len(batch))
	for i, letter := range batch {
		messages[i] = letter.decision.DeadLetter(now)
	}
	slow := time.AfterFunc(stallTime, func() { d.slowDeadLetters.Add(1) })
	results := d.broker.Send(d.ctx, target, messages)
	if !slow.Stop() {
		d.slowDeadLetters.Add(-1)
	}
	var done []*broker.Delivery
	for i, result := range results {
		letter := batch[i]
		switch {
		case result == nil:
			done = append(done, letter.delivery)
			d.metrics.taken(letter.decision.Queue)
			d.noteDeadLetter(letter.decision)
		case broker.IsUnsupported(result):
			letter.delivery.Problem = result
			d.left.add(letter.decision.Queue, letter.delivery)
		default:
			failed, err = append(failed, letter), result
			continue
		}
		d.room.Release(letter.weight())
	}
	// If this fails the connection is gone, which the intake finds out for itself.
	_ = d.consumer.Ack(d.ctx, done)
	return failed, err
}

// noteDeadLetter leaves the cause out of the log, since an exception's text often quotes the message.
func (s *Sidecar) noteDeadLetter(d Decision) {
	s.metrics.deadLettered(d.Queue, d.GiveUp)
	s.log.Warn("dead-lettered", zap.String("queue", d.Queue), zap.String("reason", string(d.GiveUp)), zap.Int("retries", d.Retries),
		zap.String("id", d.Message.Properties.Get(broker.OriginalMessageID).Plain()))
}
