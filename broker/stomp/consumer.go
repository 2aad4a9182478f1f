package stomp

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"redeliver/broker"
)

// defaultPrefetch bounds what has arrived unacknowledged, and so what a lost connection can duplicate.
const defaultPrefetch = 500

// Protocol is STOMP 1.2. Its zero value is ready.
type Protocol struct {
	// unackable holds the ids of messages whose ack the broker refused. Taking one again would
	// duplicate it on every connection.
	unackable sync.Map
}

// Name implements broker.Protocol.
func (*Protocol) Name() string { return "STOMP" }

type subscription struct {
	queue string
	// problem is set on the subscription that selects what STOMP would misreport.
	problem error
	newer   bool
}

type consumer struct {
	*conn
	protocol *Protocol
	inbox    *broker.Inbox
	pager    broker.Pager
	wanted   broker.Subscription
	// skipsHidden leaves out Classic's subscription for the messages that STOMP would misreport.
	skipsHidden bool
	// ackedThrough is the newest handle of a TakesAll consumer's last transaction.
	ackedThrough uint64
	// unacked counts what Next handed out, and room what the subscriptions may have out.
	unacked atomic.Int64
	room    int
	// prefetch is that of the newest subscriptions. It doubles, so that many left messages take few of them.
	prefetch int

	acksMu        sync.Mutex
	subscriptions map[string]subscription
	subscribed    []string
	lastHandle    uint64
	acks          map[uint64]pendingAck
}

type pendingAck struct {
	id string
	// doubtful marks a message whose id may be its AMQP producer's, which Classic cannot ack.
	doubtful bool
}

// NewConsumer implements broker.Protocol.
func (p *Protocol) NewConsumer(ctx context.Context, link broker.Link, wanted broker.Subscription) (broker.Consumer, error) {
	conn, err := open(link)
	if err != nil {
		return nil, err
	}
	wanted.Prefetch = cmp.Or(wanted.Prefetch, defaultPrefetch)
	c := &consumer{conn: conn, protocol: p, wanted: wanted, inbox: broker.NewInbox(), subscriptions: map[string]subscription{}, acks: map[uint64]pendingAck{}}
	// Only one subscription can be exclusive, or be acknowledged with one frame. An epoch takes two.
	c.skipsHidden = wanted.TakesAll || wanted.Exclusive
	c.wanted.TakesAll = wanted.TakesAll && wanted.Epoch.IsZero()
	frames := c.subscribeAll()
	context.AfterFunc(c.life, c.ended)
	go c.read(c.inbox.WaitForRoom, c.receive)

	// Deliveries may fill the inbox ahead of the receipt, and prove the subscription just as well.
	// A refusal that comes later ends the connection, so Next reports it.
	answered := c.askReceipt(frames[len(frames)-1])
	go func() { _ = c.write(frames...) }()
	select {
	case <-answered:
	case <-c.inbox.Full():
	case <-c.life.Done():
		return nil, refusal(strings.Join(wanted.Queues, ", "), context.Cause(c.life))
	case <-ctx.Done():
		c.end(ctx.Err())
		return nil, ctx.Err()
	}
	return c, nil
}

func (c *consumer) subscribeAll() (frames []*frame) {
	c.acksMu.Lock()
	defer c.acksMu.Unlock()
	c.prefetch = max(c.room, c.wanted.Prefetch)
	c.room += c.prefetch
	for _, queue := range c.wanted.Queues {
		if c.flavor == broker.Artemis {
			// A group sticks to the first subscription that gets one of its messages, so only the second may.
			frames = append(frames, c.subscribe(subscription{queue: queue, problem: errHidden}, artemisHiddenSelector, "AMQGroupID IS NULL"),
				c.subscribe(subscription{queue: queue}, "NOT ("+artemisHiddenSelector+")"))
			continue
		}
		if !c.skipsHidden {
			frames = append(frames, c.subscribe(subscription{queue: queue, problem: errHidden}, hiddenSelector))
		}
		whole, older := "NOT ("+hiddenSelector+")", ""
		if epoch := broker.Millis(c.wanted.Epoch); epoch != 0 {
			older = fmt.Sprint("JMSActiveMQBrokerInTime < ", epoch)
			frames = append(frames, c.subscribe(subscription{queue: queue, newer: true}, whole, "NOT ("+older+")"))
		}
		frames = append(frames, c.subscribe(subscription{queue: queue}, whole, older))
	}
	return frames
}

