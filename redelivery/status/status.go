// Package status reads the state of the queues, and finds their problems.
package status

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"redeliver/broker"
	"redeliver/dlq"
	"redeliver/redelivery/policy"
	"redeliver/redelivery/schedule"
)

// Monitor reads the state of the queues. One that is kept between calls notices stalls without
// waiting. It is safe for concurrent use.
type Monitor struct {
	Layout policy.Layout
	// Policies and Schedule are nil when there is no configuration.
	Policies *policy.Set
	Schedule *schedule.Schedule
	Reader   dlq.Reader
	// StallAfter is how long a queue may complete nothing while messages are in flight. Zero is DefaultStallAfter.
	StallAfter time.Duration

	progress progress
}

// Report is the state of all queues at one time.
type Report struct {
	Time   time.Time     `json:"time"`
	Queues []QueueStatus `json:"queues"`
	// Problems is empty if all is well.
	Problems []Problem `json:"problems"`
}

// QueueStatus is the state of one queue. A nil figure is unknown.
type QueueStatus struct {
	Queue string `json:"queue"`
	// Policy is the entry under queues that covers it, or "".
	Policy string `json:"policy"`

	// Waiting counts its retries in Redis, including the Unreadable ones and those being sent.
	Waiting       *int      `json:"waiting"`
	Unreadable    *int      `json:"unreadable"`
	NextDue       time.Time `json:"next_due,omitzero"`
	OldestFailure time.Time `json:"oldest_failure,omitzero"`
	Paused        *bool     `json:"paused"`
	Outage        *bool     `json:"outage"`
	// Left counts the failures that running sidecars cannot carry.
	Left       *int   `json:"left_on_broker"`
	LeftReason string `json:"left_reason,omitempty"`

	Dead  *int `json:"dead"`
	Depth *int `json:"depth"`
	// DeadAtLeast and DepthAtLeast mark a count that stopped early.
	DeadAtLeast  bool `json:"dead_at_least,omitempty"`
	DepthAtLeast bool `json:"depth_at_least,omitempty"`
	// Intake is the depth of its intake, which may be shared. Parked is that of its hold queue.
	Intake    *int  `json:"intake"`
	Parked    *int  `json:"parked"`
	InFlight  *int  `json:"in_flight"`
	Consumers *int  `json:"consumers"`
	Stalled   *bool `json:"stalled"`
}

// Status reads the named queues, or all that are known. A server that fails is a Problem, and its figures are
// unknown. It watches an intake whose messages lie still for StallAfter.
func (m *Monitor) Status(ctx context.Context, queues ...string) Report {
	status, managed := m.read(ctx, queues)
	if !managed {
		status.failed("the broker", m.countByBrowsing(ctx, status.Queues))
	}
	m.findUnshown(ctx, &status)
	m.findSharers(ctx, &status)
	return status
}

// Glance is a Status for callers that come often and cannot wait. It gives Redis and management
// only so long. It browses only without management, and for at most browseUpTo queues.
func (m *Monitor) Glance(ctx context.Context, timeout time.Duration, browseUpTo int, queues ...string) Report {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no answer in %s", timeout))
	defer cancel()
	status, _ := m.read(ctx, queues)
	if !m.Reader.Broker.Managed() && len(status.Queues) <= browseUpTo {
		counting, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
		defer cancel()
		status.failed("the broker", m.countByBrowsing(counting, status.Queues))
	}
	return status
}

// read asks Redis and management side by side, and reports whether management answered.
func (m *Monitor) read(ctx context.Context, queues []string) (status Report, managed bool) {
	awaitBroker, awaitRedis := begin(ctx, m.readBroker), begin(ctx, m.readSchedule)
	inRedis, redisErr := awaitRedis()
	status = Report{Time: time.Now(), Queues: []QueueStatus{}, Problems: []Problem{}}
	onBroker, err := awaitBroker()
	status.failed("management", err)
	status.failed("Redis", redisErr)
	m.describe(&status, queues, onBroker, inRedis)
	return status, onBroker != nil
}

// describe adds the named queues, or all that are known. A nil map is a server that was not read.
func (m *Monitor) describe(
	status *Report, queues []string, onBroker map[string]broker.QueueStats, inRedis map[string]schedule.QueueStats,
) {
	named := len(queues) > 0
	if !named {
		queues = m.knownQueues(onBroker, inRedis)
	}
	for _, queue := range queues {
		q := QueueStatus{Queue: queue}
		if m.Policies != nil {
			_, q.Policy, _ = m.Policies.Match(queue)
		}
		if err := inRedis[queue].Err; err != nil {
			status.failed("the schedule of "+queue, err)
		} else if inRedis != nil {
			q.fillFromSchedule(inRedis[queue], status.Time)
		}
		if onBroker != nil {
			m.fillFromBroker(&q, onBroker)
		}
		status.Queues = append(status.Queues, q)
		status.Problems = append(status.Problems, m.problemsOf(q, onBroker, named)...)
	}
}

