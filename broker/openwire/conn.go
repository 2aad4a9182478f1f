package openwire

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"redeliver/broker"
)

// session is the number of a connection's one session.
const session = 1

// conn is a logged-in connection. An error that the broker sends unasked does not say which command failed, so it
// fails the open transaction, or else ends the connection.
type conn struct {
	*driver
	wireOptions
	socket net.Conn
	// id starts the ids of all that the connection makes, its messages included.
	id        string
	inbox     *broker.Inbox
	life      context.Context
	end       context.CancelCauseFunc
	isArtemis atomic.Bool
	// lastNumber numbers commands, transactions, consumers, producers and messages.
	lastNumber atomic.Int64
	// onDispatch is called by the reader.
	onDispatch atomic.Pointer[func(dispatch, int)]

	writing sync.Mutex
	writer  *bufio.Writer

	mu sync.Mutex
	// answers has a channel for each command, or pulling consumer, whose answer is waited for.
	answers map[int32]chan error
	// unasked takes the first error that the broker sends unasked. It is nil outside a transaction.
	unasked chan error
}

func (d *driver) newConn(link broker.Link, source *bufio.Reader, options wireOptions) *conn {
	c := &conn{
		driver: d, wireOptions: options, socket: link.Conn, id: broker.NewID(), inbox: broker.NewInbox(),
		writer: bufio.NewWriterSize(link.Conn, 64<<10), answers: map[int32]chan error{},
	}
	c.life, c.end = context.WithCancelCause(context.Background())
	context.AfterFunc(c.life, func() {
		_ = c.socket.Close()
		c.inbox.Fail(context.Cause(c.life))
	})
	go c.read(source)
	go c.keepAlive()
	return c
}

func (c *conn) Server() broker.Server { return server() }
func (c *conn) Alive() bool           { return c.life.Err() == nil }
func (c *conn) Abort()                { c.end(net.ErrClosed) }
func (c *conn) Close()                { c.closeWithin(broker.CloseTimeout) }

func (c *conn) connectionID() object { return newObject(typeConnectionID).text(c.id).bytes }

// closeWithin says goodbye after the given commands, so that the broker has acted on all that came before.
func (c *conn) closeWithin(limit time.Duration, last ...*command) {
	c.inbox.Fail(net.ErrClosed)
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	if c.Alive() && c.request(ctx, append(last, remove(c.connectionID()))...) == nil {
		_ = c.write(newCommand(typeShutdown))
	}
	c.Abort()
}

// remove says that no delivery reached an application, so the broker takes all back unmarked.
func remove(id object) *command {
	const noneDelivered = -1
	return newCommand(typeRemoveInfo).object(id).long(noneDelivered)
}

func (c *conn) read(source *bufio.Reader) {
	for c.Alive() {
		c.inbox.WaitForRoom()
		f, err := readFrame(source, maxFrameBytes)
		if err == nil {
			err = c.handle(f)
		}
		if err != nil {
			c.end(fmt.Errorf("connection to the broker lost: %w", err))
		}
	}
}

func (c *conn) handle(f *frame) error {
	switch f.kind {
	case typeDispatch:
		d, err := readDispatch(f)
		if d.delivery == nil {
			c.answer(int32(d.consumer), err)
		}
		if receive := c.onDispatch.Load(); err == nil && receive != nil {
			(*receive)(d, f.size)
		}
		return err
	case typeResponse:
		c.answer(int32(f.Int()), f.Err)
	case typeExceptionResponse:
		c.answer(int32(f.Int()), f.exception())
	case typeConnectionError:
		c.failUnasked(f.exception())
	case typeBrokerInfo:
		c.isArtemis.Store(isArtemis(f))
	case typeShutdown:
		return errors.New("the broker is shutting down")
	}
	return nil
}

func (c *conn) failUnasked(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.unasked == nil {
		c.end(err)
	} else if len(c.unasked) == 0 {
		c.unasked <- err
	}
}

func (c *conn) setUnasked(unasked chan error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unasked = unasked
}

// keepAlive asks for an echo, since a broker may be set to send no keep-alive of its own.
func (c *conn) keepAlive() {
	ticker := time.NewTicker(c.maxSilence / 4)
	defer ticker.Stop()
	for {
		select {
		case <-c.life.Done():
			return
		case <-ticker.C:
			_ = c.write(newCommand(typeKeepAlive).askAnswer(int(c.lastNumber.Add(1))))
		}
	}
}

// write sends commands with no other in between.
func (c *conn) write(commands ...*command) error {
	c.writing.Lock()
	defer c.writing.Unlock()
	for _, command := range commands {
		_, _ = c.writer.Write(command.frame())
	}
	if err := c.writer.Flush(); err != nil {
		c.end(fmt.Errorf("connection to the broker lost: %w", err))
	}
	return context.Cause(c.life)
}

// expect returns the channel for the answer that bears a number.
func (c *conn) expect(number int64) <-chan error {
	answer := make(chan error, 1)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.answers[int32(number)] = answer
	return answer
}

func (c *conn) answer(number int32, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if answer, expected := c.answers[number]; expected {
		delete(c.answers, number)
		answer <- err
	}
}

// ask marks the command, and returns the channel for its answer.
func (c *conn) ask(question *command) <-chan error {
	number := c.lastNumber.Add(1)
	question.askAnswer(int(number))
	return c.expect(number)
}

// request sends commands and waits for the answer to the last.
func (c *conn) request(ctx context.Context, commands ...*command) error {
	return c.exchange(ctx, c.ask(commands[len(commands)-1]), commands)
}

// exchange sends commands and waits for an answer. Ending ctx ends the connection.
func (c *conn) exchange(ctx context.Context, answer <-chan error, commands []*command) error {
	defer context.AfterFunc(ctx, func() { c.end(ctx.Err()) })()
	_ = c.write(commands...)
	select {
	case err := <-answer:
		return err
	case <-c.life.Done():
	}
	select {
	case err := <-answer:
		return err
	default:
		return context.Cause(c.life)
	}
}

// refusal names the queue in a broker's no, and leaves other errors as they are.
func refusal(queue string, err error) error {
	if said, ok := errors.AsType[*brokerError](err); ok && !slices.Contains(shutdownErrors, said.class) {
		return &broker.RefusedError{Queue: queue, Reason: said.Error()}
	}
	return err
}

// shutdownErrors are those of a broker that is going away, which say nothing about a queue.
var shutdownErrors = []string{
	"org.apache.activemq.broker.BrokerStoppedException", "org.apache.activemq.transport.TransportDisposedIOException",
	"java.io.IOException",
}
