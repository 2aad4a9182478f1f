package openwire

import (
	"context"
	"fmt"
	"time"

	"redeliver/broker"
)

// ProbeWrite relies on Classic checking the right when a producer names its queue.
func (c *conn) ProbeWrite(ctx context.Context, queue string) error {
	return refusal(queue, c.request(ctx, producerInfo(c.producerID(c.lastNumber.Add(1)), queueNamed(queue))))
}

func (c *conn) ProbeFailure(ctx context.Context, queue, mark string) error {
	selector := broker.Selector{}.And(broker.ProbeSelector(mark))
	opened, err := c.Consume(ctx, broker.Subscription{Queues: []string{queue}, Selector: selector})
	for _, ending := range []string{broker.Volatile, ""} {
		if err == nil {
			err = opened.(*consumer).sendAndReject(ctx, queue, mark+ending, ending == broker.Volatile)
		}
	}
	return refusal(queue, err)
}

func (c *consumer) sendAndReject(ctx context.Context, queue, mark string, volatile bool) error {
	probe := newProbe()
	probe.Properties.Set(broker.ProbeMark, broker.StringValue(mark))
	e := c.envelope(queueNamed(queue), nil)
	e.volatile = volatile
	send, err := encode(probe, e)
	if err == nil {
		err = c.request(ctx, send)
	}
	if err != nil {
		return err
	}
	deliveries, err := c.Next(ctx, 1)
	if err != nil {
		return err
	}
	c.acksMu.Lock()
	taken := c.unacked[deliveries[0].Handle]
	c.acksMu.Unlock()
	return c.request(ctx, ack(poisonAck, taken, taken, nil))
}

func newProbe() *broker.Message {
	body := broker.Body{Kind: broker.TextBody, Data: []byte("probe")}
	return &broker.Message{Priority: broker.DefaultPriority, Body: body}
}

// The operations of a DestinationInfo.
const addDestination, removeDestination = 0, 1

func (c *conn) temporaryQueue(number int64) object {
	return newObject(typeTempQueue).text(fmt.Sprint(c.id, ":", number)).bytes
}

func (c *conn) destinationInfo(queue object, operation byte) *command {
	return newCommand(typeDestinationInfo).object(c.connectionID()).object(queue).byte(operation).long(0).unset(1)
}

// echo passes a probe through a temporary queue, and removes that again.
func (s *sender) echo(ctx context.Context, timestamped bool) (*broker.Message, error) {
	ctx, cancel := context.WithTimeout(ctx, broker.SilenceLimit)
	defer cancel()
	number := s.lastNumber.Add(1)
	queue, consumer := s.temporaryQueue(number), s.consumerID(number)
	returned := make(chan *broker.Message, 1)
	s.onDispatch.Store(new(func(d dispatch, _ int) {
		if d.consumer == number && d.delivery != nil && len(returned) == 0 {
			returned <- d.delivery.Message
		}
	}))
	e := s.envelope(queue, nil)
	e.volatile = true
	if !timestamped {
		e.sent = time.Time{}
	}
	send, _ := encode(newProbe(), e)
	subscribe := consumerInfo(consumer, queue, broker.Subscription{Prefetch: 1}, false)
	for _, step := range []*command{s.destinationInfo(queue, addDestination), subscribe, send} {
		if err := s.request(ctx, step); err != nil {
			return nil, refusal("a temporary queue", err)
		}
	}
	select {
	case m := <-returned:
		return m, s.request(ctx, remove(consumer), s.destinationInfo(queue, removeDestination))
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-s.life.Done():
		return nil, context.Cause(s.life)
	}
}
