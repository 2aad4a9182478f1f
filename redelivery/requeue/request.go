package requeue

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math"

	"redeliver/dlq"
	"redeliver/redelivery/move"
	"redeliver/redelivery/policy"
)

// Request asks for a queue's messages to be put back clean. With no other source, that is its backlog.
type Request struct {
	Queue string
	// FromDead takes the queue's dead letters, and FromQueue those of its messages that lie in another queue.
	FromDead  bool
	FromQueue string
	// To is where they go instead of Queue.
	To     string
	Filter dlq.Filter
	// AllReasons takes the broker's duplicates too, and expired and stale dead letters, as naming those in
	// Filter.Reasons does.
	AllReasons bool
	// Limit and PerSecond are 0 for no limit.
	Limit     int
	PerSecond float64
	// ReleaseHeld closes the connections that hold messages of the backlog. It needs management.
	ReleaseHeld bool
	// Unattended says that nobody decides by the plan, so it need not count a long source to its end.
	Unattended bool
}

func (r Request) backlog() bool { return !r.FromDead && r.FromQueue == "" }

// whole reports whether the request is for everything that the queue has waiting.
func (r Request) whole() bool { return r.backlog() && r.To == "" && r.Filter.Empty() && r.Limit == 0 }

// note tells a rerun of the same request from another.
func (r Request) note() string {
	filter, _ := json.Marshal(r.Filter)
	return fmt.Sprintf("request %x", sha256.Sum256(fmt.Appendf(filter, "%d %s", r.Limit, r.To)))
}

func (r Request) check(m move.Mover) error {
	for _, name := range []string{r.Queue, cmp.Or(r.FromQueue, r.Queue), cmp.Or(r.To, r.Queue)} {
		if err := policy.CheckQueueName(name); err != nil {
			return move.Refuse("%w", err)
		}
	}
	switch {
	case m.Layout.Reserved(r.Queue):
		return move.Refuse("%s is not a work queue: name the queue that the messages belong in, "+
			"and add --from dead or --from-queue", r.Queue)
	case m.Layout.Reserved(r.To):
		return move.Refuse("--to %s is an intake, hold or dead-letter queue", r.To)
	case r.FromDead && r.FromQueue != "":
		return move.Refuse("--from dead and --from-queue %s are two sources: name one", r.FromQueue)
	case r.FromQueue == cmp.Or(r.To, r.Queue) || r.FromQueue == r.Queue:
		return move.Refuse("--from-queue %s must be neither the queue itself nor the target", r.FromQueue)
	case r.FromDead && r.Queue == policy.UnknownQueue && r.To == "":
		return move.Refuse("the messages in %s have no known queue: name one with --to", m.Layout.DeadLetterOf(r.Queue))
	case r.Limit < 0:
		return move.Refuse("--limit %d is negative", r.Limit)
	case r.PerSecond < 0 || math.IsNaN(r.PerSecond) || r.PerSecond > 1e9:
		return move.Refuse("--rate %v is not a number of messages a second", r.PerSecond)
	case r.ReleaseHeld && !r.backlog():
		return move.Refuse("--release-held is for the backlog of %s, not for another source", r.Queue)
	case r.ReleaseHeld && !m.Broker.Managed():
		return move.Refuse("--release-held needs --management or broker.management. "+
			"Without it, stop the consumers of %s, requeue, and start them", r.Queue)
	}
	return nil
}
