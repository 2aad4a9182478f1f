package amqp

import (
	"cmp"
	"context"
	"errors"
	"net"
	"strings"
	"sync"
	"sync/atomic"

	goamqp "github.com/Azure/go-amqp"

	"redeliver/broker"
	"redeliver/broker/classic"
)

// defaultWindow is the credit of each link. It is topped up as Next hands deliveries out, not as they
// are acknowledged, so those left on the broker use none.
const defaultWindow = 1000

var errVendorFormat = errors.New("it is in a vendor's own AMQP message format")

type consumer struct {
	*conn
	pager     *classic.Pager
	wanted    broker.Subscription
	receivers []*receiver

	mu         sync.Mutex
	lastHandle uint64
	unsettled  map[uint64]arrival
}

// source is what one link reads.
type source struct {
	address string
	// queue is "" for a link that reads several.
	queue string
	// condition narrows the link to the messages that failed in origin.
	condition, origin string
	// priority, if set, goes as the link's property.
	priority int32
}

type receiver struct {
	*goamqp.Receiver
	source
	window, spent uint32
	busy          atomic.Bool
	// extraCredit is the credit beyond the window that topUpCredit has given, and that deliveries have not yet used up.
	extraCredit atomic.Int32
}

type arrival struct {
	from    *receiver
	message *goamqp.Message
}

func (c *conn) Consume(ctx context.Context, wanted broker.Subscription) (broker.Consumer, error) {
	return (&consumer{conn: c, wanted: wanted, pager: c.newPager(), unsettled: map[uint64]arrival{}}).start(ctx)
}

func (c *consumer) start(ctx context.Context) (broker.Consumer, error) {
	for _, from := range c.sources(c.wanted) {
		if err := c.attach(ctx, from); err != nil {
			return nil, refusal(cmp.Or(from.queue, strings.Join(c.wanted.Queues, ",")), err)
		}
	}
	// Credit comes last, so that no delivery is ahead of an answer that is waited for.
	for _, r := range c.receivers {
		go c.receive(r)
		if c.wanted.Prefetch == 0 {
			go c.topUpCredit(r)
		}
	}
	return c, nil
}

func (c *consumer) attach(ctx context.Context, from source) error {
	options := &goamqp.ReceiverOptions{
		Credit: -1, SourceCapabilities: anycast, Filters: filters(c.selector(c.wanted.Selector.And(from.condition))),
		RequestedSenderSettleMode: goamqp.SenderSettleModeUnsettled.Ptr(),
	}
	if from.priority != 0 {
		options.Properties = map[string]any{"priority": from.priority} //nolint:forbidigo // go-amqp's own type
	}
	link, err := c.session.NewReceiver(ctx, from.address, options)
	if err == nil {
		window := uint32(cmp.Or(c.wanted.Prefetch, defaultWindow))
		c.receivers = append(c.receivers, &receiver{Receiver: link, source: from, window: window})
	}
	return err
}

func (c *consumer) receive(r *receiver) {
	err := r.IssueCredit(r.window)
	for err == nil {
		var message *goamqp.Message
		if message, err = r.Receive(context.Background(), nil); err != nil {
			break
		}
		r.busy.Store(true)
		delivery := deliveryOf(c.variant, unwrapPayload(message))
		if r.queue != "" {
			delivery.Queue = r.queue
		}
		delivery.Failure.Origin = cmp.Or(r.origin, delivery.Failure.Origin)
		if message.Format != 0 {
			delivery.Problem = errVendorFormat
		}
		c.mu.Lock()
		c.lastHandle++
		delivery.Handle = c.lastHandle
		c.unsettled[delivery.Handle] = arrival{r, message}
		c.mu.Unlock()
		c.inbox.Put(delivery)
	}
	c.inbox.Fail(refusal(r.queue, err))
}

func (c *consumer) Next(ctx context.Context, limit int) ([]*broker.Delivery, error) {
	deliveries, err := c.inbox.Next(ctx, limit, c.pager.OnQuiet(c.triggerPageIn))
	c.pager.Received(deliveries)
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, delivery := range deliveries {
		from := c.unsettled[delivery.Handle].from
		if delivery.Problem != nil {
			delete(c.unsettled, delivery.Handle)
		}
		if from.extraCredit.Load() > 0 {
			from.extraCredit.Add(-1)
			continue
		}
		from.spent++
		if from.spent >= from.window/8 {
			_ = from.IssueCredit(from.spent)
			from.spent = 0
		}
	}
	return deliveries, err
}

// triggerPageIn attaches with no credit, and leaves. Next does not wait: the answers may be behind deliveries.
func (c *consumer) triggerPageIn(queue string) {
	go func() {
		ctx := context.Background()
		options := &goamqp.ReceiverOptions{Credit: -1, Filters: filters("FALSE")}
		if link, err := c.session.NewReceiver(ctx, c.address(queue), options); err == nil {
			_ = link.Close(ctx)
		}
	}()
}

func (c *consumer) Ack(ctx context.Context, deliveries []*broker.Delivery) error {
	defer context.AfterFunc(ctx, c.abort)()
	defer c.wire.cork()()
	for _, delivery := range deliveries {
		c.mu.Lock()
		taken, ok := c.unsettled[delivery.Handle]
		delete(c.unsettled, delivery.Handle)
		c.mu.Unlock()
		if !ok {
			return broker.ErrMustStay
		}
		if err := taken.from.AcceptMessage(context.WithoutCancel(ctx), taken.message); err != nil {
			return refusal(delivery.Queue, err)
		}
	}
	c.pager.Acked(deliveries)
	return nil
}

// Confirm begins a session, since AMQP has no answer to a settled ack and brokers act on frames in order.
func (c *consumer) Confirm(ctx context.Context) error {
	answered := make(chan struct{})
	go func() {
		session, err := c.client.NewSession(context.Background(), nil)
		if err != nil {
			c.inbox.Fail(refusal("a session", err))
			return
		}
		close(answered)
		_ = session.Close(context.Background())
	}()
	return c.inbox.Await(ctx, answered)
}

func (c *consumer) Close() {
	c.inbox.Fail(net.ErrClosed)
	// Classic marks what is handed back as redelivered, unless its link was closed by itself.
	ctx, cancel := context.WithTimeout(context.Background(), c.wanted.CloseTimeout())
	defer cancel()
	defer context.AfterFunc(ctx, c.abort)()
	var closing sync.WaitGroup
	for _, r := range c.receivers {
		closing.Go(func() { _ = r.Close(ctx) })
	}
	closing.Wait()
	c.conn.Close()
}
