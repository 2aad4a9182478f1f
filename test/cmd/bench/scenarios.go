package main

import "time"

// scenario is one kind of work, with the figures that it yields.
type scenario struct {
	name, work string
	metrics    []metric
	// run does the work once. prepare, in its place, first sets up what all runs share.
	run     func(*trial)
	prepare func(*trial) func(*trial)
	// warmUp has each contender first do this work untimed. All have done a cycle so.
	warmUp bool

	variant    bool // runs once unless -runs says otherwise
	artemisToo bool
	peerless   bool
	brokerless bool
}

// workload is the messages of one run, and what lies in their way.
type workload struct {
	count, size int
	sidecars    int
	linkDelay   time.Duration // each way, from each sidecar to Redis and to the broker
	transacted  bool          // how the producers send; see stage.go
}

const (
	kib       = 1024
	linkDelay = 2 * time.Millisecond
)

var usual = workload{count: 10_000, size: kib, sidecars: 1}

var scenarios = []scenario{
	{
		name: "lateness", work: "100 failures/s with a 1 s delay; lateness at the consumer", artemisToo: true, warmUp: true,
		run: lateness(steady), metrics: latenessMetrics(overOpenWire(50, timesPeer(25, 25))),
	},
	{
		name: "due", work: "10,000 retries due at once", artemisToo: true, warmUp: true,
		run: dueAtOnce(usual), metrics: rate(overOpenWire(8, timesPeer(1.5, 5))),
	},
	{
		name: "cycle", work: "10,000 fail once and then succeed, 16 consumers", artemisToo: true,
		run: cycle(usual), metrics: rate(overOpenWire(2.5, timesPeerByRank(2, 1.5))),
	},
	{
		name: "requeue", work: "10,000 dead letters moved back in order", warmUp: true,
		run: requeue(usual), metrics: rate(overOpenWire(8, timesPeer(1.2, 5))),
	},
	{
		name: "schedule", work: "store, claim and finish 100,000, with no broker", brokerless: true, warmUp: true,
		run: scheduleAlone, metrics: rate(atLeast(50_000)),
	},
	{
		name: "million", work: "1,000,000 waiting, over 1,000 queues", peerless: true, variant: true,
		prepare: million, metrics: millionMetrics,
	},

	cycleVariant("cycle-small", "4,000 messages of 100 B", workload{count: 4000, size: 100, sidecars: 1}),
	cycleVariant("cycle-large", "200 messages of 1 MB", workload{count: 200, size: 1_000_000, sidecars: 1}),
	cycleVariant("cycle-sidecars", "4,000 messages and four sidecars", workload{count: 4000, size: kib, sidecars: 4}),
	cycleVariant("cycle-link", "4,000 messages and a 2 ms link delay", workload{count: 4000, size: kib, sidecars: 1, linkDelay: linkDelay}),
	cycleVariant("cycle-transacted", "4,000 messages from transacted producers", workload{count: 4000, size: kib, sidecars: 1, transacted: true}),
	{
		name: "due-transacted", work: "4,000 retries from transacted producers, due at once", variant: true,
		run: dueAtOnce(workload{count: 4000, size: kib, sidecars: 1, transacted: true}), metrics: rate(nil),
	},
	{
		name: "lateness-link", work: "lateness with a 2 ms link delay", variant: true,
		run: lateness(workload{count: 300, size: kib, sidecars: 1, linkDelay: linkDelay}), metrics: latenessMetrics(nil),
	},

	{name: "status", work: "`status` on 20 and 200 queues", peerless: true, variant: true, run: growth(20, status), metrics: growthMetrics},
	{name: "dlq-list", work: "`dlq list` on 1,000 and 10,000 dead letters", peerless: true, variant: true, run: growth(1000, dlqList), metrics: growthMetrics},
	{name: "dlq-export", work: "`dlq export` on 1,000 and 10,000 dead letters", peerless: true, variant: true, run: growth(1000, dlqExport), metrics: growthMetrics},
	{name: "audit", work: "`audit` on 500 and 5,000 files", brokerless: true, run: growth(500, audit), metrics: growthMetrics},
}

func cycleVariant(name, work string, w workload) scenario {
	return scenario{name: name, work: "the cycle with " + work, variant: true, run: cycle(w), metrics: rate(nil)}
}
