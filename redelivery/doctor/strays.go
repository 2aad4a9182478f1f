package doctor

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"redeliver/broker"
	"redeliver/broker/classic"
	"redeliver/dlq"
	"redeliver/redelivery/policy"
	"redeliver/redelivery/report"
)

const (
	// searchLimit is how far into the broker's own dead-letter queue doctor looks.
	searchLimit = 10_000
	// recent is the age below which a stray is not put down to an earlier set-up.
	recent = time.Hour
)

// strays are the failures in the broker's own dead-letter queue. It is read once for all queues.
type strays struct {
	once    sync.Once
	letters []dlq.DeadLetterInfo
	partial bool
	err     error
}

func (v *visit) brokersOwnQueue() string {
	if v.server.Dialect == artemisDialect {
		return "DLQ"
	}
	return classicDLQ
}

func (v *visit) readStrays(ctx context.Context) {
	reader := dlq.Reader{Broker: v.Broker.WithoutAdmin()}
	if v.onBroker != nil {
		reader.Broker = v.Broker
	}
	s := &v.strays
	scan, err := reader.QuickScan(ctx, v.brokersOwnQueue(), dlq.Filter{}, func(delivery *broker.Delivery) error {
		if len(s.letters) == searchLimit {
			return broker.ErrEnough
		}
		info := dlq.InfoOf(delivery)
		info.Cause = ""
		s.letters = append(s.letters, info)
		return nil
	})
	s.partial, s.err = scan.CutShort != "" || scan.Seen > searchLimit, err
}

// countStrays returns how many are a queue's, and when the newest of them was sent.
func (v *visit) countStrays(ctx context.Context, queue string) (count int, newest time.Time, err error) {
	note := func(sent time.Time) {
		if count++; sent.After(newest) {
			newest = sent
		}
	}
	if len(v.strays.letters) > 0 && v.hidesOrigins() {
		err = v.Broker.BrowseOnce(ctx, broker.BrowseOptions{Queue: classicDLQ, Selector: broker.Selector{}.And(classic.FailedIn(queue)), Quick: true}, func(delivery *broker.Delivery) error {
			note(delivery.Message.Timestamp)
			return nil
		})
		return count, newest, err
	}
	for _, letter := range v.strays.letters {
		if _, pattern, _ := v.Rules.Queues.Match(letter.Queue); letter.Queue != "" && (letter.Queue == queue || pattern == queue) {
			note(letter.Time)
		}
	}
	return count, newest, nil
}

func (v *visit) hidesOrigins() bool {
	return v.server.Dialect == classicDialect && v.Broker.Driver().Name == "AMQP"
}

// checkStrays notices failures that pass the intake by.
func (v *visit) checkStrays(ctx context.Context, queue string) Check {
	own, intake := v.brokersOwnQueue(), v.Rules.Layout.IntakeOf(queue)
	if own == intake {
		return ok(own + " is the intake")
	}
	v.strays.once.Do(func() { v.readStrays(ctx) })
	if v.strays.err != nil {
		return notChecked(fmt.Sprintf("cannot look into %s: %v", own, v.strays.err), "")
	}
	if len(v.strays.letters) > 0 && v.hidesOrigins() && policy.IsWildcard(queue) {
		return notChecked("over AMQP, "+own+" cannot be searched for a wildcard", "")
	}
	count, newest, err := v.countStrays(ctx, queue)
	switch {
	case err != nil:
		return notChecked(fmt.Sprintf("cannot look into %s: %v", own, err), "")
	case count == 0 && v.strays.partial:
		return notChecked(fmt.Sprintf("none in the first %d messages of %s; the rest were not seen", len(v.strays.letters), own), "")
	case count == 0:
		return ok("none of its failures is in " + own)
	}

	found := fmt.Sprintf("%d of its failures are in %s", count, own)
	rescue := fmt.Sprintf("To retry them: redeliver requeue --from-queue %s %s", own, report.ShellWord(queue))
	figures := v.onBroker[intake]
	wasUsed := figures.Enqueued > 0 || slices.Contains(v.retried, queue)
	if v.holdsAny(ctx, intake) || wasUsed && time.Since(newest) > recent {
		check := ok(found + ", but " + intake + " gets failures too, so they are taken to be from an earlier set-up")
		check.Fix = rescue
		return check
	}
	fix := v.strategy(queue)
	if v.server.Dialect == artemisDialect {
		fix = addressSetting(queue, "dead-letter-address", intake, "max-delivery-attempts", "1")
	}
	return failed(found+", while "+intake+" is empty", fix+"\n"+rescue)
}

func (v *visit) holdsAny(ctx context.Context, queue string) bool {
	if v.onBroker != nil {
		return v.onBroker[queue].Depth > 0
	}
	scan, _ := dlq.Reader{Broker: v.Broker.WithoutAdmin()}.QuickScan(ctx, queue, dlq.Filter{}, func(*broker.Delivery) error { return broker.ErrEnough })
	return scan.Seen > 0
}
