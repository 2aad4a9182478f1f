package doctor

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"redeliver/broker"
	"redeliver/dlq"
	"redeliver/redelivery/policy"
)

const (
	classicDLQ = "ActiveMQ.DLQ"
	// Classic dead-letters before it answers, so further looks only allow for a running sidecar passing a probe on.
	probeLooks     = 4
	probeLookPause = 300 * time.Millisecond
)

// sighting is where the two failed probes were found.
type sighting struct {
	persistent, volatile string
	// byPlugin is set if the broker itself put a probe back.
	byPlugin bool
	// crowded names a queue that was too long to search.
	crowded string
}

// checkClassicFailures fails two probes, and follows them.
func (v *visit) checkClassicFailures(ctx context.Context, c *checks, canProbe bool) {
	var found sighting
	c.run(ctx, "dead-lettering", func(ctx context.Context) Check {
		if !canProbe {
			return notChecked("the round trip must pass first", v.strategy(">"))
		}
		var err error
		if found, err = v.followFailure(ctx); err != nil {
			return v.probeTrouble(err, v.Rules.Layout.IntakeOf(Scratch))
		}
		return v.judgeFailure(found)
	})
	switch {
	case found.persistent == "" || found.byPlugin:
		c.add("non-persistent failures", notChecked("no failed probe was seen to be dead-lettered", ""))
	case found.volatile == "":
		c.add("non-persistent failures", failed("the broker discarded a failed probe that was not persistent", v.strategy(">")))
	default:
		c.add("non-persistent failures", ok("a failed probe that was not persistent was kept too"))
	}
}

func (v *visit) judgeFailure(found sighting) Check {
	intake := v.Rules.Layout.IntakeOf(Scratch)
	const removePlugin = "Remove <redeliveryPlugin> from <plugins> in activemq.xml."
	switch {
	case found.byPlugin:
		return failed("a redeliveryPlugin takes failures before they reach the intake", removePlugin)
	case found.persistent == classicDLQ && intake != classicDLQ:
		return failed("a failed probe went to "+classicDLQ+", not to "+intake,
			v.strategy(">")+"\nIf only your own queues have such an entry, give "+Scratch+" one too.")
	case found.persistent != "":
		return ok("a failed probe reached " + intake)
	case found.crowded == intake:
		return notChecked(intake+" is too long to find a probe in", "run doctor again once the sidecar has emptied it")
	}
	return failed("a failed probe did not reach "+intake+": a redeliveryPlugin holds it, or the dead-letter strategy discards it or sends it elsewhere",
		removePlugin+"\n"+v.strategy(">"))
}

func (v *visit) followFailure(ctx context.Context) (found sighting, err error) {
	mark, layout := rand.Text(), v.Rules.Layout
	intake := layout.IntakeOf(Scratch)
	if err := v.Broker.WithConn(ctx, func(conn broker.Conn) error { return conn.ProbeFailure(ctx, Scratch, mark) }); err != nil {
		return found, err
	}
	// A running sidecar that reads the intake sends a probe on to one of the next two.
	places := slices.Compact([]string{intake, layout.DeadLetterOf(Scratch), Scratch, classicDLQ})
	for look := 0; look < probeLooks && (found.persistent == "" || found.volatile == ""); look++ {
		if look > 0 {
			time.Sleep(probeLookPause)
		}
		for _, place := range places {
			if err := v.search(ctx, place, mark, &found); err != nil && (place == intake || !errors.As(err, new(*broker.RefusedError))) {
				return found, err
			}
		}
	}
	return found, nil
}

// search notes this run's probes in a queue, and removes them.
func (v *visit) search(ctx context.Context, queue, mark string, found *sighting) error {
	ids, seen := map[string]bool{}, 0
	scan, err := dlq.Reader{Broker: v.Broker.WithoutAdmin()}.QuickScan(ctx, queue, dlq.Filter{}, func(delivery *broker.Delivery) error {
		if seen++; seen > searchLimit {
			return broker.ErrEnough
		}
		ending, ours := strings.CutPrefix(markOf(delivery), mark)
		if !ours {
			return nil
		}
		if ids[delivery.Message.ID] = true; ending == broker.Volatile {
			found.volatile = queue
		} else {
			found.persistent = queue
		}
		found.byPlugin = found.byPlugin || queue == Scratch && !delivery.Message.Properties.Get(broker.RetryAttempt).Present()
		return nil
	})
	if found.crowded == "" && (seen > searchLimit || scan.CutShort != "") {
		found.crowded = queue
	}
	if len(ids) > 0 {
		v.remove(ctx, queue, slices.Collect(maps.Keys(ids)))
	}
	return err
}

// remove has the broker hand over only the named probes. One that a sidecar holds is left to it.
func (v *visit) remove(ctx context.Context, queue string, ids []string) {
	ctx, cancel := context.WithTimeout(ctx, letGoAfter)
	defer cancel()
	consumer, err := v.Broker.Consume(ctx, broker.Subscription{Queues: []string{queue}, Selector: broker.Selector{IDs: ids}})
	if err != nil {
		return
	}
	defer consumer.Close()
	for left := len(ids); left > 0 && err == nil; {
		var probes []*broker.Delivery
		if probes, err = consumer.Next(ctx, left); err == nil {
			left, err = left-len(probes), consumer.Ack(ctx, probes)
		}
	}
}

func (v *visit) checkClassicQueue(c *checks) {
	layout := v.Rules.Layout
	intake := layout.IntakeOf(c.queue)
	if arrived := v.onBroker[intake].Enqueued; arrived > 0 && layout.SharedIntake == "" {
		c.add("dead-lettering", ok(fmt.Sprintf("%d failures have reached %s", arrived, intake)))
	} else {
		c.add("dead-lettering", notChecked("Classic does not show whether a policyEntry for this queue replaces the one that the probe met", ""))
	}
	c.add("intake cache", v.judgeCache(intake))
	if policy.IsWildcard(c.queue) {
		return
	}
	dead, exists := v.onBroker[layout.DeadLetterOf(c.queue)]
	if !exists || dead.BrowseLimit <= 0 {
		return
	}
	shown := fmt.Sprintf("`redeliver dlq` can see %d messages of %s, which holds %d", dead.BrowseLimit, dead.Name, dead.Depth)
	if dead.Depth > dead.BrowseLimit {
		c.add("browse limit", failed(shown, fmt.Sprintf(`<policyEntry queue="%s" maxBrowsePageSize="1000000"/>`, inXML(dead.Name))))
	} else {
		c.add("browse limit", ok(shown))
	}
}

// judgeCache looks for what lets Classic write a failure's removal to disk before its copy in the intake.
func (v *visit) judgeCache(intake string) Check {
	switch figures, exists := v.onBroker[intake]; {
	case !exists:
		return notChecked("whether "+intake+" has a cache shows only through management, once it exists", v.intakeEntry())
	case figures.Cached:
		return failed("with a cache on "+intake+", a crash of the broker can lose the failures on their way to it", v.intakeEntry())
	}
	return ok(intake + " has no cache, so a crash of the broker loses no failure on its way there")
}
