package classic

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"redeliver/broker"
	"redeliver/broker/check"
	"redeliver/broker/probe"
)

// Classic dead-letters before it answers, so further searches only allow for a running sidecar passing a probe on.
const probeSearches = 4

// failedProbes follows two probes that were failed as a consumer would fail them.
type failedProbes struct {
	broker.SetUp
	mark string
	// persistent and volatile name the queue in which each was found.
	persistent, volatile string
	// byPlugin is set if the broker itself put a probe back.
	byPlugin bool
	// tooLong names the first queue that was too long to search.
	tooLong string
}

// CheckBroker tries dead-lettering with probes, since Classic does not show its strategy. A handler needs none.
func (d Dialect) CheckBroker(ctx context.Context, setUp broker.SetUp, canProbe bool, checks *check.List) {
	if setUp.FromHandler {
		return
	}
	probes := failedProbes{SetUp: setUp, mark: rand.Text()}
	checks.Run(ctx, "dead-lettering", func(ctx context.Context) check.Check {
		if !canProbe {
			return check.Skip("the round trip must pass first", strategyEntry(setUp, ">"))
		}
		if err := probes.follow(ctx); err != nil {
			return probe.Trouble(d, err, setUp.Scratch.Intake)
		}
		return probes.judgePersistent()
	})
	checks.Add("non-persistent failures", probes.judgeVolatile())
}

func (p *failedProbes) judgePersistent() check.Check {
	intake, strategy := p.Scratch.Intake, strategyEntry(p.SetUp, ">")
	switch {
	case p.byPlugin:
		return check.Fail("a redeliveryPlugin takes failures before they reach the intake", removePlugin)
	case p.persistent == defaultDLQ && intake != defaultDLQ:
		return check.Fail("a failed probe went to "+defaultDLQ+", not to "+intake,
			strategy+"\nIf only your own queues have such an entry, give "+p.Scratch.Work+" one too.")
	case p.persistent != "":
		return check.Pass("a failed probe reached " + intake)
	case p.tooLong == intake:
		return check.Skip(intake+" is too long to find a probe in", "run doctor again once the sidecar has emptied it")
	}
	const causes = "a redeliveryPlugin holds it, or the dead-letter strategy discards it or sends it elsewhere"
	return check.Fail("a failed probe did not reach "+intake+": "+causes, removePlugin+"\n"+strategy)
}

func (p *failedProbes) judgeVolatile() check.Check {
	switch {
	case p.persistent == "" || p.byPlugin:
		return check.Skip("no failed probe was seen to be dead-lettered", "")
	case p.volatile == "":
		return check.Fail("the broker discarded a failed probe that was not persistent", strategyEntry(p.SetUp, ">"))
	}
	return check.Pass("a failed probe that was not persistent was kept too")
}

func (p *failedProbes) follow(ctx context.Context) error {
	fail := func(conn broker.Conn) error { return conn.ProbeFailure(ctx, p.Scratch.Work, p.mark) }
	if err := p.Client.WithConn(ctx, fail); err != nil {
		return err
	}
	// A running sidecar that reads the intake sends a probe on to one of the next two.
	queues := slices.Compact([]string{p.Scratch.Intake, p.Scratch.DeadLetter, p.Scratch.Work, defaultDLQ})
	for round := 0; round < probeSearches && (p.persistent == "" || p.volatile == ""); round++ {
		if round > 0 {
			time.Sleep(probe.Pause)
		}
		for _, queue := range queues {
			err := p.search(ctx, queue)
			if err != nil && (queue == p.Scratch.Intake || !errors.As(err, new(*broker.RefusedError))) {
				return err
			}
		}
	}
	return nil
}

// search notes the probes in a queue, and removes them.
func (p *failedProbes) search(ctx context.Context, queue string) error {
	var ids []string
	seen := 0
	options := broker.BrowseOptions{Queue: queue, Quick: true}
	result, err := p.Client.WithoutAdmin().Browse(ctx, options, func(delivery *broker.Delivery) error {
		seen++
		if seen > probe.SearchLimit {
			return broker.ErrEnough
		}
		switch probe.Mark(delivery.Message) {
		case p.mark:
			p.persistent = queue
		case p.mark + broker.Volatile:
			p.volatile = queue
		default:
			return nil
		}
		ids = append(ids, delivery.Message.ID)
		retried := delivery.Message.Properties.Get(broker.RetryAttempt).Present()
		p.byPlugin = p.byPlugin || queue == p.Scratch.Work && !retried
		return nil
	})
	if p.tooLong == "" && (seen > probe.SearchLimit || result.CutShort != "") {
		p.tooLong = queue
	}
	if len(ids) > 0 {
		slices.Sort(ids)
		p.remove(ctx, queue, slices.Compact(ids))
	}
	return err
}

// remove has the broker hand over only the named probes. One that a sidecar holds is left to it.
func (p *failedProbes) remove(ctx context.Context, queue string, ids []string) {
	ctx, cancel := context.WithTimeout(ctx, probe.HoldLimit)
	defer cancel()
	wanted := broker.Subscription{Queues: []string{queue}, Selector: broker.Selector{IDs: ids}}
	consumer, err := p.Client.Consume(ctx, wanted)
	if err != nil {
		return
	}
	defer consumer.Close()
	for left := len(ids); left > 0; {
		probes, err := consumer.Next(ctx, left)
		if err != nil || consumer.Ack(ctx, probes) != nil {
			return
		}
		left -= len(probes)
	}
}

func (Dialect) CheckQueue(_ context.Context, setUp broker.SetUp, names broker.QueueNames, checks *check.List) {
	// A handler's send and acknowledgement are one transaction, which a cache cannot split.
	if !setUp.FromHandler {
		checks.Add("dead-lettering", judgeRouting(setUp, names.Intake))
		checks.Add("intake cache", judgeCache(setUp, names.Intake))
	}
	if dead := setUp.Stats[names.DeadLetter]; dead.BrowseLimit > 0 && !names.Wildcard {
		checks.Add("browse limit", judgeBrowseLimit(dead))
	}
}

func judgeRouting(setUp broker.SetUp, intake string) check.Check {
	if arrived := setUp.Stats[intake].Enqueued; arrived > 0 && setUp.SharedIntake == "" {
		return check.Pass(fmt.Sprintf("%d failures have reached %s", arrived, intake))
	}
	return check.Skip("Classic does not show whether a policyEntry for this queue replaces "+
		"the one that the probe met", "")
}

// judgeCache looks for what lets Classic write a failure's removal to disk before its copy in the intake.
func judgeCache(setUp broker.SetUp, intake string) check.Check {
	fix := intakeEntries(setUp)
	switch stats, exists := setUp.Stats[intake]; {
	case !exists:
		return check.Skip("whether "+intake+" has a cache shows only through management, once it exists", fix)
	case stats.Cached:
		const risk = "a crash of the broker can lose the failures on their way to it"
		return check.Fail("with a cache on "+intake+", "+risk, fix)
	}
	return check.Pass(intake + " has no cache, so a crash of the broker loses no failure on its way there")
}

func judgeBrowseLimit(dead broker.QueueStats) check.Check {
	const detail = "`redeliver dlq` can see %d messages of %s, which holds %d"
	shown := fmt.Sprintf(detail, dead.BrowseLimit, dead.Name, dead.Depth)
	if dead.Depth > dead.BrowseLimit {
		return check.Fail(shown, `<policyEntry queue="`+check.InXML(dead.Name)+`" maxBrowsePageSize="1000000"/>`)
	}
	return check.Pass(shown)
}
