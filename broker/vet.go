package broker

import (
	"context"
	"errors"
	"fmt"
)

// stallWarning goes with each message that is left on Classic. A client can see neither the memory that such
// messages take, nor whether any wait behind them.
const stallWarning = "Once left messages fill 70% of their queue's memoryLimit, Classic delivers none behind them"

// vetting asks the broker about what a STOMP frame may misreport, and corrects the deliveries.
type vetting interface {
	vet(context.Context, []*Delivery) error
	close()
}

// noVetting serves AMQP, which misreports nothing.
type noVetting struct{}

func (noVetting) vet(context.Context, []*Delivery) error { return nil }
func (noVetting) close()                                 {}

// vetted is a consumer whose deliveries the broker has vouched for, and is not known to refuse back.
type vetted struct {
	Consumer
	vetting
	sizeLimit *sizeLimit
}

func (c *Client) vetted(consumer Consumer, subscription Subscription) Consumer {
	return vetted{consumer, c.vettingFor(consumer.Flavor(), subscription), &c.sizeLimit}
}

func (c *Client) vettingFor(flavor Flavor, subscription Subscription) vetting {
	switch {
	case c.Protocol() != "STOMP":
		return noVetting{}
	case flavor == Artemis:
		return &typeVetting{client: c, types: map[string]map[string]string{}}
	case subscription.Origin != "":
		return &originVetting{client: c, shared: true, disowned: OtherOrigin}
	}
	return &originVetting{client: c, shared: !subscription.Epoch.IsZero()}
}

func (v vetted) Next(ctx context.Context, limit int) ([]*Delivery, error) {
	deliveries, err := v.Consumer.Next(ctx, limit)
	if err != nil {
		return nil, err
	}
	// These have been taken, so the end of the caller's wait must not drop them. Nor may a timeout here pass for silence.
	if err := v.vet(context.WithoutCancel(ctx), deliveries); err != nil {
		return nil, errors.New("cannot have the broker vouch for its messages: " + err.Error())
	}
	for _, delivery := range deliveries {
		if v.sizeLimit.refuses(delivery.Message) {
			delivery.Problem, delivery.Handle = errOversize, 0
		}
		if delivery.Problem != nil && v.Flavor() == Classic {
			delivery.Problem = fmt.Errorf("%w. %s", delivery.Problem, stallWarning)
		}
	}
	return deliveries, nil
}

func (v vetted) Close() {
	v.close()
	v.Consumer.Close()
}
