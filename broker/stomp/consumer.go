package stomp

import (
	"cmp"
	"context"
	"errors"
	"net"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"

	"redeliver/broker"
	"redeliver/broker/classic"
)

// defaultPrefetch bounds what has arrived unacknowledged, and so what a lost connection can duplicate.
const defaultPrefetch = 500

type subscription struct {
	queue string
	// problem is set on the subscription that selects what STOMP would misreport.
	problem error
	newer   bool
}

type consumer struct {
	*conn
	pager    *classic.Pager
	verifier verifier
	wanted   broker.Subscription
	// skipsHidden leaves out Classic's subscription for the messages that STOMP would misreport.
	skipsHidden bool
	// ackedThrough is the newest handle of a CumulativeAck consumer's last transaction.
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

func (c *conn) Consume(ctx context.Context, wanted broker.Subscription) (broker.Consumer, error) {
	wanted.Prefetch = cmp.Or(wanted.Prefetch, defaultPrefetch)
	return (&consumer{
		conn: c, wanted: wanted, pager: c.newPager(), verifier: c.newVerifier(c.link.Client, wanted),
		subscriptions: map[string]subscription{}, acks: map[uint64]pendingAck{},
	}).start(ctx)
}

func (c *consumer) start(ctx context.Context) (broker.Consumer, error) {
	wanted := c.wanted
	// Only one subscription can be exclusive, or be acknowledged with one frame. An epoch takes two.
	c.skipsHidden = wanted.CumulativeAck || wanted.Exclusive
	c.wanted.CumulativeAck = wanted.CumulativeAck && wanted.Epoch.IsZero()
	frames := c.subscribeAll()
	context.AfterFunc(c.life, c.ended)
	c.onMessage.Store(new(c.receive))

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
		frames = append(frames, c.subscribe(c, queue)...)
	}
	return frames
}

func (c *consumer) subscribeFrame(to subscription, conditions ...string) *frame {
	id, ack := c.newID(), "client-individual"
	if c.wanted.CumulativeAck {
		ack = "client"
	}
	c.subscriptions[id] = to
	c.subscribed = append(c.subscribed, id)
	f := newFrame("SUBSCRIBE", "id", id, "destination", c.destination(to.queue), "ack", ack)
	if selector := c.selector(c.wanted.Selector.And(conditions...)); selector != "" {
		f.add("selector", selector)
	}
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
	delivery := deliveryOf(c.variant, from, f)
	delivery.Newer = from.newer
	if _, refused := c.unackable.Load(delivery.Message.ID); refused {
		delivery.Problem = errForeignID
	}
	c.lastHandle++
	if delivery.Problem == nil {
		delivery.Handle = c.lastHandle
		c.acks[delivery.Handle] = pendingAck{f.get("ack"), f.index("JMS_AMQP_PROPERTIES") >= 0}
	}
	c.inbox.Put(delivery)
}

var refusedAck = regexp.MustCompile(`^Unexpected ACK received for message-id \[(.*)]$`)

func (c *consumer) ended() {
	err := context.Cause(c.life)
	if match := refusedAck.FindStringSubmatch(err.Error()); match != nil {
		c.unackable.Store(match[1], true)
	}
	c.inbox.Fail(err)
}

func (c *consumer) Next(ctx context.Context, limit int) ([]*broker.Delivery, error) {
	c.makeRoom(int(c.unacked.Load()))
	deliveries, err := c.inbox.Next(ctx, limit, c.pager.OnQuiet(c.triggerPageIn))
	c.pager.Received(deliveries)
	c.unacked.Add(int64(len(deliveries)))
	if err != nil {
		return nil, err
	}
	// These have been taken, so the end of the caller's wait must not drop them. Nor may a timeout pass for silence.
	if err := c.verifier.Verify(context.WithoutCancel(ctx), deliveries); err != nil {
		return nil, errors.New("cannot have the broker verify its messages: " + err.Error())
	}
	return deliveries, nil
}

// makeRoom subscribes once more when the deliveries that were left have nearly used up a set prefetch,
// since STOMP cannot raise one. Only a broker that pages has one.
func (c *consumer) makeRoom(unacked int) {
	if c.pager != nil && !c.wanted.CumulativeAck && c.room-unacked <= c.wanted.Prefetch/2 {
		frames := c.subscribeAll()
		go func() { _ = c.write(frames...) }()
	}
}

// triggerPageIn subscribes for no message at all, and leaves.
func (c *consumer) triggerPageIn(queue string) {
	id := c.newID()
	_ = c.write(
		newFrame("SUBSCRIBE", "id", id, "destination", c.destination(queue),
			"ack", "client-individual", "selector", "FALSE"),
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

func (c *consumer) Abort() {
	c.end(net.ErrClosed)
	c.Close()
}

func (c *consumer) Close() {
	c.verifier.Close()
	c.inbox.Fail(net.ErrClosed)
	var frames []*frame
	c.acksMu.Lock()
	// Oldest first, so that what they hand back keeps its order.
	for _, id := range c.subscribed {
		frames = append(frames, newFrame("UNSUBSCRIBE", "id", id))
	}
	c.acksMu.Unlock()
	c.closeWithin(c.wanted.CloseTimeout(), frames...)
}
