package broker

import "context"

// Dialect knows one broker, whatever the protocol.
type Dialect interface {
	Name() string
	// DefaultDeadLetterQueue is where a stock broker puts failures.
	DefaultDeadLetterQueue() string
	// IsDuplicateCause recognises the broker's words for a second copy of a message that it has delivered already.
	IsDuplicateCause(cause string) bool

	// Browse serves Client.Browse. It keeps the queue from harm, and adds what it finds out to result.
	Browse(ctx context.Context, client *Client, options BrowseOptions, result *BrowseResult, visit Visitor) error
	// ExplainUnseen says why a browse showed only seen of a queue's messages.
	ExplainUnseen(seen int, queue QueueStats) string
	// QueueStats asks over the messaging connection. It returns ErrUnavailable if the broker cannot be asked so.
	QueueStats(ctx context.Context, client *Client, queue string) (QueueStats, error)
	// CurrentNumber is below the Message.Number of all that reaches a queue later, or 0 where none is shown.
	CurrentNumber(ctx context.Context, client *Client) (int64, error)
	// SetAsideQueue names the queue that holds what the broker has set aside from queue, or is "" if none does.
	SetAsideQueue(ctx context.Context, client *Client, queue string) (string, error)

	// CheckDeadLetterQueue returns an ExposedError if reading queue could make the broker delete a message.
	CheckDeadLetterQueue(ctx context.Context, client *Client, queue string) error
	// CheckHandBack fails if handing a message back again and again would take it out of queue.
	CheckHandBack(ctx context.Context, client *Client, queue string) error
}
