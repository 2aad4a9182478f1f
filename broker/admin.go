package broker

import (
	"context"
	"errors"
	"strings"
)

var (
	// ErrUnavailable means that there is no way to ask the broker this.
	ErrUnavailable = errors.New("management is not configured")
	// ErrNoQueue means that the broker has no queue of that name.
	ErrNoQueue = errors.New("no such queue")
)

// Admin is a broker's management. It sees what no messaging protocol shows, and moves what none can carry.
type Admin interface {
	// Dialect says which broker answers.
	Dialect() (Dialect, error)
	// Queue returns one queue's figures, or ErrNoQueue.
	Queue(ctx context.Context, name string) (QueueStats, error)
	// Queues returns the figures of all queues, by name.
	Queues(ctx context.Context) (map[string]QueueStats, error)
	// Connections lists who consumes a queue, those that hold most first.
	Connections(ctx context.Context, queue string) ([]Connection, error)
	// Disconnect has the broker drop a connection and take back what it holds. One that has gone is no error.
	Disconnect(ctx context.Context, connection Connection) error
	// Move has the broker move messages, unconverted, and returns the ids of those that it found. The ids are as a
	// connection with these capabilities shows them.
	Move(ctx context.Context, seenBy Capabilities, from, to string, ids ...string) ([]string, error)
}

// QueueStats are the broker's own figures. The counters start afresh when it restarts.
type QueueStats struct {
	Name string
	// Depth includes InFlight, which are those that consumers hold.
	Depth, InFlight int
	Enqueued        int
	// Dequeued counts those that consumers finished with, for better or worse.
	Dequeued int
	// Killed counts those of them that the broker dead-lettered, where it counts that.
	Killed    int
	Consumers int
	Paused    bool
	// BrowseLimit is the most that a browse shows, or 0 where the broker does not say.
	BrowseLimit int
	// Cached means that the broker dispatches from a cache in front of its store.
	Cached bool
	// Address, Multicast and Filter say how a broker with addresses binds the queue to one.
	Address   string
	Multicast bool
	Filter    string
	// A queue with either of these may drop what it is sent.
	Disabled, PurgeOnNoConsumers bool
}

// Managed reports whether management is configured.
func (c *Client) Managed() bool { return c.findAdmin != nil }

// WithoutAdmin returns a Client on the same connections that does not use management.
func (c *Client) WithoutAdmin() *Client { return &Client{pool: c.pool} }

// Admin finds the active broker's management, for one job: a broker that has since become the standby would report
// every queue as missing. If there is none, each method says why.
func (c *Client) Admin(ctx context.Context) Admin {
	if !c.Managed() {
		return noAdmin{ErrUnavailable}
	}
	admin, err := c.findAdmin(ctx)
	if err != nil {
		return noAdmin{err}
	}
	return admin
}

// MoveByID is Admin.Move for ids that this client was shown.
func (c *Client) MoveByID(ctx context.Context, from, to string, ids ...string) ([]string, error) {
	server, err := c.Server(ctx)
	if err != nil {
		return nil, err
	}
	return c.Admin(ctx).Move(ctx, server.Capabilities, from, to, ids...)
}

// QueueStats asks management or, with none, the broker itself. A missing queue has all figures at zero.
func (c *Client) QueueStats(ctx context.Context, queue string) (QueueStats, error) {
	stats, err := c.Admin(ctx).Queue(ctx, queue)
	if errors.Is(err, ErrNoQueue) {
		return stats, nil
	}
	if !errors.Is(err, ErrUnavailable) {
		return stats, err
	}
	server, err := c.Server(ctx)
	if err != nil {
		return stats, err
	}
	return server.QueueStats(ctx, c, queue)
}

// MoveEach serves Admin.Move. It stops at the first error.
func MoveEach(ids []string, move func(id string) (found bool, err error)) (moved []string, err error) {
	for _, id := range ids {
		found, err := move(id)
		if err != nil {
			return moved, err
		}
		if found {
			moved = append(moved, id)
		}
	}
	return moved, nil
}

// JMSID spells an id as management knows it. A broker puts "ID:" in front of an AMQP producer's id that lacks it.
func JMSID(id string) string { return "ID:" + strings.TrimPrefix(id, "ID:") }

type noAdmin struct{ err error }

func (a noAdmin) Dialect() (Dialect, error)                                 { return nil, a.err }
func (a noAdmin) Queue(context.Context, string) (QueueStats, error)         { return QueueStats{}, a.err }
func (a noAdmin) Queues(context.Context) (map[string]QueueStats, error)     { return nil, a.err }
func (a noAdmin) Connections(context.Context, string) ([]Connection, error) { return nil, a.err }
func (a noAdmin) Disconnect(context.Context, Connection) error              { return a.err }

func (a noAdmin) Move(context.Context, Capabilities, string, string, ...string) ([]string, error) {
	return nil, a.err
}
