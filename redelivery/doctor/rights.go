package doctor

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"redeliver/broker"
	"redeliver/redelivery/policy"
)

// need is a right that the sidecar needs on a queue.
type need struct {
	queue string
	right right
}

// checkRights asks for each right in a way that moves no message.
func (v *visit) checkRights(ctx context.Context, queue string) Check {
	layout := v.Rules.Layout
	needs, untried := []need{{layout.IntakeOf(queue), read}}, ""
	_, exists := v.onBroker[broker.BareName(queue)]
	switch {
	case policy.IsWildcard(queue) && v.server.Dialect == artemisDialect && layout.SharedIntake == "":
		return notChecked("the intake check must pass first", "")
	case policy.IsWildcard(queue):
		untried = "sending cannot be tried on a wildcard"
	case v.onBroker != nil && !exists:
		needs, untried = append(needs, need{layout.DeadLetterOf(queue), write}), "the broker has no queue "+queue+": is it spelled right?"
	default:
		needs = append(needs, need{queue, write}, need{layout.DeadLetterOf(queue), write})
		if p, _, covered := v.Rules.Queues.Match(queue); covered && p.StuckAfter > 0 {
			needs = append(needs, need{queue, read})
		}
	}

	var granted, faults, fixes []string
	for _, n := range needs {
		err := v.try(ctx, n)
		if refused, is := errors.AsType[*broker.RefusedError](err); is {
			faults = append(faults, fmt.Sprintf("may not %s %s: %s", n.right.verb, n.queue, refused.Reason))
			fixes = append(fixes, v.grant(n.queue, n.right))
		} else if err != nil {
			untried = fmt.Sprintf("no answer for %s, which may be full: %v", n.queue, err)
		} else {
			granted = append(granted, "may "+n.right.verb+" "+n.queue)
		}
	}
	if len(faults) == 0 && untried != "" {
		return notChecked(strings.Join(append(granted, untried), "; "), "")
	}
	return verdict(faults, strings.Join(fixes, "\n"), strings.Join(granted, "; "))
}

func (v *visit) try(ctx context.Context, n need) error {
	if n.right == write {
		return v.Broker.WithConn(ctx, func(conn broker.Conn) error { return conn.ProbeWrite(ctx, n.queue) })
	}
	consumer, err := v.Broker.Consume(ctx, broker.Subscription{Queues: []string{n.queue}, Selector: broker.Selector{Nothing: true}})
	if err == nil {
		consumer.Close()
	}
	return err
}
