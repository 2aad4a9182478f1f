package requeue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"redeliver/broker"
	"redeliver/dlq/transfer"
	"redeliver/redelivery/move"
)

// Plan is what a requeue is about to do.
type Plan struct {
	Broker string `json:"broker"`
	Queue  string `json:"queue"`
	Source string `json:"source"`
	// Via is the hold queue, if the messages pass through it, and Parked is what an earlier run left there.
	Via    string     `json:"via,omitempty"`
	Parked move.Count `json:"parked,omitzero"`
	Target string     `json:"target"`
	move.Count
	// Depth is the broker's own count of the source, or nil without management.
	Depth *int `json:"depth"`
	// Retries is how many waiting in Redis become due, or nil if Redis is not asked.
	Retries *int `json:"retries"`
	// Holders are the connections that hold messages of the backlog, as far as management shows them.
	Holders []broker.Connection `json:"holders"`
	Release bool                `json:"release_held"`
	Notes   []string            `json:"notes"`

	mover    move.Mover
	request  Request
	server   broker.Server
	take     *transfer.Transfer
	snapshot *transfer.Snapshot
	// unfinished means that an interrupted run may have made the broker dead-letter messages.
	unfinished bool
}

// NewPlan says what a request would do. Its error is a RequestError if the request is at fault.
func NewPlan(ctx context.Context, m move.Mover, request Request) (*Plan, error) {
	if request.To == request.Queue {
		request.To = ""
	}
	if err := request.check(m); err != nil {
		return nil, err
	}
	server, err := m.Broker.Connect(ctx)
	if err != nil {
		return nil, err
	}
	p := &Plan{
		Queue: request.Queue, Target: cmp.Or(request.To, request.Queue), Release: request.ReleaseHeld,
		Notes: m.ProtocolNotes(server), Broker: m.Broker.Address(), mover: m, request: request, server: server,
	}
	if !request.ReleaseHeld {
		if _, err := m.Broker.Admin(ctx).Dialect(); err != nil && !errors.Is(err, broker.ErrUnavailable) {
			p.mover.Broker = m.Broker.WithoutAdmin()
			p.note(fmt.Sprintf("Going on without management: %v", err))
		}
	}
	p.take = p.taking()
	p.Source = p.take.Source
	snapshot := p.take.Snapshot
	if request.Unattended {
		snapshot = p.take.Preview
	}
	if p.snapshot, err = snapshot(ctx); err != nil {
		return nil, err
	}
	p.Count, p.Depth = move.CountOf(p.snapshot, request.Limit), p.snapshot.Depth
	if p.snapshot.SetAside > 0 {
		p.note(move.DescribeSetAside(p.snapshot.SetAside, p.Source))
	}
	if err := p.checkNames(ctx); err != nil {
		return nil, err
	}
	if request.backlog() {
		err = p.addBacklog(ctx)
	} else if p.AtLeast && (request.FromQueue != "" || !request.Filter.Empty()) && server.HandBackMarks {
		p.note(fmt.Sprintf("The broker shows only the start of %s. To get past many messages that stay, "+
			"%s must receive them, which marks them redelivered. AMQP does not.", p.Source, m.Broker.Driver().Name))
	}
	return p, err
}

// checkNames catches a mistyped name where management can.
func (p *Plan) checkNames(ctx context.Context) error {
	admin := p.mover.Broker.Admin(ctx)
	_, err := admin.Queue(ctx, p.Target)
	noTarget := errors.Is(err, broker.ErrNoQueue)
	switch {
	case errors.Is(err, broker.ErrUnavailable):
	case err != nil && !noTarget:
		return err
	case p.snapshot.Missing && p.request.FromDead && noTarget:
		return fmt.Errorf("the broker has neither a queue %s nor %s", p.Target, p.Source)
	case p.snapshot.Missing && !p.request.FromDead:
		// A broker may delete a queue that an interrupted run has emptied.
		if _, err := admin.Queue(ctx, cmp.Or(p.Via, p.Source)); err != nil {
			return fmt.Errorf("the broker has no queue %s", p.Source)
		}
	case noTarget:
		p.note(fmt.Sprintf("There is no queue %s yet; the broker will be asked to create it.", p.Target))
	}
	return nil
}

func (p *Plan) addBacklog(ctx context.Context) error {
	back := p.returning()
	parked, err := back.Snapshot(ctx)
	if err != nil {
		return err
	}
	parked.Wanted += parked.Unsupported
	p.Parked = move.CountOf(parked, 0)
	if p.Via == "" && parked.Wanted > 0 {
		return fmt.Errorf("%s holds messages of an interrupted requeue: finish that first, without --to", back.Source)
	}
	if p.server.CrashDeadLetters {
		notes, err := p.mover.Broker.Admin(ctx).Queue(ctx, p.mover.LockQueue(p.Queue))
		p.unfinished = notes.Depth > 0
		if err != nil && !errors.Is(err, broker.ErrNoQueue) && !errors.Is(err, broker.ErrUnavailable) {
			return err
		}
	}
	if p.mover.Schedule != nil && p.request.whole() {
		p.addRetries(ctx)
	}
	p.Holders, err = p.holders(ctx)
	if p.Release && len(p.Holders) > 0 && p.server.CrashDeadLetters {
		p.note(fmt.Sprintf("%s counts a closed connection as a failed delivery, "+
			"so it may move what they hold to its dead-letter address.", p.server.Name()))
	}
	return err
}

func (p *Plan) addRetries(ctx context.Context) {
	stats, err := p.mover.Schedule.Stats(ctx, p.Queue)
	if err != nil {
		p.note(fmt.Sprintf("Redis cannot be reached, so the retries waiting there may stay as they are: %v", err))
		return
	}
	p.Retries = &stats[0].Waiting
	if stats[0].Paused {
		p.note("The queue's retries are paused, and go out only after `redeliver resume`.")
	}
}

// holders returns none where there is no management to show them.
func (p *Plan) holders(ctx context.Context) ([]broker.Connection, error) {
	if p.snapshot.Missing {
		return nil, nil
	}
	connections, err := p.mover.Broker.Admin(ctx).Connections(ctx, p.Queue)
	if errors.Is(err, broker.ErrUnavailable) {
		return nil, nil
	}
	return slices.DeleteFunc(connections, func(c broker.Connection) bool { return c.Held == 0 }), err
}

func (p *Plan) note(text string) { p.Notes = append(p.Notes, text) }

// Empty reports whether the plan is sure that there is nothing to do, or to complain of.
func (p *Plan) Empty() bool {
	if !p.request.backlog() {
		return p.None()
	}
	seesHeld := p.server.BrowseShowsHeld || p.mover.Broker.Managed()
	noRetries := p.mover.Schedule == nil || !p.request.whole() || p.Retries != nil && *p.Retries == 0
	return p.None() && !p.unfinished && p.Parked.None() && seesHeld && len(p.Holders) == 0 && noRetries
}
