package amqp

import (
	"context"
	"slices"
	"time"

	"redeliver/broker"
	"redeliver/broker/check"
)

var errNativeTransformer = &check.UnsafeError{
	Problem: "the broker's AMQP connector does not use the jms transformer, " +
		"so JMS consumers would get every retry as a BytesMessage of AMQP bytes",
	Fix: `In activemq.xml, add transport.transformer=jms to the connector, or add a second one for redeliver:
  <transportConnector name="amqp" uri="amqp://0.0.0.0:5672?transport.transformer=jms"/>
Where that cannot be changed, use a tcp:// URL.`,
}

// probe sends a message with no address to a temporary queue. The jms transformer
// rebuilds it, address included; the others hand back the bytes they were given.
func (c *conn) probe(ctx context.Context, timestamped bool) (*broker.Message, error) {
	fields := slices.Repeat([]encoded{null}, propertyCount)
	if timestamped {
		fields[propertyCreation] = timestamp(time.Now())
	}
	payload := appendCompound(nil, sectionProperties, codeList32, fields...)
	returned, err := c.echo(ctx, append(appendDescriptor(payload, sectionValue), variable(codeString32, "probe")...))
	if err != nil {
		return nil, refusal("a temporary queue", err)
	}
	delivery := deliveryOf(c.variant, returned)
	if delivery.Queue == "" {
		return nil, errNativeTransformer
	}
	return delivery.Message, nil
}

func (c *conn) echo(ctx context.Context, payload []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, broker.SilenceLimit)
	defer cancel()
	receiver, err := c.temporaryQueue(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { _ = receiver.Close(ctx) }()
	sender, err := c.session.NewSender(ctx, receiver.Address(), nil)
	if err != nil {
		return nil, err
	}
	defer func() { _ = sender.Close(ctx) }()
	return exchange(ctx, sender, receiver, payload)
}
