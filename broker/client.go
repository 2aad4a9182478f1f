package broker

import (
	"context"
	"crypto/tls"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

const maxIdleSenders = 12

// Options say how to reach a broker.
type Options struct {
	Protocol Protocol
	// Endpoints are tried in turn.
	Endpoints []Endpoint
	TLS       *tls.Config
	Username  string
	Password  string
}

// Client reaches one broker, and connects as it needs to. It is safe for concurrent use.
// Each send in progress has a connection to itself, so a full queue holds up no other.
type Client struct {
	options   Options
	preferred atomic.Int32
	flavor    atomic.Pointer[Flavor]
	// narrow holds when each queue last had no room for a transaction.
	narrow    sync.Map
	sizeLimit sizeLimit

	mu     sync.Mutex
	idle   []Sender
	closed bool
}

// NewClient does no I/O.
func NewClient(options Options) *Client { return &Client{options: options} }

// Protocol returns "AMQP" or "STOMP".
func (c *Client) Protocol() string { return c.options.Protocol.Name() }

// Address names the broker for people, with no credentials.
func (c *Client) Address() string {
	var addresses []string
	for _, endpoint := range c.options.Endpoints {
		addresses = append(addresses, endpoint.Address)
	}
	return strings.Join(addresses, " or ") + ", over " + c.Protocol()
}

// Connect makes sure of a connection that is safe to send on, and says which broker answered.
func (c *Client) Connect(ctx context.Context) (Flavor, error) {
	sender, err := c.borrow(ctx)
	if err != nil {
		return "", err
	}
	defer c.giveBack(sender)
	return sender.Flavor(), nil
}

// Consume opens a connection of its own that reads the subscription.
func (c *Client) Consume(ctx context.Context, subscription Subscription) (Consumer, error) {
	return connect(ctx, c, func(ctx context.Context, link Link) (Consumer, error) {
		consumer, err := c.options.Protocol.NewConsumer(ctx, link, subscription)
		if err != nil {
			return nil, err
		}
		return c.vetted(consumer, subscription), nil
	})
}

// Close ends the idle connections, and each busy one when its send returns.
func (c *Client) Close() {
	c.mu.Lock()
	idle := c.idle
	c.idle, c.closed = nil, true
	c.mu.Unlock()
	var closing sync.WaitGroup
	closing.Go(c.sizeLimit.close)
	for _, sender := range idle {
		closing.Go(sender.Close)
	}
	closing.Wait()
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
	sender, err := connect(ctx, c, c.options.Protocol.NewSender)
	if err == nil && sender.Flavor() == Artemis && guardOf(sender) == nil {
		sender.Close()
		return nil, errUnguarded
	}
	return sender, err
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
