package transfer

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"redeliver/broker"
)

const (
	probes = 8
	// probeTimeout is how long the probes of one round may take to come back.
	probeTimeout = 3 * time.Second
	// probeRounds lets the process that outranks its rivals try again when they have left.
	probeRounds = 3
	probeHeader = "LockProbe"
	noteHeader  = "LockNote"
	// rankHeader orders those who ask at once. The latest comes first, so a dead process's probes outrank nobody.
	rankHeader = "LockRank"
)

// ErrLocked means that another process holds the lock.
var ErrLocked = errors.New("another requeue or purge is working on this queue; wait for it to end")

// Lock excludes other processes, over either protocol, with nothing but the broker. To hold it is to
// be the only consumer of its queue, so it ends with its holder's connection. Every consumer swallows
// the probes that it is dealt: whoever gets all of its own back is alone. Of those who ask at once,
// each leaves when it is dealt a probe of a higher rank, and the highest tries again.
//
// A holder can leave notes in the queue, which the next holder finds unless they were cleared.
type Lock struct {
	client   *broker.Client
	queue    string
	consumer broker.Consumer
	rank     string
	round    atomic.Pointer[round]

	mu    sync.Mutex
	notes []*broker.Delivery
}

// round is messages that are sent together. Its token keeps late ones of an earlier round from counting.
type round struct {
	token    string
	returned chan struct{}
}

// Acquire takes the lock kept in queue. The returned context ends if the lock is lost.
func Acquire(ctx context.Context, client *broker.Client, queue string) (*Lock, context.Context, error) {
	rank := fmt.Sprintf("%020d-%s", time.Now().UnixNano(), rand.Text())
	consumer, err := client.Consume(ctx, broker.Subscription{
		Queues: []string{queue}, WaitForAcks: true, Selector: broker.Selector{ExceptReasons: []string{rank}},
	})
	if err != nil {
		return nil, nil, err
	}
	l := &Lock{client: client, queue: queue, consumer: consumer, rank: rank}
	held, lose := context.WithCancelCause(ctx)
	contending, withdraw := context.WithCancelCause(held)
	defer withdraw(nil)
	go func() {
		err := l.listen(func() { withdraw(ErrLocked) })
		lose(fmt.Errorf("the lock in %s was lost: %w", queue, err))
	}()
	for range probeRounds {
		err = l.proveAlone(contending)
		if !errors.Is(err, ErrLocked) || contending.Err() != nil {
			break
		}
	}
	if err != nil {
		l.Release()
		return nil, nil, err
	}
	return l, held, nil
}

// proveAlone returns ErrLocked if the queue has another consumer. A broker deals messages in turn, so two rivals
// who send in step could each get their own probes back. The first probe is therefore one that this process's
// selector refuses: any rival takes it, and if it is still there after the others, there is none.
func (l *Lock) proveAlone(ctx context.Context) error {
	token := l.startRound()
	forRivals := l.message(token)
	forRivals.Properties.Set(broker.DeadLetterReason, broker.StringValue(l.rank))
	messages := append([]*broker.Message{forRivals}, slices.Repeat([]*broker.Message{l.message(token)}, probes)...)
	if err := l.roundTrip(ctx, messages, probes); err != nil {
		return err
	}
	return l.fetch(ctx, token)
}

// fetch takes the probe of a round that the lock's own consumer refuses.
func (l *Lock) fetch(ctx context.Context, token string) error {
	consumer, err := l.client.Consume(ctx, broker.Subscription{Queues: []string{l.queue}, WaitForAcks: true})
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	defer consumer.Close()
	waiting, cancel := context.WithTimeoutCause(ctx, probeTimeout, ErrLocked)
	defer cancel()
	for {
		deliveries, err := consumer.Next(waiting, 1)
		if err != nil {
			return cmp.Or(context.Cause(waiting), err)
		}
		for _, delivery := range deliveries {
			headers := delivery.Message.Properties
			// A rival has handed this note back, and the lock's own consumer must have it first.
			if headers.Get(noteHeader).Present() {
				return ErrLocked
			}
			swallow(consumer, delivery)
			if headers.Get(probeHeader).Text == token {
				return nil
			}
		}
	}
}

func (l *Lock) startRound() (token string) {
	token = rand.Text()
	l.round.Store(&round{token: token, returned: make(chan struct{}, probes)})
	return token
}

func (l *Lock) message(token string) *broker.Message {
	return &broker.Message{
		Priority: broker.DefaultPriority,
		Properties: broker.Properties{
			{Name: probeHeader, Value: broker.StringValue(token)},
			{Name: rankHeader, Value: broker.StringValue(l.rank)},
		},
		Body: broker.Body{Kind: broker.TextBody, Data: []byte("Version 1 of the lock that redeliver requeue holds.")},
	}
}

func swallow(consumer broker.Consumer, delivery *broker.Delivery) {
	if delivery.Message.Properties.Get(probeHeader).Present() && delivery.Problem == nil {
		_ = consumer.Ack(context.Background(), []*broker.Delivery{delivery}) // a failure ends the consumer
	}
}

// listen swallows every probe, a rival's too, and keeps the notes.
func (l *Lock) listen(outranked func()) error {
	for {
		deliveries, err := l.consumer.Next(context.Background(), probes)
		if err != nil {
			return err
		}
		for _, delivery := range deliveries {
			headers := delivery.Message.Properties
			if headers.Get(noteHeader).Present() {
				l.mu.Lock()
				l.notes = append(l.notes, delivery)
				l.mu.Unlock()
			} else {
				swallow(l.consumer, delivery)
				if headers.Get(rankHeader).Text > l.rank {
					outranked()
				}
			}
			if current := l.round.Load(); current != nil && headers.Get(probeHeader).Text == current.token {
				current.returned <- struct{}{}
			}
		}
	}
}

// roundTrip sends the messages of the current round, and returns ErrLocked unless so many come back.
func (l *Lock) roundTrip(ctx context.Context, messages []*broker.Message, expected int) error {
	sending, finish := SendContext(ctx, l.queue)
	defer finish()
	if err := cmp.Or(l.client.Send(sending, l.queue, messages)...); err != nil {
		return cmp.Or(context.Cause(sending), err)
	}
	for range expected {
		select {
		case <-l.round.Load().returned:
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(probeTimeout):
			return ErrLocked
		}
	}
	return nil
}

// Has reports whether this holder or an earlier one left the note.
func (l *Lock) Has(note string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.ContainsFunc(l.notes, func(d *broker.Delivery) bool {
		return d.Message.Properties.Get(noteHeader).Text == note
	})
}

// Note leaves a note durably.
func (l *Lock) Note(ctx context.Context, note string) error {
	// A rival that is probing may be dealt the note, so it is sent until one copy has come here.
	for !l.Has(note) {
		message := l.message(l.startRound())
		message.Properties.Set(noteHeader, broker.StringValue(note))
		if err := l.roundTrip(ctx, []*broker.Message{message}, 1); err != nil && !errors.Is(err, ErrLocked) {
			return err
		}
	}
	return nil
}

// ClearNotes removes all notes.
func (l *Lock) ClearNotes(ctx context.Context) error {
	l.mu.Lock()
	notes := l.notes
	l.notes = nil
	l.mu.Unlock()
	return l.consumer.Ack(ctx, notes)
}

// Release ends the lock. Notes that were not cleared stay.
func (l *Lock) Release() { l.consumer.Close() }
