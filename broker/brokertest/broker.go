// Package brokertest has an in-memory broker for quick tests, and the contract that it and every real driver keep.
// The in-memory broker uses no socket and no timer, so it works inside a synctest bubble.
package brokertest

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync"
	"time"

	"redeliver/broker"
)

// ErrDown is what a Broker answers while it is down.
var ErrDown = errors.New("the broker is down")

// Broker keeps queues in memory. Set its fields before the first connection.
type Broker struct {
	Capabilities broker.Capabilities
	// BrowseLimit is the most that a browse shows, or 0 for all.
	BrowseLimit int

	mu      sync.Mutex
	changed chan struct{}
	queues  map[string]*queue
	conns   []*conn
	down    bool
	lastID  uint64
}

type queue struct {
	entries  []*entry
	enqueued int
	// refusal is the answer to each send, and blocked leaves sends with none.
	refusal error
	blocked bool
}

type entry struct {
	broker.Delivery
	arrived time.Time
	holder  *conn
}

// New returns an empty broker that can do everything and harms nothing.
func New() *Broker {
	return &Broker{
		Capabilities: broker.Capabilities{
			ShowsOrigin: true, ShowsArrival: true, Wildcards: true, SelectsByID: true, ConsumerPriority: true,
			ExclusiveConsumers: true, CumulativeAck: true, AtomicMove: true, CanBrowse: true, BrowseShowsHeld: true,
			AdminMovesHeld: true,
		},
		changed: make(chan struct{}),
		queues:  map[string]*queue{},
	}
}

// Client returns a client with management. Its WithoutAdmin has none.
func (b *Broker) Client() *broker.Client {
	return broker.NewClient(broker.Options{
		Driver:    broker.Driver{Name: "memory", Open: b.open},
		Endpoints: []broker.Endpoint{{Address: "memory:0"}},
		FindAdmin: func(context.Context) (broker.Admin, error) { return admin{b}, nil },
		Dial: func(context.Context, string) (net.Conn, error) {
			unused, _ := net.Pipe()
			return unused, nil
		},
	})
}

// Text returns a text message.
func Text(text string) *broker.Message {
	body := broker.Body{Kind: broker.TextBody, Data: []byte(text)}
	return &broker.Message{Priority: broker.DefaultPriority, Body: body}
}

// Put adds a text message for each of texts.
func (b *Broker) Put(name string, texts ...string) {
	for _, text := range texts {
		b.PutDelivery(name, broker.Delivery{Message: Text(text)})
	}
}

// PutDelivery adds a message that is to arrive with this Failure or Problem. An ID and Timestamp are kept.
func (b *Broker) PutDelivery(name string, delivery broker.Delivery) {
	b.change(func() { b.add(name, delivery) })
}

// Messages returns what a queue holds, in order, those that consumers hold included.
func (b *Broker) Messages(name string) (deliveries []broker.Delivery) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, e := range b.entries(name) {
		deliveries = append(deliveries, *e.delivery())
	}
	return deliveries
}

// Texts returns the bodies of Messages.
func (b *Broker) Texts(name string) (texts []string) {
	for _, delivery := range b.Messages(name) {
		texts = append(texts, string(delivery.Message.Body.Data))
	}
	return texts
}

// Refuse has each send to a queue fail with err, or succeed again if that is nil.
func (b *Broker) Refuse(name string, err error) { b.change(func() { b.queue(name).refusal = err }) }

// Block leaves the sends to a queue unanswered, as a full one does, or lets them through.
func (b *Broker) Block(name string, blocked bool) {
	b.change(func() { b.queue(name).blocked = blocked })
}

// SetDown drops every connection and refuses new ones, or takes them again.
func (b *Broker) SetDown(down bool) {
	b.change(func() {
		b.down = down
		for len(b.conns) > 0 && down {
			b.conns[0].end(ErrDown)
		}
	})
}

// change wakes all that wait.
func (b *Broker) change(apply func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	apply()
	close(b.changed)
	b.changed = make(chan struct{})
}

func (b *Broker) queue(name string) *queue {
	if b.queues[name] == nil {
		b.queues[name] = &queue{}
	}
	return b.queues[name]
}

func (b *Broker) entries(name string) []*entry {
	if q := b.queues[name]; q != nil {
		return q.entries
	}
	return nil
}

func (b *Broker) add(name string, delivery broker.Delivery) {
	b.lastID++
	delivery.Queue, delivery.Handle, delivery.Message = name, b.lastID, delivery.Message.Clone()
	if delivery.Message.ID == "" {
		delivery.Message.ID = "ID:memory-" + broker.IntValue(int(b.lastID)).Text
	}
	if delivery.Message.Timestamp.IsZero() {
		delivery.Message.Timestamp = time.Now().Truncate(time.Millisecond)
	}
	q := b.queue(name)
	q.entries = append(q.entries, &entry{Delivery: delivery, arrived: time.Now()})
	q.enqueued++
}

func (b *Broker) remove(name string, gone *entry) {
	q := b.queue(name)
	q.entries = slices.DeleteFunc(q.entries, func(e *entry) bool { return e == gone })
}

func (e *entry) delivery() *broker.Delivery {
	delivery := e.Delivery
	delivery.Message = e.Message.Clone()
	return &delivery
}

// matches ignores Selector.Conditions, which are in a real broker's words.
func (e *entry) matches(s broker.Selector) bool {
	m := e.Message
	switch {
	case s.Nothing,
		m.Timestamp.Before(s.SentFrom),
		!s.SentBy.IsZero() && m.Timestamp.After(s.SentBy),
		!s.WaitingSince.IsZero() && e.arrived.After(s.WaitingSince),
		len(s.IDs) > 0 && !slices.Contains(s.IDs, m.ID),
		slices.Contains(s.ExceptIDs, m.ID),
		slices.Contains(s.ExceptReasons, m.Properties.Get(broker.DeadLetterReason).Text):
		return false
	}
	return true
}
