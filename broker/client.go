package broker

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

const maxIdleSenders = 12

// Options say how to reach a broker.
type Options struct {
	Driver Driver
	// Endpoints are tried in turn.
	Endpoints []Endpoint
	TLS       *tls.Config
	Username  string
	Password  string
	// FindAdmin is nil without management.
	FindAdmin func(context.Context) (Admin, error)
	// Dial is nil for TCP.
	Dial func(ctx context.Context, address string) (net.Conn, error)
}

// Client reaches one broker, and connects as it needs to. It is safe for concurrent use.
// Each send in progress has a connection to itself, so a full queue holds up no other.
type Client struct {
	*pool
	findAdmin func(context.Context) (Admin, error)
}

// pool is what a Client shares with its WithoutAdmin.
type pool struct {
	options Options
	driver  atomic.Pointer[Driver]
	// preferred is the index of the last endpoint that worked, and server what answered there.
	preferred atomic.Int32
	server    atomic.Pointer[Server]
	// batchLimits has a batchLimit by queue.
	batchLimits sync.Map
	sizeLimit   sizeLimit

	mu     sync.Mutex
	idle   []Sender
	closed bool
}

// NewClient does no I/O.
func NewClient(options Options) *Client {
	if options.Dial == nil {
		options.Dial = dialTCP
	}
	c := &Client{pool: &pool{options: options}, findAdmin: options.FindAdmin}
	c.driver.Store(&options.Driver)
	return c
}

// Driver returns the protocol's driver.
func (c *Client) Driver() Driver { return *c.driver.Load() }

// Address names the broker for people, with no credentials.
func (c *Client) Address() string {
	var addresses []string
	for _, endpoint := range c.options.Endpoints {
		addresses = append(addresses, endpoint.Address)
	}
	return strings.Join(addresses, " or ") + ", over " + c.Driver().Name
}

// Open logs in over a new connection, which the caller closes.
func (c *Client) Open(ctx context.Context) (Conn, error) {
	return connect(ctx, c, func(conn Conn) (Conn, error) { return conn, nil })
}

// WithConn does one job over a new connection.
func (c *Client) WithConn(ctx context.Context, job func(Conn) error) error {
	conn, err := c.Open(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	return job(conn)
}

// WithSender does one job over a sender from the pool.
func (c *Client) WithSender(ctx context.Context, job func(Sender) error) error {
	sender, err := c.borrow(ctx)
	if err != nil {
		return err
	}
	defer c.giveBack(sender)
	return job(sender)
}

// Connect makes sure of a connection that is safe to send on, and says which broker answered.
func (c *Client) Connect(ctx context.Context) (server Server, err error) {
	err = c.WithSender(ctx, func(sender Sender) error {
		server = sender.Server()
		return nil
	})
	return server, err
}

// Identify logs in and says which broker answered. Unlike Connect it does not ask whether sending is safe.
func (c *Client) Identify(ctx context.Context) (server Server, err error) {
	err = c.WithConn(ctx, func(conn Conn) error {
		server = conn.Server()
		return nil
	})
	return server, err
}

// Server is Identify, but logs in only if nothing has yet.
func (c *Client) Server(ctx context.Context) (Server, error) {
	if known := c.server.Load(); known != nil {
		return *known, nil
	}
	return c.Identify(ctx)
}

// Close ends the idle connections, and each busy one when its send returns.
func (c *Client) Close() {
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	var closing sync.WaitGroup
	closing.Go(c.sizeLimit.close)
	c.closeIdle(&closing)
	closing.Wait()
}

// CloseIdle ends the connections that no send is using, and does not wait. One may keep a buffer as large as the
// largest message sent over it.
func (c *Client) CloseIdle() { c.closeIdle(new(sync.WaitGroup)) }

func (c *Client) closeIdle(closing *sync.WaitGroup) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, sender := range c.idle {
		closing.Go(sender.Close)
	}
	c.idle = nil
}

func (c *Client) borrow(ctx context.Context) (Sender, error) {
	c.mu.Lock()
	c.idle = slices.DeleteFunc(c.idle, func(sender Sender) bool { return !sender.Alive() })
	if last := len(c.idle) - 1; last >= 0 {
		sender := c.idle[last]
		c.idle = c.idle[:last]
		c.mu.Unlock()
		return sender, nil
	}
	closed := c.closed
	c.mu.Unlock()
	if closed {
		return nil, errors.New("the broker client is closed")
	}
	return connect(ctx, c, func(conn Conn) (Sender, error) { return conn.Sender(ctx) })
}

func (c *Client) giveBack(sender Sender) {
	c.mu.Lock()
	keep := !c.closed && len(c.idle) < maxIdleSenders && sender.Alive()
	if keep {
		c.idle = append(c.idle, sender)
	}
	c.mu.Unlock()
	if !keep {
		sender.Close()
	}
}
