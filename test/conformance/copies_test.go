package conformance

import (
	"context"
	"slices"
	"testing"

	"redeliver/broker"
	"redeliver/test/rig"
)

// A send to a list of queues, as to a virtual topic, leaves a copy with the same id in each.
func TestAnAckNeverTakesAnotherQueuesCopy(t *testing.T) {
	onPairs(t, rig.Pairs(rig.Classic6), func(s env) {
		s.Send(s, s.Queue+".a,"+s.Queue+".b", order())
		ctx, cancel := context.WithTimeout(s.Context(), rig.Patience)
		defer cancel()
		for _, ackBoth := range []bool{false, true} {
			consumer, err := s.Broker.Client(s, s.Protocol).Consume(ctx, broker.Subscription{Queues: []string{s.Queue + ".>"}})
			s.Must(err)
			var copies []*broker.Delivery
			for len(copies) < 2 {
				got, err := consumer.Next(ctx, 1)
				s.Must(err)
				copies = append(copies, got...)
			}
			s.Must(consumer.Ack(ctx, copies[1:]))
			if ackBoth && s.Protocol == "stomp" {
				// Classic's STOMP connector remembers one delivery for each id, so one copy comes again.
				consumer.Close()
				return
			}
			if ackBoth {
				s.Must(consumer.Ack(ctx, copies[:1]))
			}
			s.Must(consumer.Confirm(ctx))
			consumer.Close()
			if !ackBoth && s.Broker.Count(s, copies[0].Queue) != 1 {
				s.Fatal("the copy that was not acknowledged is gone")
			}
		}
		s.Broker.AwaitCount(s, s.Queue+".a", 0)
		s.Broker.AwaitCount(s, s.Queue+".b", 0)
	})
}

func TestAVirtualTopicsQueueCanBeBrowsed(t *testing.T) {
	onPairs(t, rig.Pairs(rig.Classic6), func(s env) {
		queue := "Consumer.shop.VirtualTopic." + s.Queue
		s.Send(s, queue, slices.Repeat([]rig.Message{order()}, 2)...)
		shown := 0
		_, err := s.Broker.Client(s, s.Protocol).Browse(s.Context(), broker.BrowseOptions{Queue: queue}, func(*broker.Delivery) error {
			shown++
			return nil
		})
		if err != nil || shown != 2 {
			s.Errorf("the browse showed %d of 2 messages: %v", shown, err)
		}
	})
}
