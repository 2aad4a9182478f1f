package brokertest

import (
	"context"
	"fmt"
	"slices"

	"redeliver/broker"
	"redeliver/broker/check"
)

type dialect struct{ *Broker }

func (dialect) Name() string                                { return "Memory" }
func (dialect) DefaultDeadLetterQueue() string              { return "DLQ" }
func (dialect) IsDuplicateCause(cause string) bool          { return cause == "duplicate" }
func (dialect) ExplainUnseen(int, broker.QueueStats) string { return "It has a browse limit" }

func (d dialect) Browse(
	ctx context.Context, client *broker.Client, options broker.BrowseOptions,
	result *broker.BrowseResult, visit broker.Visitor,
) error {
	err := client.BrowseOnce(ctx, options, visit)
	if err == nil && d.BrowseLimit > 0 && result.Seen == d.BrowseLimit && len(d.Messages(options.Queue)) > result.Seen {
		result.CutShort = "the broker has a browse limit"
	}
	return err
}

func (dialect) QueueStats(context.Context, *broker.Client, string) (broker.QueueStats, error) {
	return broker.QueueStats{}, broker.ErrUnavailable
}

func (dialect) CurrentNumber(context.Context, *broker.Client) (int64, error)          { return 0, nil }
func (dialect) SetAsideQueue(context.Context, *broker.Client, string) (string, error) { return "", nil }
func (dialect) CheckDeadLetterQueue(context.Context, *broker.Client, string) error    { return nil }
func (dialect) CheckHandBack(context.Context, *broker.Client, string) error           { return nil }

func (dialect) CheckBroker(context.Context, broker.SetUp, bool, *check.List)             {}
func (dialect) CheckQueue(context.Context, broker.SetUp, broker.QueueNames, *check.List) {}

func (dialect) RouteFailures(_ broker.SetUp, names broker.QueueNames) string {
	return "route " + names.Work + " to " + names.Intake
}

func (dialect) Grant(queue string, rights ...broker.Right) string {
	return fmt.Sprint("grant ", rights, queue)
}
func (dialect) FailedIn(queue string) string { return "origin = " + broker.Quote(queue) }

func (dialect) Advice() broker.Advice {
	return broker.Advice{HidesOriginOver: "memory", OwnIntakes: "Remove shared_intake."}
}

type admin struct{ *Broker }

func (a admin) Dialect() (broker.Dialect, error) { return dialect(a), nil }

func (a admin) Queue(ctx context.Context, name string) (broker.QueueStats, error) {
	all, err := a.Queues(ctx)
	stats, exists := all[name]
	if err == nil && !exists {
		err = fmt.Errorf("%w: %s", broker.ErrNoQueue, name)
	}
	return stats, err
}

func (a admin) Queues(context.Context) (map[string]broker.QueueStats, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.down {
		return nil, ErrDown
	}
	all := map[string]broker.QueueStats{}
	for name, q := range a.queues {
		stats := broker.QueueStats{
			Name: name, Depth: len(q.entries), Enqueued: q.enqueued, Dequeued: q.enqueued - len(q.entries),
			BrowseLimit: a.BrowseLimit,
		}
		for _, connection := range a.connections(name) {
			stats.Consumers++
			stats.InFlight += connection.Held
		}
		all[name] = stats
	}
	return all, nil
}

func (a admin) Connections(_ context.Context, name string) ([]broker.Connection, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.connections(name), nil
}

func (a admin) connections(name string) []broker.Connection {
	var entries []broker.Connection
	for _, c := range a.conns {
		if c.reads(name) {
			entries = append(entries, broker.Connection{ID: c.id, Consumers: 1})
		}
	}
	for _, e := range a.entries(name) {
		if e.holder != nil {
			entries = append(entries, broker.Connection{ID: e.holder.id, Held: 1})
		}
	}
	return broker.SumConnections(entries)
}

func (a admin) Disconnect(_ context.Context, connection broker.Connection) error {
	a.change(func() {
		if i := slices.IndexFunc(a.conns, func(c *conn) bool { return c.id == connection.ID }); i >= 0 {
			a.conns[i].end(ErrDown)
		}
	})
	return nil
}

func (a admin) Move(_ context.Context, _ broker.Capabilities, from, to string, ids ...string) ([]string, error) {
	return broker.MoveEach(ids, func(id string) (found bool, err error) {
		a.change(func() {
			entries := a.entries(from)
			i := slices.IndexFunc(entries, func(e *entry) bool { return e.Message.ID == id })
			found = i >= 0 && (entries[i].holder == nil || a.Capabilities.AdminMovesHeld)
			if found {
				a.add(to, entries[i].Delivery)
				a.remove(from, entries[i])
			}
		})
		return found, nil
	})
}
