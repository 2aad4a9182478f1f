package requeue

import (
	"context"
	"testing"

	"redeliver/broker"
	"redeliver/test/rig"
)

// Classic keeps what consumers have handed back in a list of its own, and adds to the end of that.
func TestWhatStaysKeepsItsOrderAfterAnEarlierHandBack(t *testing.T) {
	rig.RequireServers(t)
	const count = 900
	for name, c := range map[string]struct {
		flags       []string
		moved, stay []int
	}{
		"limit":  {[]string{"--limit", "5"}, span(0, 5), span(5, count-5)},
		"filter": {[]string{"--header", "seq=0"}, span(0, 1), span(1, count-1)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newEnv(t, "amqp", rig.SharedBroker(t, rig.Classic6))
			s.fill(s.Dead(), 0, count, s.letter("exhausted"))
			s.receiveAndHandBack(s.Dead(), count)
			s.requeue(0, append(c.flags, "--from", "dead")...)
			s.wantNumbers(s.take(s.Queue), c.moved)
			s.wantUntouched(s.Dead(), c.stay)
		})
	}
}

func (s env) receiveAndHandBack(queue string, count int) {
	ctx, cancel := context.WithTimeout(context.Background(), rig.Patience)
	defer cancel()
	consumer, err := s.reader().Broker.Consume(ctx, broker.Subscription{Queues: []string{queue}, WaitForAcks: true})
	if err != nil {
		s.Fatal(err)
	}
	defer consumer.Close()
	for count > 0 {
		deliveries, err := consumer.Next(ctx, count)
		if err != nil {
			s.Fatal(err)
		}
		count -= len(deliveries)
	}
}
