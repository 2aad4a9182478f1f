package status

import (
	"fmt"
	"time"

	"redeliver/broker"
	"redeliver/redelivery/move"
	"redeliver/redelivery/policy"
	"redeliver/redelivery/report"
)

// Problem is something in a Report that needs a person.
type Problem struct {
	Kind  ProblemKind `json:"kind"`
	Queue string      `json:"queue,omitempty"`
	Text  string      `json:"text"`
	Fix   string      `json:"fix"`
}

// ProblemKind names a Problem for programs.
type ProblemKind string

// The kinds of Problem.
const (
	Unreachable    ProblemKind = "unreachable"
	StalledQueue   ProblemKind = "stalled"
	NoConsumer     ProblemKind = "no-consumer"
	Overdue        ProblemKind = "overdue"
	Unsent         ProblemKind = "unsent"
	StalledIntake  ProblemKind = "intake-stalled"
	Unlisted       ProblemKind = "unlisted"
	BrokerDLQ      ProblemKind = "broker-dlq"
	LeftOnBroker   ProblemKind = "left-on-broker"
	Unseen         ProblemKind = "unseen"
	SetAside       ProblemKind = "set-aside"
	NotCovered     ProblemKind = "no-policy"
	UnreadableData ProblemKind = "unreadable"
	NoSidecar      ProblemKind = "no-sidecar"
	TwoSchedules   ProblemKind = "two-schedules"
	ParkedBacklog  ProblemKind = "parked"
	NoSuchQueue    ProblemKind = "no-such-queue"
)

// overdueAfter is how late a retry must be before its queue is watched for releases.
const overdueAfter = 10 * time.Second

func isSet(flag *bool) bool { return flag != nil && *flag }

func (m *Monitor) problemsOf(q QueueStatus, r *reading, named bool) []Problem {
	problems, onBroker := m.releaseProblems(q, r), r.onBroker
	add := func(kind ProblemKind, text, fix string) {
		problems = append(problems, Problem{kind, q.Queue, text, fix})
	}
	some := func(count *int) bool { return count != nil && *count > 0 }
	argument, intake := report.ShellWord(q.Queue), m.Layout.IntakeOf(q.Queue)

	if isSet(q.Stalled) {
		add(StalledQueue, fmt.Sprintf("stalled: %s in flight, and none was completed in %s",
			report.Messages(*q.InFlight, "is", "are"), policy.FormatDuration(m.stallAfter())),
			"if its consumers sleep in a back-off: redeliver requeue --release-held "+argument)
	}
	own, exists := onBroker[broker.BareName(q.Queue)]
	// A requeue holds its lock as a consumer.
	requeuing := onBroker[move.Mover{Layout: m.Layout}.LockQueue(q.Queue)].Consumers > 0
	unread := q.Policy != "" && own.Depth > 0 && own.Consumers == 0 && !requeuing
	if onBroker != nil && isSet(m.stalled(r, watch{NoConsumer, q.Queue}, unread, own.Dequeued)) {
		add(NoConsumer, report.Messages(own.Depth, "waits", "wait")+" in the queue, and it has no consumer",
			"start its consumers")
	}
	if some(q.Left) {
		add(LeftOnBroker, fmt.Sprintf("%d failures are left intact in %s, "+
			"because they cannot be carried unchanged. The latest: %s",
			*q.Left, intake, q.LeftReason), m.wayOut(q.Queue))
	}
	if some(q.Waiting) && q.Policy == "" {
		add(NotCovered,
			fmt.Sprintf("%d retries wait in Redis, but no policy covers the queue, so none is sent", *q.Waiting),
			"list it under queues again, or: redeliver drain "+argument)
	}
	if some(q.Unreadable) {
		add(UnreadableData, fmt.Sprintf("%d records in Redis cannot be read, or cannot be sent "+
			"(too large, or not over this protocol), and are kept aside", *q.Unreadable),
			"the sidecar's log says why. For those that cannot be read, "+
				"run the newest redeliver that has used this Redis")
	}
	problems = append(problems, m.intakeProblems(q, r)...)
	if figures := onBroker[m.Layout.HoldOf(q.Queue)]; figures.Depth > 0 && figures.Consumers == 0 && !requeuing {
		add(ParkedBacklog, fmt.Sprintf("an interrupted requeue left %d messages in %s", figures.Depth, figures.Name),
			"redeliver requeue "+argument)
	}
	unheardOf := named && q.Policy == "" && !exists && !some(q.Waiting) && !some(q.Dead)
	if unheardOf && onBroker != nil {
		add(NoSuchQueue, "the broker has no such queue", "check its spelling")
	} else if unheardOf && m.Policies != nil && q.Queue != policy.UnknownQueue {
		add(NoSuchQueue, "no policy covers it", "check its spelling")
	}
	return problems
}

// releaseProblems finds what keeps a queue's retries in Redis after they are due.
func (m *Monitor) releaseProblems(q QueueStatus, r *reading) []Problem {
	if q.Waiting == nil {
		return nil
	}
	stats := r.inRedis[q.Queue]
	if unsent := stats.Unsent; unsent.Target != "" {
		text := fmt.Sprintf("its messages cannot be sent to %s, and are kept: %s", unsent.Target, unsent.Reason)
		fix := "make room in " + unsent.Target + " if it is full. redeliver doctor checks that it may be sent to"
		return []Problem{{Unsent, q.Queue, text, fix}}
	}
	// A backlog that is being worked off is late too, so lateness alone is no Problem.
	late := stats.Now.Sub(stats.ClaimableAt)
	pending := q.Policy != "" && !stats.ClaimableAt.IsZero() && late > overdueAfter
	if !isSet(m.stalled(r, watch{Overdue, q.Queue}, pending, stats.Released)) {
		return nil
	}
	text := fmt.Sprintf("retries are %s overdue, and no sidecar releases them", policy.Roughly(late.Round(time.Second)))
	return []Problem{{Overdue, q.Queue, text, "redeliver run. If a sidecar is running, its log says what holds it up"}}
}

func (m *Monitor) wayOut(queue string) string {
	way := "the sidecar has the broker move them to " + m.Layout.DeadLetterOf(queue)
	if m.Reader.Broker.Managed() {
		way += "; if they stay, its log says why"
	} else {
		way = "set broker.management, and " + way
	}
	if alternative := m.Reader.Broker.Driver().Alternative; alternative != "" {
		way += ". A sidecar with " + alternative + " can retry most"
	}
	return way + ". Or stop the sidecars, and move them in the broker's console"
}
