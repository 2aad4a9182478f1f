// Package doctor tries a configuration against the live broker and Redis. It sends probes only to
// its own scratch queue, and takes no message but those and the schedule's marker, which it puts back.
package doctor

import (
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"redeliver/broker"
	"redeliver/redelivery"
	"redeliver/redelivery/policy"
	"redeliver/redelivery/schedule"
)

// Scratch is the queue that probes are sent to.
const Scratch = "redeliver.doctor"

const (
	// checkTimeout bounds one check, since a full queue answers no send.
	checkTimeout = 45 * time.Second
	queuesAtOnce = 4
)

// Doctor is a set-up to be tried.
type Doctor struct {
	Rules             redelivery.Rules
	Broker            *broker.Client
	Schedule          *schedule.Schedule
	AcceptStompLimits bool
}

// visit is one run, and what it has learnt so far.
type visit struct {
	Doctor
	server broker.Server
	// onBroker is nil without working management.
	onBroker map[string]broker.QueueStats
	// retried lists the queues that Redis has had a retry of.
	retried      []string
	reachedRedis bool
	strays       strays
}

// Run does every check that it can.
func (d Doctor) Run(ctx context.Context) Report {
	v := &visit{Doctor: d}
	redis, general := &checks{subject: "redis"}, &checks{subject: "broker"}
	var servers sync.WaitGroup
	servers.Go(func() { v.checkRedis(ctx, redis) })
	connected := v.checkBroker(ctx, general)
	servers.Wait()
	if connected && v.reachedRedis {
		general.run(ctx, "name", v.checkName)
	}

	all := []*checks{general, redis}
	var queues errgroup.Group
	queues.SetLimit(queuesAtOnce)
	for _, queue := range v.queues() {
		own := &checks{subject: "queue", queue: queue}
		if all = append(all, own); !connected {
			own.add("all", notChecked("there is no connection to the broker", ""))
			continue
		}
		queues.Go(func() error {
			v.checkQueue(ctx, own)
			return nil
		})
	}
	_ = queues.Wait()

	var report Report
	count := map[schedule.Status]*int{schedule.OK: &report.OK, schedule.Failed: &report.Failed, schedule.NotChecked: &report.NotChecked}
	for _, group := range all {
		for _, check := range group.done {
			report.Checks = append(report.Checks, check)
			*count[check.Status]++
		}
	}
	return report
}

// queues lists the configuration's entries, and the existing queues that its wildcards cover.
func (v *visit) queues() []string {
	queues := v.Rules.Queues.Patterns()
	for name := range v.onBroker {
		if _, pattern, covered := v.Rules.Queues.Match(name); covered && policy.IsWildcard(pattern) &&
			name != Scratch && !v.Rules.Layout.Reserved(name) && policy.CheckQueueName(name) == nil {
			queues = append(queues, name)
		}
	}
	slices.Sort(queues)
	return queues
}

func (v *visit) checkRedis(ctx context.Context, c *checks) {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	found, err := v.Schedule.Inspect(ctx)
	if err != nil {
		c.add("connection", failed(err.Error(), "check redis.url, its credentials and their ACL; see docs/redis.md"))
	} else {
		c.add("connection", ok("logged in"))
		v.reachedRedis = true
		v.retried, _ = v.Schedule.Queues(ctx)
	}
	for _, check := range found {
		c.add(check.Name, Check{Status: check.Status, Detail: check.Detail, Fix: check.Fix})
	}
}

func (v *visit) checkQueue(ctx context.Context, c *checks) {
	// Trying a right can create a queue, so what management showed beforehand is judged first.
	if v.server.Dialect == artemisDialect {
		v.checkArtemisQueue(ctx, c)
	} else {
		v.checkClassicQueue(c)
	}
	c.run(ctx, "strays", func(ctx context.Context) Check { return v.checkStrays(ctx, c.queue) })
	c.run(ctx, "rights", func(ctx context.Context) Check { return v.checkRights(ctx, c.queue) })
}
