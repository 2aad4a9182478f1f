// Package doctor tries a configuration against the live broker and Redis. It sends probes only to
// its own scratch queue, and takes no message but those and the schedule's marker, which it puts back.
package doctor

import (
	"context"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"redeliver/broker"
	"redeliver/broker/check"
	"redeliver/redelivery"
	"redeliver/redelivery/policy"
	"redeliver/redelivery/schedule"
)

// Scratch is the queue that probes are sent to.
const Scratch = "redeliver.doctor"

const queuesAtOnce = 4

// Doctor is a set-up to be tried.
type Doctor struct {
	Rules             redelivery.Rules
	Broker            *broker.Client
	Schedule          *schedule.Schedule
	AcceptStompLimits bool
	// ByHandler means that consumers send their failures to the intake themselves.
	ByHandler bool
}

// Finding is a check, and what was checked.
type Finding struct {
	// Subject is "broker", "redis" or "queue". Queue is set for the last.
	Subject string `json:"subject"`
	Queue   string `json:"queue,omitempty"`
	check.Check
}

// Report is all checks.
type Report struct {
	Checks     []Finding `json:"checks"`
	OK         int       `json:"ok"`
	Failed     int       `json:"failed"`
	NotChecked int       `json:"not_checked"`
}

func (r *Report) add(subject, queue string, checks check.List) {
	counts := map[check.Status]*int{check.OK: &r.OK, check.Failed: &r.Failed, check.NotChecked: &r.NotChecked}
	for _, c := range checks {
		r.Checks = append(r.Checks, Finding{subject, queue, c})
		*counts[c.Status]++
	}
}

// examination is one run, and what it has learnt so far.
type examination struct {
	Doctor
	broker.SetUp
	// retried lists the queues that Redis has had a retry of.
	retried []string
	strays  strays
}

func (d Doctor) examine() *examination {
	layout := d.Rules.Layout
	prefix, suffix, _ := strings.Cut(layout.Intake, policy.Placeholder)
	return &examination{Doctor: d, SetUp: broker.SetUp{
		Client: d.Broker, Scratch: d.namesOf(Scratch), Intakes: d.Rules.Intakes(), FromHandler: d.ByHandler,
		IntakePrefix: prefix, IntakeSuffix: suffix, SharedIntake: layout.SharedIntake,
	}}
}

func (d Doctor) namesOf(queue string) broker.QueueNames {
	layout := d.Rules.Layout
	return broker.QueueNames{
		Work: queue, Wildcard: policy.IsWildcard(queue),
		Intake: layout.IntakeOf(queue), DeadLetter: layout.DeadLetterOf(queue), Hold: layout.HoldOf(queue),
	}
}

// Run does every check that it can.
func (d Doctor) Run(ctx context.Context) (report Report) {
	e := d.examine()
	var ofBroker, ofRedis check.List
	var reachedRedis bool
	var servers sync.WaitGroup
	servers.Go(func() { reachedRedis = e.checkRedis(ctx, &ofRedis) })
	connected := e.checkBroker(ctx, &ofBroker)
	servers.Wait()
	if connected && reachedRedis {
		ofBroker.Run(ctx, "name", e.checkName)
	}
	report.add("broker", "", ofBroker)
	report.add("redis", "", ofRedis)

	queues := e.queues()
	ofQueues := make([]check.List, len(queues))
	var running errgroup.Group
	running.SetLimit(queuesAtOnce)
	for i, queue := range queues {
		running.Go(func() error {
			ofQueues[i] = e.checkQueue(ctx, d.namesOf(queue), connected)
			return nil
		})
	}
	_ = running.Wait()
	for i, queue := range queues {
		report.add("queue", queue, ofQueues[i])
	}
	return report
}

// queues lists the configuration's entries, and the existing queues that its wildcards cover.
func (e *examination) queues() []string {
	queues := e.Rules.Queues.Patterns()
	for name := range e.Stats {
		_, pattern, covered := e.Rules.Queues.Match(name)
		usable := name != Scratch && !e.Rules.Layout.Reserved(name) && policy.CheckQueueName(name) == nil
		if covered && policy.IsWildcard(pattern) && usable {
			queues = append(queues, name)
		}
	}
	slices.Sort(queues)
	return queues
}

func (e *examination) checkRedis(ctx context.Context, checks *check.List) (reached bool) {
	ctx, cancel := context.WithTimeout(ctx, check.Timeout)
	defer cancel()
	found, err := e.Schedule.Inspect(ctx)
	if err != nil {
		const fix = "check redis.url, its credentials and their ACL; see docs/redis.md"
		checks.Add("connection", check.Fail(err.Error(), fix))
	} else {
		checks.Add("connection", check.Pass("logged in"))
		e.retried, _ = e.Schedule.Queues(ctx)
	}
	*checks = append(*checks, found...)
	return err == nil
}

func (e *examination) checkQueue(ctx context.Context, names broker.QueueNames, connected bool) (checks check.List) {
	if !connected {
		checks.Add("all", check.Skip("there is no connection to the broker", ""))
		return checks
	}
	// Trying a right can create a queue, so what management showed beforehand is judged first.
	e.Server.CheckQueue(ctx, e.SetUp, names, &checks)
	checks.Run(ctx, "strays", func(ctx context.Context) check.Check { return e.checkStrays(ctx, names) })
	checks.Run(ctx, "rights", func(ctx context.Context) check.Check { return e.checkRights(ctx, names) })
	return checks
}
