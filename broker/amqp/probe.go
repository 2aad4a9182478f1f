package amqp

import (
	"context"
	"maps"
	"slices"

	goamqp "github.com/Azure/go-amqp"

	"redeliver/broker"
)

// ProbeWrite relies on both brokers checking the right when a sender attaches.
func (c *conn) ProbeWrite(ctx context.Context, queue string) error {
	_, err := c.session.NewSender(ctx, c.address(queue), &goamqp.SenderOptions{TargetCapabilities: anycast})
	return refusal(queue, err)
}

func (c *conn) ProbeFailure(ctx context.Context, queue, mark string) error {
	return refusal(queue, c.sendAndReject(ctx, c.address(queue), mark))
}

func (c *conn) sendAndReject(ctx context.Context, queue, mark string) error {
	sender, err := c.session.NewSender(ctx, queue, nil)
	if err != nil {
		return err
	}
	options := &goamqp.ReceiverOptions{Filters: filters(broker.ProbeSelector(mark))}
	receiver, err := c.session.NewReceiver(ctx, queue, options)
	if err != nil {
		return err
	}
	for _, ending := range []string{broker.Volatile, ""} {
		probe := appendCompound(nil, sectionHeader, codeList32, boolean(ending == ""))
		probe = appendCompound(probe, sectionApplicationProperties, codeMap32,
			variable(codeString32, broker.ProbeMark), variable(codeString32, mark+ending))
		probe = append(appendDescriptor(probe, sectionValue), variable(codeString32, "probe")...)
		if err := sender.Send(ctx, wrapPayload(probe), nil); err != nil {
			return err
		}
		message, err := receiver.Receive(ctx, nil)
		if err != nil {
			return err
		}
		if err := receiver.RejectMessage(ctx, message, nil); err != nil {
			return err
		}
	}
	return receiver.Close(ctx)
}

// Abort fails each delivery, since over AMQP Artemis counts no delivery when a socket merely closes.
func (c *consumer) Abort() {
	defer c.Close()
	ctx, cancel := context.WithTimeout(context.Background(), broker.CloseTimeout)
	defer cancel()
	c.mu.Lock()
	open := slices.Collect(maps.Values(c.unsettled))
	c.mu.Unlock()
	for _, taken := range open {
		_ = taken.from.ModifyMessage(ctx, taken.message, &goamqp.ModifyMessageOptions{DeliveryFailed: true})
	}
}
