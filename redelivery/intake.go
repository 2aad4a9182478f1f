package redelivery

import (
	"context"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"redeliver/broker"
	"redeliver/redelivery/schedule"
	"redeliver/redelivery/wait"
)

// These bound what a fault can duplicate.
const (
	// intakeSize is the most failures that Redis holds and whose ack the broker has not confirmed.
	intakeSize = 150
	// batchSize is the most messages that are sent to a queue in one step.
	batchSize = 250
)

type intakeSchedule interface {
	Store(context.Context, []schedule.Entry) error
}

// intake takes failures from the broker, and hands each to Redis or to a dead-letter queue.
type intake struct {
	*shared
	schedule intakeSchedule
	left     *leftMessages
	outage   *outageMode
	loops    *loopFinder
	// stalledDeadLetters is shared by the deadLetterer of each connection.
	stalledDeadLetters atomic.Int32
}

func newIntake(common *shared, waiting intakeSchedule, left *leftMessages, outage *outageMode) *intake {
	return &intake{shared: common, schedule: waiting, left: left, outage: outage, loops: newLoopFinder()}
}

// run takes failures until stop ends, and connects again whenever it must.
func (in *intake) run(stop, work context.Context) {
	mover := &unsupportedMover{shared: in.shared, left: in.left, pause: moveEvery}
	mover.mayClose = func() bool { return in.stalledDeadLetters.Load() == 0 }
	for stop.Err() == nil {
		consumer, err := in.connect(stop)
		if err != nil {
			return
		}
		if !in.running.Swap(true) {
			in.log.Info("running", zap.String("broker", consumer.Server().Name()),
				zap.String("protocol", in.broker.Driver().Name), zap.Int("intakes", len(in.rules.Intakes())))
		}
		session, afterClose := mover.watch(stop, consumer.Server())
		err = in.consume(session, work, consumer)
		consumer.Close()
		afterClose()
		in.left.forget()
		if stop.Err() == nil && in.health.intake.note(err) != nil {
			wait.For(stop, 5*firstPause)
		}
	}
}

// connect fails only once stop has ended.
func (in *intake) connect(stop context.Context) (consumer broker.Consumer, err error) {
	err = in.health.intake.retry(stop, func() error {
		server, err := in.broker.Server(stop)
		if err != nil {
			return err
		}
		subscription := broker.Subscription{Queues: in.rules.Intakes(), WaitForAcks: true}
		if in.rules.Layout.SharedIntake != "" && server.ShowsArrival {
			subscription.Epoch = in.firstRun
		}
		consumer, err = in.broker.Consume(stop, subscription)
		return err
	})
	return consumer, err
}

// consume serves one connection.
func (in *intake) consume(stop, work context.Context, consumer broker.Consumer) error {
	// Once the connection is lost nothing can be acknowledged, so handing over more would only duplicate it.
	connected, lost := context.WithCancel(work)
	defer lost()
	stop, reconnect := context.WithCancel(stop)
	defer reconnect()
	letters := in.newDeadLetterer(connected, consumer, reconnect)
	unstored := newUnstored(in, consumer, reconnect)
	defer func() {
		// A full dead-letter queue never answers, and must not keep the intake from connecting again.
		defer time.AfterFunc(shutdownGrace, lost).Stop()
		letters.sending.Wait()
		unstored.close()
	}()
	for unconfirmed := 0; stop.Err() == nil; {
		deliveries, err := consumer.Next(stop, intakeSize-unconfirmed)
		began := time.Now()
		if err == nil {
			err = in.take(stop, connected, consumer, letters, unstored, deliveries)
		}
		unconfirmed += len(deliveries)
		if err == nil && unconfirmed >= intakeSize*2/3 {
			unconfirmed, err = 0, consumer.Confirm(stop)
		}
		if err != nil && stop.Err() == nil {
			lost()
			reconnect()
			return err
		}
		unstored.waitIfFull(stop)
		if pause := gather(len(deliveries), began); pause > 0 && bytesOf(deliveries) < batchBytes/2 {
			wait.For(stop, pause)
		}
	}
	return nil
}

// take hands one batch over to Redis or to the dead-letter queues, and then lets it go.
func (in *intake) take(
	stop, work context.Context, consumer broker.Consumer, letters *deadLetterer, unstored *unstored,
	deliveries []*broker.Delivery,
) error {
	now := in.clock.now()
	var retried []*broker.Delivery
	var entries []schedule.Entry
	var dead []deadLetter
	for _, delivery := range deliveries {
		if delivery.Problem != nil {
			in.left.add(in.rules.origin(delivery), delivery)
			continue
		}
		decision := in.rules.Decide(delivery, now, in.firstRun)
		if decision.GiveUp != "" {
			dead = append(dead, deadLetter{decision, delivery})
			continue
		}
		if unstored.passesOver(decision.Queue) {
			continue
		}
		if decision.Retries == 0 {
			in.slowLoop(&decision, now)
			in.outage.noteFirstFailure(decision)
		}
		retried, entries = append(retried, delivery), append(entries, decision.entry())
	}

	if len(entries) > 0 {
		// No new try starts after the order to stop, but one under way may finish.
		var failed map[string]error
		err := in.health.store.retry(stop, func() (err error) {
			failed, err = in.store(work, entries)
			return err
		})
		if err != nil {
			return err
		}
		stored := retried[:0]
		for i, delivery := range retried {
			if cause := failed[entries[i].Queue]; cause != nil {
				unstored.add(stop, work, sample{delivery, entries[i]}, cause)
				continue
			}
			stored = append(stored, delivery)
			in.noteStored(entries[i])
		}
		if err := consumer.Ack(work, stored); err != nil {
			return err
		}
	}
	in.outage.countLastFailures(work, dead)
	letters.add(stop, dead)
	return nil
}

func (in *intake) noteStored(entry schedule.Entry) {
	in.metrics.taken(entry.Queue)
	if line := in.log.Check(zap.DebugLevel, "retry scheduled"); line != nil {
		line.Write(zap.String("queue", entry.Queue), zap.Int("attempt", entry.Record.Attempt),
			zap.Duration("in", entry.Delay.Round(time.Millisecond)))
	}
}

func bytesOf(deliveries []*broker.Delivery) (total int) {
	for _, delivery := range deliveries {
		total += delivery.Message.Size()
	}
	return total
}
