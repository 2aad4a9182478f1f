package drain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"redeliver/broker"
	"redeliver/dlq/transfer"
	"redeliver/redelivery"
	"redeliver/redelivery/move"
	"redeliver/redelivery/policy"
	"redeliver/redelivery/schedule"
)

// Request asks for a queue's schedule and intake to be emptied, or those of all queues if Queue is "".
type Request struct {
	Queue string
	// DeadLetter sends everything to the dead-letter queues, and nothing back.
	DeadLetter bool
}

// Plan is what a drain is about to empty.
type Plan struct {
	Broker    string     `json:"broker"`
	Schedules []Schedule `json:"schedules"`
	Intakes   []Intake   `json:"intakes"`
	Notes     []string   `json:"notes"`

	mover   move.Mover
	rules   redelivery.Rules
	request Request
	// setAside tells of what the plan's own look made the broker move.
	setAside []string
}

// Schedule is one queue's retries in Redis.
type Schedule struct {
	Queue   string `json:"queue"`
	Retries int    `json:"retries"`
	Target  string `json:"target"`
}

// Intake is the failures in one intake.
type Intake struct {
	Intake string `json:"intake"`
	move.Count
}

// NewPlan says what a request would move. It needs a Schedule.
func NewPlan(ctx context.Context, m move.Mover, policies *policy.Set, request Request) (*Plan, error) {
	rules := redelivery.Rules{Layout: m.Layout, Queues: policies}
	p := &Plan{Broker: m.Broker.Address(), mover: m, rules: rules, request: request}
	if request.Queue != "" {
		if err := m.CheckOrigin(request.Queue); err != nil {
			return nil, err
		}
	}
	server, err := m.Broker.Connect(ctx)
	if err != nil {
		return nil, err
	}
	if err := p.rules.CheckIntake(server); err != nil {
		return nil, move.Refuse("%w", err)
	}
	p.Notes = m.ProtocolNotes(server)
	stats, err := p.stats(ctx)
	if err != nil {
		return nil, err
	}
	if request.Queue == "" {
		stats, err = withUnlisted(ctx, m.Schedule, stats)
		if err != nil {
			p.Notes = append(p.Notes, fmt.Sprintf("Retries that no index points to may be missing here: %v.", err))
		}
	}
	for _, queue := range stats {
		if queue.Records() > 0 || request.Queue != "" {
			sample := redelivery.Decision{Queue: queue.Queue, Message: &broker.Message{}, FirstFailure: queue.Now}
			target, _ := p.route(sample, queue.Now)
			p.Schedules = append(p.Schedules, Schedule{queue.Queue, queue.Records(), target})
		}
	}
	intakes, err := p.intakes(ctx, stats)
	if err != nil {
		return nil, err
	}
	for _, intake := range intakes {
		snapshot, err := p.emptying(intake, time.Time{}).Snapshot(ctx)
		if err != nil {
			return nil, err
		}
		if snapshot.SetAside > 0 {
			p.setAside = append(p.setAside, move.DescribeSetAside(snapshot.SetAside, intake))
		}
		p.Intakes = append(p.Intakes, Intake{intake, move.CountOf(snapshot, 0)})
	}
	p.Notes = append(p.Notes, p.setAside...)
	return p, nil
}

func (p *Plan) stats(ctx context.Context) ([]schedule.QueueStats, error) {
	if p.request.Queue != "" {
		return p.mover.Schedule.Stats(ctx, p.request.Queue)
	}
	return p.mover.Schedule.Stats(ctx)
}

// queueFinder is the part of a schedule that withUnlisted reads.
type queueFinder interface {
	FindQueues(context.Context) ([]string, error)
	Stats(context.Context, ...string) ([]schedule.QueueStats, error)
}

// withUnlisted adds the queues that have records although Redis's list of queues has lost them. A run drains those
// too. It returns what it has found, even with an error.
func withUnlisted(ctx context.Context, finder queueFinder, stats []schedule.QueueStats) ([]schedule.QueueStats, error) {
	queues, failure := finder.FindQueues(ctx)
	for _, queue := range queues {
		if !slices.ContainsFunc(stats, func(listed schedule.QueueStats) bool { return listed.Queue == queue }) {
			found, err := finder.Stats(ctx, queue)
			stats, failure = append(stats, found...), cmp.Or(failure, err)
		}
	}
	return stats, failure
}

// intakes includes those of queues that have a schedule but no policy any more. A wildcard cannot be
// browsed, so management replaces it with names where it can.
func (p *Plan) intakes(ctx context.Context, stats []schedule.QueueStats) ([]string, error) {
	var intakes []string
	if p.request.Queue == "" {
		intakes = p.rules.Intakes()
	}
	for _, queue := range stats {
		intakes = append(intakes, p.rules.Layout.IntakeOf(queue.Queue))
	}
	if slices.ContainsFunc(intakes, policy.IsWildcard) {
		all, err := p.mover.Broker.Admin(ctx).Queues(ctx)
		if err == nil {
			intakes = slices.DeleteFunc(intakes, policy.IsWildcard)
		} else if !errors.Is(err, broker.ErrUnavailable) {
			return nil, err
		}
		for name := range all {
			queue, isIntake := p.rules.Layout.OriginOf(name)
			if _, _, covered := p.rules.Queues.Match(queue); isIntake && covered && !policy.IsWildcard(name) {
				intakes = append(intakes, name)
			}
		}
	}
	slices.Sort(intakes)
	return slices.Compact(intakes), nil
}

// route sends back only what the sidecar itself could have.
func (p *Plan) route(d redelivery.Decision, now time.Time) (string, *broker.Message) {
	if d.GiveUp == "" {
		_, _, covered := p.rules.Queues.Match(d.Queue)
		switch overdue := p.rules.Overdue(d, now); {
		case !covered || p.rules.Layout.Reserved(d.Queue):
			d.GiveUp = policy.NoPolicy
		case overdue != "":
			d.GiveUp = overdue
		case p.request.DeadLetter:
			d.GiveUp = policy.NotRetryable
		default:
			return d.Queue, d.Redelivery()
		}
	}
	return p.rules.DeadLetterQueue(d.Queue), d.DeadLetter(now)
}

func (p *Plan) emptying(intake string, firstRun time.Time) *transfer.Transfer {
	t := &transfer.Transfer{Broker: p.mover.Broker, Source: intake}
	t.Route = func(delivery *broker.Delivery) (string, *broker.Message) {
		now := time.Now()
		return p.route(p.rules.Decide(delivery, now, firstRun), now)
	}
	if p.rules.Layout.SharedIntake == "" {
		return t
	}
	t.Epoch = firstRun
	t.Prepare = func(ctx context.Context) error {
		return p.rules.LoadFirstContents(ctx, p.mover.Reader, p.mover.Schedule)
	}
	if p.request.Queue != "" {
		t.Leave = func(delivery *broker.Delivery) string {
			if p.rules.Decide(delivery, time.Now(), firstRun).Queue != p.request.Queue {
				return move.LeftOtherQueue
			}
			return ""
		}
	}
	return t
}
