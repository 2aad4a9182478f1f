package doctor

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"redeliver/broker"
	"redeliver/broker/check"
)

// need is a right that the sidecar needs on a queue.
type need struct {
	right broker.Right
	queue string
}

// checkRights asks for each right in a way that moves no message.
func (e *examination) checkRights(ctx context.Context, names broker.QueueNames) check.Check {
	needs, untried := []need{{broker.Read, names.Intake}}, ""
	_, exists := e.Stats[broker.BareName(names.Work)]
	switch {
	case names.Wildcard && !e.Server.Wildcards && e.SharedIntake == "":
		return check.Skip("the intake check must pass first", "")
	case names.Wildcard:
		untried = "sending cannot be tried on a wildcard"
	case e.Stats != nil && !exists:
		needs = append(needs, need{broker.Write, names.DeadLetter})
		untried = "the broker has no queue " + names.Work + ": is it spelled right?"
	default:
		needs = append(needs, need{broker.Write, names.Work}, need{broker.Write, names.DeadLetter})
		if p, _, covered := e.Rules.Queues.Match(names.Work); covered && p.StuckAfter > 0 {
			needs = append(needs, need{broker.Read, names.Work})
		}
	}

	var granted []string
	var faults check.Faults
	for _, n := range needs {
		action := string(n.right) + " " + n.queue
		err := e.try(ctx, n)
		if refused, is := errors.AsType[*broker.RefusedError](err); is {
			faults.Add("may not "+action+": "+refused.Reason, e.Server.Grant(n.queue, n.right))
		} else if err != nil {
			untried = fmt.Sprintf("no answer for %s, which may be full: %v", n.queue, err)
		} else {
			granted = append(granted, "may "+action)
		}
	}
	if untried != "" {
		return faults.Or(check.Skip(strings.Join(append(granted, untried), "; "), ""))
	}
	return faults.Or(check.Pass(strings.Join(granted, "; ")))
}

func (e *examination) try(ctx context.Context, n need) error {
	if n.right == broker.Write {
		return e.Broker.WithConn(ctx, func(conn broker.Conn) error { return conn.ProbeWrite(ctx, n.queue) })
	}
	wanted := broker.Subscription{Queues: []string{n.queue}, Selector: broker.Selector{Nothing: true}}
	consumer, err := e.Broker.Consume(ctx, wanted)
	if err == nil {
		consumer.Close()
	}
	return err
}
