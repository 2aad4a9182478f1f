package doctor

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"redeliver/broker"
	"redeliver/broker/check"
	"redeliver/broker/probe"
	"redeliver/dlq"
	"redeliver/redelivery/policy"
	"redeliver/redelivery/report"
)

// recent is the age below which a stray is not put down to an earlier set-up.
const recent = time.Hour

// strays are the failures in the broker's own dead-letter queue. It is read once for all queues.
type strays struct {
	once    sync.Once
	letters []dlq.DeadLetterInfo
	partial bool
	err     error
}

func (e *examination) readStrays(ctx context.Context) {
	client, s := e.Broker, &e.strays
	if e.Stats == nil {
		client = client.WithoutAdmin()
	}
	options := broker.BrowseOptions{Queue: e.Server.DefaultDeadLetterQueue(), Quick: true}
	result, err := client.Browse(ctx, options, func(delivery *broker.Delivery) error {
		if len(s.letters) == probe.SearchLimit {
			return broker.ErrEnough
		}
		info := dlq.InfoOf(delivery)
		info.Cause = ""
		s.letters = append(s.letters, info)
		return nil
	})
	s.partial, s.err = result.CutShort != "" || result.Seen > probe.SearchLimit, err
}

// straysOf returns the time of each stray that is a queue's.
func (e *examination) straysOf(ctx context.Context, names broker.QueueNames) (times []time.Time, err error) {
	if e.strays.err != nil || len(e.strays.letters) == 0 {
		return nil, e.strays.err
	}
	if !e.Server.ShowsOrigin {
		selector := broker.Selector{}.And(e.Server.FailedIn(names.Work))
		options := broker.BrowseOptions{Queue: e.Server.DefaultDeadLetterQueue(), Selector: selector, Quick: true}
		err = e.Broker.BrowseOnce(ctx, options, func(delivery *broker.Delivery) error {
			if e.isFailure(dlq.InfoOf(delivery)) {
				times = append(times, delivery.Message.Timestamp)
			}
			return nil
		})
		return times, err
	}
	for _, letter := range e.strays.letters {
		_, pattern, _ := e.Rules.Queues.Match(letter.Queue)
		if letter.Queue != "" && e.isFailure(letter) && (letter.Queue == names.Work || pattern == names.Work) {
			times = append(times, letter.Time)
		}
	}
	return times, nil
}

// isFailure leaves out what expired, which no handler sees.
func (e *examination) isFailure(letter dlq.DeadLetterInfo) bool {
	return !e.ByHandler || letter.Reason != string(policy.Expired)
}

// checkDisplaced finds what the broker took out of the sidecar's own queues at their delivery limit.
func (e *examination) checkDisplaced(names broker.QueueNames, faults *check.Faults) {
	for _, queue := range []string{names.Intake, names.DeadLetter, names.Hold} {
		from := func(letter dlq.DeadLetterInfo) bool { return letter.Queue == queue && e.isFailure(letter) }
		if slices.ContainsFunc(e.strays.letters, from) {
			own := e.Server.DefaultDeadLetterQueue()
			faults.Add("the broker has moved messages from "+queue+" to "+own,
				"To put them back, select them in "+own+" in the broker's console, and press Retry.")
		}
	}
}

// checkStrays notices failures that pass the intake by.
func (e *examination) checkStrays(ctx context.Context, names broker.QueueNames) check.Check {
	own, intake := e.Server.DefaultDeadLetterQueue(), names.Intake
	if own == intake {
		return check.Pass(own + " is the intake")
	}
	e.strays.once.Do(func() { e.readStrays(ctx) })
	found := e.judgeStrays(ctx, names)
	var faults check.Faults
	if e.ByHandler {
		e.checkDisplaced(names, &faults)
	}
	if len(faults.Problems) > 0 && found.Fix != "" {
		faults.Add(found.Detail, found.Fix)
	}
	return faults.Or(found)
}

func (e *examination) judgeStrays(ctx context.Context, names broker.QueueNames) check.Check {
	own, intake := e.Server.DefaultDeadLetterQueue(), names.Intake
	seen := len(e.strays.letters)
	if e.strays.err == nil && seen > 0 && !e.Server.ShowsOrigin && names.Wildcard {
		return check.Skip("over "+e.Broker.Driver().Name+", "+own+" cannot be searched for a wildcard", "")
	}
	times, err := e.straysOf(ctx, names)
	switch {
	case err != nil:
		return check.Skip(fmt.Sprintf("cannot look into %s: %v", own, err), "")
	case len(times) == 0 && e.strays.partial:
		return check.Skip(fmt.Sprintf("none in the first %d messages of %s; the rest were not seen", seen, own), "")
	case len(times) == 0:
		return check.Pass("none of its failures is in " + own)
	}

	found := fmt.Sprintf("%d of its failures are in %s", len(times), own)
	rescue := fmt.Sprintf("To retry them: redeliver requeue --from-queue %s %s", own, report.ShellWord(names.Work))
	newest := slices.MaxFunc(times, time.Time.Compare)
	switch {
	case e.ByHandler && time.Since(newest) > recent:
		return check.Advise(found+", all sent over an hour ago", rescue)
	case e.ByHandler:
		const why = "A consumer lacks the handler, or crashed on them, or could not send to "
		return check.Fail(found+": they escaped the handler", why+intake+".\n"+rescue)
	}
	wasUsed := e.Stats[intake].Enqueued > 0 || slices.Contains(e.retried, names.Work)
	if e.holdsAny(ctx, intake) || wasUsed && time.Since(newest) > recent {
		const earlier = " gets failures too, so they are taken to be from an earlier set-up"
		return check.Advise(found+", but "+intake+earlier, rescue)
	}
	return check.Fail(found+", while "+intake+" is empty", e.Server.RouteFailures(e.SetUp, names)+"\n"+rescue)
}

func (e *examination) holdsAny(ctx context.Context, queue string) bool {
	if e.Stats != nil {
		return e.Stats[queue].Depth > 0
	}
	options := broker.BrowseOptions{Queue: queue, Quick: true}
	result, _ := e.Broker.WithoutAdmin().Browse(ctx, options, func(*broker.Delivery) error { return broker.ErrEnough })
	return result.Seen > 0
}
