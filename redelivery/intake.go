package redelivery

import (
	"context"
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

// runIntake takes failures until stop ends, and connects again whenever it must.
func (s *Sidecar) runIntake(stop, work context.Context) {
	subscription := broker.Subscription{Queues: s.rules.Intakes(), WaitForAcks: true}
	for {
		var consumer broker.Consumer
		if s.intakeHealth.persist(stop, func() (err error) {
			server, err := s.broker.Server(stop)
			if err != nil {
				return err
			}
			if s.rules.Layout.SharedIntake != "" && server.ShowsArrival {
				subscription.Epoch = s.firstRun
			}
			consumer, err = s.broker.Consume(stop, subscription)
			return err
		}) != nil {
			return
		}
		if !s.started.Swap(true) {
			s.log.Info("running", zap.String("broker", consumer.Server().Name()), zap.String("protocol", s.broker.Driver().Name),
				zap.Int("intakes", len(subscription.Queues)))
		}
		session, afterClose := s.evictor.watch(stop, consumer.Server())
		err := s.consume(session, work, consumer)
		consumer.Close()
		afterClose()
		s.left.forget()
		if stop.Err() != nil {
			return
		}
		if s.intakeHealth.note(err) != nil {
			wait.For(stop, 5*firstPause)
		}
	}
}

// consume serves one connection.
func (s *Sidecar) consume(stop, work context.Context, consumer broker.Consumer) error {
	// Once the connection is lost nothing can be acknowledged, so handing over more would only duplicate it.
	connected, lost := context.WithCancel(work)
	defer lost()
	stop, reconnect := context.WithCancel(stop)
	defer reconnect()
	letters := s.newDeadLetterer(connected, consumer, reconnect)
	unstored := s.newUnstored(consumer, reconnect)
	defer func() {
		// A full dead-letter queue never answers, and must not keep the intake from connecting again.
		defer time.AfterFunc(shutdownGrace, lost).Stop()
		letters.wait()
		unstored.close()
	}()
	for unconfirmed := 0; stop.Err() == nil; {
		deliveries, err := consumer.Next(stop, intakeSize-unconfirmed)
		began := time.Now()
		if err == nil {
			err = s.take(stop, connected, consumer, letters, unstored, deliveries)
		}
		if unconfirmed += len(deliveries); err == nil && unconfirmed >= intakeSize*2/3 {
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
func (s *Sidecar) take(
	stop, work context.Context, consumer broker.Consumer, letters *deadLetterer, unstored *unstored,
	deliveries []*broker.Delivery,
) error {
	now := s.clock.now()
	var retried []*broker.Delivery
	var entries []schedule.Entry
	var dead []deadLetter
	for _, delivery := range deliveries {
		if delivery.Problem != nil {
			s.left.add(s.rules.origin(delivery), delivery)
			continue
		}
		decision := s.rules.Decide(delivery, now, s.firstRun)
		if decision.GiveUp != "" {
			dead = append(dead, deadLetter{delivery, decision})
			continue
		}
		if unstored.passesOver(decision.Queue) {
			continue
		}
		s.slowLoop(&decision, now)
		s.noteFirstFailure(decision)
		retried, entries = append(retried, delivery), append(entries, decision.entry())
	}

	if len(entries) > 0 {
		// No new try starts after the order to stop, but one under way may finish.
		var failed map[string]error
		err := s.storeHealth.persist(stop, func() (err error) {
			failed, err = s.store(work, entries)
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
			s.noteStored(entries[i])
		}
		if err := consumer.Ack(work, stored); err != nil {
			return err
		}
	}
	s.countLastFailures(work, dead)
	letters.add(stop, dead)
	return nil
}

func (s *Sidecar) noteStored(entry schedule.Entry) {
	s.metrics.taken(entry.Queue)
	if line := s.log.Check(zap.DebugLevel, "retry scheduled"); line != nil {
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
