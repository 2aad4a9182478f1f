package stomp

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"redeliver/broker"
	"redeliver/broker/artemis"
)

const heartbeat = broker.SilenceLimit / 4

// brokerError is an ERROR frame.
type brokerError struct{ message string }

func (e *brokerError) Error() string { return e.message }

func errorOf(f *frame) *brokerError {
	return &brokerError{cmp.Or(f.get("message"), "the broker sent an error with no message")}
}

// conn is a logged-in STOMP connection. Any ERROR frame ends it: after one, brokers differ on what
// became of open transactions and acks.
type conn struct {
	variant
	*driver
	link  broker.Link
	inbox *broker.Inbox
	// onMessage is called by the reader.
	onMessage atomic.Pointer[func(*frame)]
	// secret starts every id that this connection makes up; see reader.
	secret string
	reader *reader
	life   context.Context
	end    context.CancelCauseFunc

	writing sync.Mutex
	writer  *bufio.Writer

	mu       sync.Mutex
	lastID   uint64
	receipts map[string]chan struct{}
}

func (d *driver) open(_ context.Context, link broker.Link) (broker.Conn, error) {
	if strings.ContainsAny(link.Username+link.Password, "\r\n\x00") {
		return nil, fmt.Errorf("%w: STOMP cannot send a line break in either", broker.ErrLogin)
	}
	c := &conn{
		driver:   d,
		link:     link,
		inbox:    broker.NewInbox(),
		secret:   artemis.TransactionPrefix + rand.Text(),
		reader:   &reader{source: link.Conn},
		writer:   bufio.NewWriterSize(link.Conn, readSize),
		receipts: map[string]chan struct{}{},
	}
	c.life, c.end = context.WithCancelCause(context.Background())
	// The broker is promised half the heartbeats it gets, so that a busy moment does not end the connection.
	hello := newFrame("CONNECT", "accept-version", "1.2", "host", link.Host,
		"heart-beat", fmt.Sprintf("%d,%d", 2*heartbeat.Milliseconds(), heartbeat.Milliseconds()))
	if link.Username != "" {
		hello.add("login", link.Username)
		hello.add("passcode", link.Password)
	}
	if err := c.write(hello); err != nil {
		return nil, err
	}
	answer, err := c.reader.next()
	switch {
	case err != nil:
		return nil, fmt.Errorf("no STOMP greeting: %w", err)
	case answer.command == "ERROR" && strings.Contains(answer.get("message"), "password is invalid"):
		return nil, broker.ErrLogin
	case answer.command == "ERROR":
		return nil, errorOf(answer)
	case answer.command != "CONNECTED" || answer.get("version") != "1.2":
		return nil, errors.New("the server does not speak STOMP 1.2")
	}
	switch product := broker.Product(answer.get("server")); {
	case product.Is("artemis"):
		c.variant = artemisVariant{}
	case product.Is("activemq"):
		c.variant = classicVariant{}
		c.reader.secret, c.reader.prompt = []byte(c.secret), func() { go c.prompt() }
	default:
		return nil, product.Unknown()
	}
	c.onMessage.Store(new(func(*frame) {}))
	context.AfterFunc(c.life, func() { _ = link.Close() })
	go c.read()
	go c.beat()
	return c, nil
}

// read serves the connection until it ends.
func (c *conn) read() {
	for {
		c.inbox.WaitForRoom()
		f, err := c.reader.next()
		if err != nil {
			c.end(fmt.Errorf("connection to the broker lost: %w", err))
			return
		}
		switch f.command {
		case "MESSAGE":
			(*c.onMessage.Load())(f)
		case "RECEIPT":
			c.mu.Lock()
			if answered, ok := c.receipts[f.get("receipt-id")]; ok {
				delete(c.receipts, f.get("receipt-id"))
				close(answered)
			}
			c.mu.Unlock()
		case "ERROR":
			c.end(errorOf(f))
			return
		}
	}
}

func (c *conn) beat() {
	ticker := time.NewTicker(heartbeat)
	defer ticker.Stop()
	for {
		select {
		case <-c.life.Done():
			return
		case <-ticker.C:
			c.writing.Lock()
			_ = c.writer.WriteByte('\n')
			c.writing.Unlock()
			_ = c.write()
		}
	}
}

// prompt makes the broker send a receipt that bears the secret.
func (c *conn) prompt() {
	frames := c.nothing()
	frames[len(frames)-1].add("receipt", c.secret)
	_ = c.write(frames...)
}

func (c *conn) newID() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastID++
	return c.secret + "-" + strconv.FormatUint(c.lastID, 10)
}

// write sends frames with no other in between.
func (c *conn) write(frames ...*frame) error {
	c.writing.Lock()
	defer c.writing.Unlock()
	for _, f := range frames {
		f.writeTo(c.writer)
	}
	if err := c.writer.Flush(); err != nil {
		// A broker that hangs up says why first: give the reader a moment to find that.
		select {
		case <-c.life.Done():
		case <-time.After(100 * time.Millisecond):
			c.end(fmt.Errorf("connection to the broker lost: %w", err))
		}
	}
	return context.Cause(c.life)
}

// askReceipt marks f, and returns the channel that its receipt closes.
func (c *conn) askReceipt(f *frame) <-chan struct{} {
	id, answered := c.newID(), make(chan struct{})
	f.add("receipt", id)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.receipts[id] = answered
	return answered
}

// request sends frames and waits for the receipt of the last. Ending ctx ends the connection.
func (c *conn) request(ctx context.Context, frames ...*frame) error {
	defer context.AfterFunc(ctx, func() { c.end(ctx.Err()) })()
	answered := c.askReceipt(frames[len(frames)-1])
	_ = c.write(frames...)
	select {
	case <-answered:
	case <-c.life.Done():
	}
	select {
	case <-answered:
		return nil
	default:
		return context.Cause(c.life)
	}
}

func (c *conn) Alive() bool { return c.life.Err() == nil }
func (c *conn) Close()      { c.closeWithin(broker.CloseTimeout) }

// closeWithin says goodbye after the given frames, so that the broker has acted on all that came before.
func (c *conn) closeWithin(limit time.Duration, last ...*frame) {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	if c.life.Err() == nil {
		_ = c.request(ctx, append(last, newFrame("DISCONNECT"))...)
	}
	c.end(net.ErrClosed)
}

// refusal names the queue in a broker's no, and leaves other errors as they are.
func refusal(queue string, err error) error {
	said, ok := errors.AsType[*brokerError](err)
	switch {
	case !ok:
		return err
	case strings.HasPrefix(said.message, "The maximum frame size was exceeded"):
		return &broker.HangUpError{Said: said.message}
	}
	return &broker.RefusedError{Queue: queue, Reason: said.message}
}
