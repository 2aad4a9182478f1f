package conformance

import (
	"testing"

	"redeliver/test/rig"
)

// handBack has a client receive a message and die with it.
func (s env) handBack(message rig.Message) {
	s.Helper()
	s.Send(s, s.Queue, message)
	link := rig.StartLink(s, s.Broker.AMQPURL)
	s.receiveAMQP(link.URL, s.Queue)
	link.Cut()
	rig.Eventually(s, "the broker to take it back", func() bool { return s.Broker.Stats(s, s.Queue).Consumers == 0 })
}

func TestAMessageThatWasHandedBackReachesItsConsumer(t *testing.T) {
	onPairs(t, rig.PairsOver("amqp", rig.Classic6, rig.Classic5), func(s env) {
		careless := s.on(rig.NewQueue())
		s.start(quickly, careless.Queue)

		s.handBack(order())
		got := s.Consume(s, rig.ConsumerOptions{Queue: s.Queue, Kind: rig.CamelRollback}).Await(1)[0]
		if failures := s.Broker.Stats(s, s.Intake()).Enqueued; !got.Redelivered || got.Attempt != 0 || failures != 0 {
			s.Errorf("with the settings of deploy/camel: got %+v after %d failures", got, failures)
		}

		// With preDispatchCheck left on, the client fails it unseen, which costs one retry.
		careless.handBack(order())
		got = s.Consume(s, rig.ConsumerOptions{Queue: careless.Queue, Kind: rig.CamelRollback, PreDispatchCheck: true}).Await(1)[0]
		if s.wantSame("retry", order(), *got.Message, retryHeaders...); got.Attempt != 1 {
			s.Errorf("with preDispatchCheck: first seen as %+v", got)
		}
	})
}

func TestTheShippedRouteKeepsTheFailureThatCamelsDefaultLoses(t *testing.T) {
	onPairs(t, rig.PairsOver("amqp", rig.Classic6, rig.Artemis), func(s env) {
		careless := s.on(rig.NewQueue())
		s.start(quickly, careless.Queue)

		shipped := s.Consume(s, rig.ConsumerOptions{Queue: s.Queue, Kind: rig.CamelRollback, FailFirst: 1})
		s.Send(s, s.Queue, order())
		s.wantSame("retry", order(), *shipped.AwaitProcessed(1)[0].Message, retryHeaders...)

		stock := s.Consume(s, rig.ConsumerOptions{Queue: careless.Queue, Kind: rig.CamelRollback, FailFirst: 1, AutoAcknowledge: true})
		s.Send(s, careless.Queue, order())
		stock.Await(1)
		stock.Stop()
		s.Broker.AwaitCount(s, careless.Queue, 0)
		if processed, _ := stock.Counts(); processed != 0 || s.Broker.Stats(s, careless.Intake()).Enqueued != 0 {
			s.Error("Camel's default no longer loses a failure: docs/setup.md says that it does")
		}
	})
}
