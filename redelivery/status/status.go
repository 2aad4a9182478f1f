// Package status reads the state of the queues, and finds their problems.
package status

import (
	"cmp"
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
	"redeliver/redelivery/wait"
)

// answerWithin is how long Status waits for one answer of a server.
const answerWithin = 5 * time.Second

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

	stalls stalls
	strays strays
}

// Report is the state of all queues at one time.
type Report struct {
	Time   time.Time     `json:"time"`
	Queues []QueueStatus `json:"queues"`
	// Problems is empty if all is well.
	Problems []Problem `json:"problems"`
	// Notes tell of what may be no concern of these queues.
	Notes []string `json:"notes,omitempty"`
}

// Complete reports whether every server that was asked has answered.
func (s Report) Complete() bool {
	return !slices.ContainsFunc(s.Problems, func(p Problem) bool { return p.Kind == Unreachable })
}

// reading is what the servers said at one time. A nil map is a server that was not read.
type reading struct {
	began, ended time.Time
	brokerFigures
	inRedis map[string]schedule.QueueStats
	// left counts, by intake, the failures that sidecars say they have left there.
	left map[string]int
	// undecided is set if only a later reading can tell whether there is a Problem.
	undecided bool
}

type brokerFigures struct {
	onBroker map[string]broker.QueueStats
	// brokerDLQ names the broker's own dead-letter queue.
	brokerDLQ string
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
// unknown. It watches whatever has work pending and gets none done, for StallAfter.
func (m *Monitor) Status(ctx context.Context, queues ...string) (status Report) {
	awaitLogin := begin(ctx, answerWithin+m.Reader.Broker.FailoverTime(), m.Reader.Broker.Identify)
	var r *reading
	interrupted := wait.Poll(ctx, m.stallAfter()+time.Minute, func() (bool, error) {
		status, r = m.read(ctx, answerWithin, queues)
		return !r.undecided, nil
	})
	status.failed("the queues", interrupted)
	server, err := awaitLogin()
	if err == nil && r.onBroker == nil {
		err = m.countByBrowsing(ctx, server, status.Queues)
	}
	status.failed("the broker", err)
	if err == nil {
		m.findStrays(ctx, answerWithin, &status, r)
		m.findUnshown(ctx, server, &status)
	}
	m.findSharers(ctx, answerWithin, &status)
	return status
}

// Glance is a Status for callers that come often and cannot wait. It gives each step only so long, and finds what
// shows over time by comparing with earlier calls. It counts by browsing only without management, and for at most
// browseUpTo queues.
func (m *Monitor) Glance(ctx context.Context, timeout time.Duration, browseUpTo int, queues ...string) Report {
	status, r := m.read(ctx, timeout, queues)
	if !m.Reader.Broker.Managed() && len(status.Queues) <= browseUpTo {
		counting, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		server, err := m.Reader.Broker.Identify(counting)
		if err == nil {
			err = m.countByBrowsing(counting, server, status.Queues)
		}
		status.failed("the broker", err)
	}
	m.findStrays(ctx, timeout, &status, r)
	m.findSharers(ctx, timeout, &status)
	return status
}

// read asks Redis and management side by side.
func (m *Monitor) read(ctx context.Context, timeout time.Duration, queues []string) (Report, *reading) {
	r := &reading{began: time.Now()}
	awaitBroker, awaitRedis := begin(ctx, timeout, m.readBroker), begin(ctx, timeout, m.readSchedule)
	var brokerErr, redisErr error
	r.inRedis, redisErr = awaitRedis()
	status := Report{Time: time.Now(), Queues: []QueueStatus{}, Problems: []Problem{}}
	r.brokerFigures, brokerErr = awaitBroker()
	r.ended = time.Now()
	status.failed("management", brokerErr)
	status.failed("Redis", redisErr)
	m.describe(&status, queues, r)
	return status, r
}

// describe adds the named queues, or all that are known.
func (m *Monitor) describe(status *Report, named []string, r *reading) {
	queues := named
	if len(named) == 0 {
		queues = m.knownQueues(r.onBroker, r.inRedis)
	}
	r.left = m.leftByIntake(r.inRedis)
	for _, queue := range queues {
		q := QueueStatus{Queue: queue}
		if m.Policies != nil {
			_, q.Policy, _ = m.Policies.Match(queue)
		}
		if err := r.inRedis[queue].Err; err != nil {
			status.failed("the schedule of "+queue, err)
		} else if r.inRedis != nil {
			q.fillFromSchedule(r.inRedis[queue], status.Time)
		}
		if r.onBroker != nil {
			m.fillFromBroker(&q, r)
		}
		status.Queues = append(status.Queues, q)
		status.Problems = append(status.Problems, m.problemsOf(q, r, len(named) > 0)...)
	}
	m.findUnlisted(status, r, named)
	m.stalls.forgetOld()
}

func (s *Report) failed(server string, err error) {
	if err != nil {
		text := fmt.Sprintf("cannot read %s: %v", server, err)
		s.Problems = append(s.Problems, Problem{Kind: Unreachable, Text: text, Fix: "redeliver doctor"})
	}
}

// readBroker returns no figures without management.
func (m *Monitor) readBroker(ctx context.Context) (brokerFigures, error) {
	admin := m.Reader.Broker.Admin(ctx)
	queues, err := admin.Queues(ctx)
	if errors.Is(err, broker.ErrUnavailable) {
		return brokerFigures{}, nil
	}
	if err != nil {
		return brokerFigures{}, err
	}
	dialect, err := admin.Dialect()
	if err != nil {
		return brokerFigures{}, err
	}
	return brokerFigures{queues, dialect.DefaultDeadLetterQueue()}, nil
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
		reported := stats.Left.Count > 0 || stats.Unsent.Target != ""
		known[queue] = m.covers(queue) || stats.Records() > 0 || reported || stats.Paused || stats.Err != nil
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

func (m *Monitor) fillFromBroker(q *QueueStatus, r *reading) {
	onBroker := r.onBroker
	own := onBroker[broker.BareName(q.Queue)]
	q.Depth, q.InFlight, q.Consumers = &own.Depth, &own.InFlight, &own.Consumers
	q.Dead = new(onBroker[m.Layout.DeadLetterOf(q.Queue)].Depth)
	q.Intake = new(onBroker[m.Layout.IntakeOf(q.Queue)].Depth)
	q.Parked = new(onBroker[m.Layout.HoldOf(q.Queue)].Depth)
	q.Stalled = m.stalled(r, watch{StalledQueue, q.Queue}, own.InFlight > 0, own.Dequeued)
}

// begin starts read, and returns a function that waits for it until timeout has passed since then.
func begin[Value any](
	ctx context.Context, timeout time.Duration, read func(context.Context) (Value, error),
) func() (Value, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no answer in %s", timeout))
	var value Value
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		value, err = read(ctx)
		if err != nil {
			err = cmp.Or(context.Cause(ctx), err)
		}
	}()
	return func() (none Value, _ error) {
		defer cancel()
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