func (s *Report) failed(server string, err error) {
	if err != nil {
		text := fmt.Sprintf("cannot read %s: %v", server, err)
		s.Problems = append(s.Problems, Problem{Kind: Unreachable, Text: text, Fix: "redeliver doctor"})
	}
}

// readBroker returns nil without management.
func (m *Monitor) readBroker(ctx context.Context) (map[string]broker.QueueStats, error) {
	queues, err := m.Reader.Broker.Admin(ctx).Queues(ctx)
	if errors.Is(err, broker.ErrUnavailable) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	m.progress.note(queues, time.Now())
	return queues, nil
}

func (m *Monitor) readSchedule(ctx context.Context) (map[string]schedule.QueueStats, error) {
	if m.Schedule == nil {
		return nil, nil
	}
	all, err := m.Schedule.Stats(ctx)
	if err != nil {
		return nil, err
	}
	byQueue := map[string]schedule.QueueStats{}
	for _, stats := range all {
		byQueue[stats.Queue] = stats
	}
	return byQueue, nil
}

// covers reports whether a queue is this configuration's. With no configuration, all the user's are.
func (m *Monitor) covers(queue string) bool {
	if m.Layout.Reserved(queue) || m.Policies == nil {
		return !m.Layout.Reserved(queue)
	}
	_, _, covered := m.Policies.Match(queue)
	return covered
}

func (m *Monitor) knownQueues(
	onBroker map[string]broker.QueueStats, inRedis map[string]schedule.QueueStats,
) []string {
	known := map[string]bool{}
	if m.Policies != nil {
		for _, pattern := range m.Policies.Patterns() {
			known[pattern] = !policy.IsWildcard(pattern)
		}
	}
	for queue, stats := range inRedis {
		known[queue] = m.covers(queue) || stats.Records()+stats.Left.Count > 0 || stats.Paused || stats.Err != nil
	}
	deadLetters := policy.Layout{Intake: m.Layout.DeadLetter}
	for name, figures := range onBroker {
		known[name] = known[name] || m.covers(name)
		queue, isDead := deadLetters.OriginOf(name)
		ours := m.covers(queue) || queue == policy.UnknownQueue || m.Layout.SharedIntake != ""
		if isDead && figures.Depth > 0 && ours {
			known[queue] = true
		}
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(known)), func(queue string) bool { return !known[queue] })
}

func (q *QueueStatus) fillFromSchedule(stats schedule.QueueStats, now time.Time) {
	q.Waiting, q.Unreadable, q.Left = new(stats.Records()), &stats.Quarantined, &stats.Left.Count
	q.Paused, q.Outage, q.LeftReason = &stats.Paused, &stats.Held, stats.Left.Reason
	// Redis's clock may differ from this host's.
	here := func(t time.Time) time.Time {
		if t.IsZero() {
			return t
		}
		return now.Add(t.Sub(stats.Now))
	}
	q.NextDue, q.OldestFailure = here(stats.NextDue), here(stats.OldestFailure)
}

func (m *Monitor) fillFromBroker(q *QueueStatus, onBroker map[string]broker.QueueStats) {
	own := onBroker[broker.BareName(q.Queue)]
	q.Depth, q.InFlight, q.Consumers = &own.Depth, &own.InFlight, &own.Consumers
	q.Dead = new(onBroker[m.Layout.DeadLetterOf(q.Queue)].Depth)
	q.Intake = new(onBroker[m.Layout.IntakeOf(q.Queue)].Depth)
	q.Parked = new(onBroker[m.Layout.HoldOf(q.Queue)].Depth)
	q.Stalled = m.progress.stalled(own, m.stallAfter())
}

// begin starts read, and returns a function that waits for it no longer than ctx lasts.
func begin[Value any](ctx context.Context, read func(context.Context) (Value, error)) func() (Value, error) {
	var value Value
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		value, err = read(ctx)
	}()
	return func() (none Value, _ error) {
		select {
		case <-done:
		case <-ctx.Done():
		}
		// If both have ended, read may have done so in time, while the caller waited for another.
		select {
		case <-done:
			return value, err
		default:
			return none, context.Cause(ctx)
		}
	}
}
