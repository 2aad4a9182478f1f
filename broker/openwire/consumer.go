package openwire

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"redeliver/broker"
	"redeliver/broker/classic"
)

const (
	// defaultPrefetch is not Classic's own 1,000, which a policyEntry would replace.
	defaultPrefetch = 800
	// maxListBytes keeps the names that one subscription lists within an OpenWire string.
	maxListBytes = 30_000
	// pageInEvery is half of one of Classic's pages.
	pageInEvery = 100
	// addedBytes is the most that our own headers add to a message.
	addedBytes = 8 << 10

	standardAck = 2
	poisonAck   = 1
)

type consumer struct {
	*sender
	wanted broker.Subscription
	pager  classic.Pager

	acksMu        sync.Mutex
	subscriptions map[int64]*subscription
	lastHandle    uint64
	unacked       map[uint64]arrival
}

// subscription is one of the broker's consumers. It reads a list of queues.
type subscription struct {
	id object
	// received counts all its deliveries, and out those that Next has handed out and that are not acknowledged.
	received, out int
	prefetch      int
	sincePageIn   int
}

type arrival struct {
	from *subscription
	// position is its place in the broker's list of the subscription's deliveries.
	position int
	queue    string
	id       object
}

func (c *conn) consumerID(number int64) object {
	return newObject(typeConsumerID).text(c.id).long(session).long(number).bytes
}

// consumerInfo has deliveries sent by a thread of their own, so that a slow reader holds up no queue.
func consumerInfo(id, queues object, s broker.Subscription, browser bool) *command {
	var priority byte
	if s.Exclusive {
		priority = 127
	}
	info := newCommand(typeConsumerInfo).object(id).bool(browser).object(queues)
	info.int(s.Prefetch).int(0).bool(true).text(s.Selector.Text(classic.Syntax))
	return info.unset(3).bool(s.Exclusive).unset(1).byte(priority).unset(6)
}

func (c *conn) Consume(ctx context.Context, wanted broker.Subscription) (broker.Consumer, error) {
	wanted.Prefetch = cmp.Or(wanted.Prefetch, defaultPrefetch)
	s, producer := c.newSender()
	r := &consumer{sender: s, wanted: wanted, subscriptions: map[int64]*subscription{}, unacked: map[uint64]arrival{}}
	commands := []*command{producer}
	for _, queues := range lists(wanted.Queues) {
		number := c.lastNumber.Add(1)
		r.subscriptions[number] = &subscription{id: c.consumerID(number), prefetch: wanted.Prefetch}
		commands = append(commands, consumerInfo(c.consumerID(number), queueNamed(queues), wanted, false))
	}
	c.onDispatch.Store(new(r.receive))

	answers := make([]<-chan error, len(commands))
	for i, command := range commands {
		if command.err != nil {
			return nil, command.err
		}
		answers[i] = c.ask(command)
	}
	// Deliveries may fill the inbox ahead of the answers. A refusal that comes later ends the connection.
	subscribed := make(chan struct{})
	go func() {
		defer close(subscribed)
		for _, answer := range answers {
			if err := c.exchange(context.Background(), answer, commands); err != nil {
				c.end(refusal(strings.Join(wanted.Queues, ", "), err))
			}
			commands = nil
		}
	}()
	select {
	case <-subscribed:
	case <-c.inbox.Full():
	case <-ctx.Done():
		c.end(ctx.Err())
	}
	return r, context.Cause(c.life)
}

// lists joins queues as Classic reads several in one destination.
func lists(queues []string) (joined []string) {
	for len(queues) > 0 {
		count := 1
		for size := len(queues[0]); count < len(queues) && size < maxListBytes; count++ {
			size += 1 + len(queues[count])
		}
		joined = append(joined, strings.Join(queues[:count], ","))
		queues = queues[count:]
	}
	return joined
}

func (c *consumer) receive(d dispatch, frameBytes int) {
	c.acksMu.Lock()
	defer c.acksMu.Unlock()
	from, delivery := c.subscriptions[d.consumer], d.delivery
	if from == nil || delivery == nil {
		return
	}
	delivery.Problem = cmp.Or(delivery.Problem, c.checkSize(frameBytes+addedBytes))
	delivery.Newer = !c.wanted.Epoch.IsZero() && !d.arrived.Before(c.wanted.Epoch)
	from.received++
	c.lastHandle++
	delivery.Handle = c.lastHandle
	c.unacked[delivery.Handle] = arrival{from, from.received, delivery.Queue, d.id}
	c.inbox.Put(delivery)
}

