package broker

import (
	"context"

	"redeliver/broker/check"
)

// Dialect knows one broker, whatever the protocol.
type Dialect interface {
	Checker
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

// Checker judges a broker's set-up, and words the fixes.
type Checker interface {
	// CheckBroker adds the checks that hold for all queues. canProbe means that a probe has made a round trip.
	CheckBroker(ctx context.Context, setUp SetUp, canProbe bool, checks *check.List)
	// CheckQueue adds the checks of one queue. It creates none.
	CheckQueue(ctx context.Context, setUp SetUp, names QueueNames, checks *check.List)
	// RouteFailures is the configuration that sends a queue's failures to its intake.
	RouteFailures(setUp SetUp, names QueueNames) string
	// Grant is the configuration that gives the role `redeliver` rights on a queue, and the right to create it.
	Grant(queue string, rights ...Right) string
	// FailedIn is a selector's condition that a message failed in queue. It works without ShowsOrigin.
	FailedIn(queue string) string
	Advice() Advice
}

// SetUp is what a Checker is to judge.
type SetUp struct {
	Client *Client
	Server Server
	// Stats has every queue by name. It is nil without working management.
	Stats map[string]QueueStats
	// FromHandler means that consumers send their failures to the intake, and the broker gets only what escapes them.
	FromHandler bool
	// Scratch is where probes may be sent.
	Scratch QueueNames
	// Intakes lists the configured intakes, or patterns for them.
	Intakes []string
	// An intake's name is its queue's between IntakePrefix and IntakeSuffix, unless SharedIntake is set.
	IntakePrefix, IntakeSuffix, SharedIntake string
}

// QueueNames are a user's queue and those that serve it. They are patterns if Wildcard is set.
type QueueNames struct {
	Work, Intake, DeadLetter, Hold string
	Wildcard                       bool
}

// Right is a permission on a queue, spelled as a verb.
type Right string

const (
	Read  Right = "read"
	Write Right = "send to"
)

// Advice is a broker's own wording for the checks that all brokers share.
type Advice struct {
	// ManagementPath is where a stock broker serves Jolokia.
	ManagementPath string
	// Consumers lists the settings that an application needs.
	Consumers string
	// SendGuard says what Client.Connect proves, if that is a fact about the account and not about the protocol.
	SendGuard string
	// HidesOriginOver names the protocol that lacks ShowsOrigin, if one does, and OwnIntakes is the way round that.
	HidesOriginOver, OwnIntakes string
}
