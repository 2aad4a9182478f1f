package status

import (
	"fmt"

	"redeliver/broker"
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

func (m *Monitor) problemsOf(q QueueStatus, onBroker map[string]broker.QueueStats, named bool) []Problem {
	var problems []Problem
	add := func(kind ProblemKind, text, fix string) {
		problems = append(problems, Problem{kind, q.Queue, text, fix})
	}
	some := func(count *int) bool { return count != nil && *count > 0 }
	argument, intake := report.ShellWord(q.Queue), m.Layout.IntakeOf(q.Queue)

	if q.Stalled != nil && *q.Stalled {
		add(StalledQueue, fmt.Sprintf("stalled: %s in flight, and none was completed in %s",
			report.Messages(*q.InFlight, "is", "are"), policy.FormatDuration(m.stallAfter())),
			"if its consumers sleep in a back-off: redeliver requeue "+argument)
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
	if figures := onBroker[intake]; q.Policy != "" && figures.Depth > 0 && figures.Consumers == 0 {
		add(NoSidecar, fmt.Sprintf("%d failures wait in %s, and no sidecar reads it", figures.Depth, intake),
			"redeliver run")
	}
	if figures := onBroker[m.Layout.HoldOf(q.Queue)]; figures.Depth > 0 && figures.Consumers == 0 {
		add(ParkedBacklog, fmt.Sprintf("an interrupted requeue left %d messages in %s", figures.Depth, figures.Name),
			"redeliver requeue "+argument)
	}
	_, exists := onBroker[broker.BareName(q.Queue)]
	unheardOf := named && q.Policy == "" && !exists && !some(q.Waiting) && !some(q.Dead)
	if unheardOf && onBroker != nil {
		add(NoSuchQueue, "the broker has no such queue", "check its spelling")
	} else if unheardOf && m.Policies != nil && q.Queue != policy.UnknownQueue {
		add(NoSuchQueue, "no policy covers it", "check its spelling")
	}
	return problems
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