func (c *consumer) Next(ctx context.Context, limit int) ([]*broker.Delivery, error) {
	deliveries, err := c.inbox.Next(ctx, limit, c.pager.OnQuiet(c.triggerPageIn))
	c.pager.Received(deliveries)
	var controls []*command
	c.acksMu.Lock()
	for _, delivery := range deliveries {
		from := c.unacked[delivery.Handle].from
		if delivery.Problem != nil {
			delete(c.unacked, delivery.Handle)
		}
		from.out++
		from.sincePageIn++
		// What has been handed out and stays must not use up the prefetch.
		if short := from.prefetch-from.out < c.wanted.Prefetch/2; short || from.sincePageIn == pageInEvery {
			from.prefetch = max(from.prefetch, from.out+c.wanted.Prefetch/2+c.wanted.Prefetch/4+1)
			controls = append(controls, from.control(delivery.Queue))
		}
	}
	c.acksMu.Unlock()
	if len(controls) > 0 {
		// The broker may be blocked in a write to us, so Next must not wait for this.
		go func() { _ = c.write(controls...) }()
	}
	return deliveries, err
}

// control sets the prefetch, and has the broker load the next page of a queue.
func (s *subscription) control(queue string) *command {
	s.sincePageIn = 0
	return newCommand(typeConsumerControl).object(queueNamed(queue)).unset(1).object(s.id).int(s.prefetch).unset(3)
}

func (c *consumer) triggerPageIn(queue string) {
	c.acksMu.Lock()
	defer c.acksMu.Unlock()
	for _, from := range c.subscriptions {
		control := from.control(queue)
		go func() { _ = c.write(control) }()
	}
}

func (c *consumer) Ack(ctx context.Context, deliveries []*broker.Delivery) error {
	acks, err := c.takeAcks(deliveries, nil)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { c.end(ctx.Err()) })()
	return c.write(acks...)
}

// takeAcks covers each unbroken run of deliveries with one ack, which takes all between its first and last id.
func (c *consumer) takeAcks(deliveries []*broker.Delivery, transaction object) (acks []*command, err error) {
	c.acksMu.Lock()
	defer c.acksMu.Unlock()
	deliveries = slices.SortedFunc(slices.Values(deliveries), func(a, b *broker.Delivery) int {
		return cmp.Compare(a.Handle, b.Handle)
	})
	taken := make([]arrival, len(deliveries))
	for i, delivery := range deliveries {
		var ok bool
		if taken[i], ok = c.unacked[delivery.Handle]; !ok {
			return nil, broker.ErrMustStay
		}
		delete(c.unacked, delivery.Handle)
		taken[i].from.out--
	}
	c.pager.Acked(deliveries)
	// Until a commit, an acknowledged copy with the same id in another queue could start or end the range.
	ranges := transaction == nil || !c.wanted.ReadsSeveral()
	for len(taken) > 0 {
		count := 1
		for ranges && count < len(taken) && taken[count].follows(taken[count-1]) {
			count++
		}
		acks = append(acks, ack(standardAck, taken[0], taken[count-1], transaction))
		taken = taken[count:]
	}
	return acks, nil
}

func (a arrival) follows(before arrival) bool {
	return a.from == before.from && a.queue == before.queue && a.position == before.position+1
}

func ack(kind byte, first, last arrival, transaction object) *command {
	c := newCommand(typeAck).object(queueNamed(last.queue)).object(transaction).object(last.from.id)
	return c.byte(kind).object(first.id).object(last.id).int(last.position - first.position + 1).unset(1)
}

func (c *consumer) Confirm(ctx context.Context) error {
	answered := make(chan struct{})
	go func() {
		if err := c.request(context.Background(), newCommand(typeFlush)); err != nil {
			c.end(err)
			return
		}
		close(answered)
	}()
	return c.inbox.Await(ctx, answered)
}

// Transact implements broker.Transactor.
func (c *consumer) Transact(ctx context.Context, moves []broker.Move) error {
	transaction, target := c.newTransaction(), ""
	var sends []*command
	deliveries := make([]*broker.Delivery, len(moves))
	for i, move := range moves {
		deliveries[i] = move.Delivery
		if move.Delete {
			continue
		}
		send, err := c.encode(move.Queue, move.Message, transaction)
		if err != nil {
			return err
		}
		sends, target = append(sends, send), move.Queue
	}
	acks, err := c.takeAcks(deliveries, transaction)
	if err != nil {
		return err
	}
	defer c.inbox.Bypass()()
	return refusal(target, c.transact(ctx, transaction, sends, acks))
}

func (c *consumer) Close() {
	var removals []*command
	for _, from := range c.subscriptions {
		removals = append(removals, remove(from.id))
	}
	c.closeWithin(c.wanted.CloseTimeout(), removals...)
}
