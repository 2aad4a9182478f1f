package broker

import (
	"context"
	"fmt"
	"net"
	"strings"

	"redeliver/broker/check"
)

// Driver speaks one protocol over a socket that the Client has dialled.
type Driver struct {
	Name string
	// Schemes has the usual plain one first, and the usual encrypted one second.
	Schemes []Scheme
	// Alters says what the protocol changes of the messages that it carries, or is "" if it changes nothing.
	Alters string
	// Alternative tells an operator which protocol carries what this one leaves on the broker, if one does.
	Alternative string
	// Open logs in. A broker that it does not know is an error.
	Open func(context.Context, Link) (Conn, error)
}

// FallbackError is from a Driver's Open. The Client tries the other driver, and keeps to it if it works.
type FallbackError struct {
	Why    error
	Driver Driver
}

func (e *FallbackError) Error() string { return e.Why.Error() }

// Scheme is one way to start a broker's URL.
type Scheme struct {
	Name string
	Port string
	TLS  bool
}

// Link is an open socket and the login to use on it.
type Link struct {
	net.Conn
	Host     string
	Username string
	Password string
	// Client serves a connection that must ask the broker something over a second one.
	Client *Client
}

// Server is a broker as one protocol reaches it.
type Server struct {
	Dialect
	Capabilities
}

// Conn is a logged-in connection. It serves one purpose for as long as it lasts: it becomes a Sender or a
// Consumer, which is then closed in its place, or it browses, or it probes once.
type Conn interface {
	Server() Server
	// Sender returns an UnsafeError if the broker would lose or alter what it is sent.
	Sender(context.Context) (Sender, error)
	Consume(context.Context, Subscription) (Consumer, error)
	// Browse calls visit on the caller's goroutine, and returns once the broker says that it has shown all.
	Browse(context.Context, BrowseOptions, Visitor) error
	// ProbeWrite asks whether this account may send to queue, and leaves no message there. A no is a RefusedError.
	ProbeWrite(ctx context.Context, queue string) error
	// ProbeFailure sends two probes to a scratch queue, the volatile one first, and fails both as a consumer
	// would. It is the only code that rejects a message, and it selects its own.
	ProbeFailure(ctx context.Context, queue, mark string) error
	Close()
}

// Sender is a connection that sends. It serves one call at a time.
type Sender interface {
	Server() Server
	// Send stores messages durably in queue, and waits for the broker's word on each for as long as the connection
	// lives. It returns one result a message. They may go as one transaction, which can end in ErrNoRoom.
	Send(ctx context.Context, queue string, messages []*Message, inOrder bool) []error
	Alive() bool
	Close()
}

// Product is the name that a broker gives on connecting.
type Product string

// Is reports whether the name has a word, in any case.
func (p Product) Is(word string) bool { return strings.Contains(strings.ToLower(string(p)), word) }

// Unknown is the error for a product that a driver does not know.
func (p Product) Unknown() error {
	return &check.UnsafeError{
		Problem: fmt.Sprintf("the server calls itself %.100q, so redeliver does not know how it treats messages", p),
		Fix:     "Point broker.url at ActiveMQ Classic or Artemis.",
	}
}