func (c *consumer) subscribe(to subscription, conditions ...string) *frame {
	id, ack := c.newID(), "client-individual"
	c.subscriptions[id], c.subscribed = to, append(c.subscribed, id)
	f := newFrame("SUBSCRIBE", "id", id, "destination", destination(c.flavor, to.queue))
	if selector := c.wanted.Selector.Text(c.flavor, conditions...); selector != "" {
		f.add("selector", selector)
	}
	if c.flavor == broker.Artemis {
		f.add("subscription-type", "ANYCAST")
		f.add("consumer-window-size", "-1")
	} else {
		f.add("activemq.prefetchSize", strconv.Itoa(c.prefetch))
		if c.wanted.Exclusive {
			f.add("activemq.exclusive", "true")
			f.add("activemq.priority", "127")
		}
		if c.wanted.TakesAll {
			ack = "client"
		}
	}
	f.add("ack", ack)
	return f
}

func (c *consumer) receive(f *frame) {
	c.acksMu.Lock()
	defer c.acksMu.Unlock()
	from, ours := c.subscriptions[f.get("subscription")]
	if !ours {
		// On Artemis a property of that name has replaced the header.
		from = subscription{queue: f.get("destination"), problem: errHidden}
	}
	delivery := deliveryOf(c.flavor, from, f)
	delivery.Newer = from.newer
	if _, refused := c.protocol.unackable.Load(delivery.Message.ID); refused {
		delivery.Problem = errForeignID
	}
	if c.lastHandle++; delivery.Problem == nil {
		delivery.Handle = c.lastHandle
		c.acks[delivery.Handle] = pendingAck{f.get("ack"), c.flavor == broker.Classic && f.index("JMS_AMQP_PROPERTIES") >= 0}
	}
	c.inbox.Put(delivery)
}

var refusedAck = regexp.MustCompile(`^Unexpected ACK received for message-id \[(.*)]$`)

func (c *consumer) ended() {
	err := context.Cause(c.life)
	if match := refusedAck.FindStringSubmatch(err.Error()); match != nil {
		c.protocol.unackable.Store(match[1], true)
	}
	c.inbox.Fail(err)
}

func (c *consumer) Flavor() broker.Flavor { return c.flavor }

func (c *consumer) Next(ctx context.Context, limit int) ([]*broker.Delivery, error) {
	c.makeRoom(int(c.unacked.Load()))
	deliveries, err := c.inbox.Next(ctx, limit, c.pager.OnQuiet(c.flavor, c.visit))
	c.pager.Received(deliveries)
	c.unacked.Add(int64(len(deliveries)))
	return deliveries, err
}

// makeRoom subscribes once more when the deliveries that were left have nearly used up a set prefetch,
// since STOMP cannot raise one.
func (c *consumer) makeRoom(unacked int) {
	if c.flavor == broker.Classic && !c.wanted.TakesAll && c.room-unacked <= c.wanted.Prefetch/2 {
		frames := c.subscribeAll()
		go func() { _ = c.write(frames...) }()
	}
}

// visit subscribes for no message at all, and leaves.
func (c *consumer) visit(queue string) {
	id := c.newID()
	_ = c.write(
		newFrame("SUBSCRIBE", "id", id, "destination", destination(c.flavor, queue), "ack", "client-individual", "selector", "FALSE"),
		newFrame("UNSUBSCRIBE", "id", id))
}

func (c *consumer) Ack(ctx context.Context, deliveries []*broker.Delivery) error {
	acks, err := c.takeAcks(deliveries)
	if err != nil {
		return err
	}
	frames := make([]*frame, len(acks))
	for i, ack := range acks {
		frames[i] = newFrame("ACK", "id", ack.id)
		if ack.doubtful {
			// Only an ERROR that bears a receipt id is sure to be told from a message's text.
			frames[i].add("receipt", c.newID())
		}
	}
	defer context.AfterFunc(ctx, func() { c.end(ctx.Err()) })()
	return c.write(frames...)
}

func (c *consumer) Confirm(ctx context.Context) error {
	frames := c.nothing()
	answered := c.askReceipt(frames[len(frames)-1])
	go func() { _ = c.write(frames...) }()
	return c.inbox.Await(ctx, answered)
}

func (c *consumer) takeAcks(deliveries []*broker.Delivery) ([]pendingAck, error) {
	c.acksMu.Lock()
	defer c.acksMu.Unlock()
	acks := make([]pendingAck, len(deliveries))
	for i, delivery := range deliveries {
		var ok bool
		if acks[i], ok = c.acks[delivery.Handle]; !ok {
			return nil, broker.ErrMustStay
		}
		delete(c.acks, delivery.Handle)
	}
	c.pager.Acked(deliveries)
	c.unacked.Add(-int64(len(deliveries)))
	return acks, nil
}

func (c *consumer) Close() {
	c.inbox.Fail(net.ErrClosed)
	var frames []*frame
	c.acksMu.Lock()
	// Oldest first, so that what they hand back keeps its order.
	for _, id := range c.subscribed {
		frames = append(frames, newFrame("UNSUBSCRIBE", "id", id))
	}
	c.acksMu.Unlock()
	c.closeWithin(c.wanted.Goodbye(), frames...)
}
