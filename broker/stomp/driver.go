package stomp

import (
	"context"
	"sync"
	"sync/atomic"

	"redeliver/broker"
	"redeliver/broker/classic"
)

// NewDriver returns the driver for STOMP 1.2.
func NewDriver() broker.Driver {
	return broker.Driver{
		Name:        "STOMP",
		Schemes:     []broker.Scheme{{Name: "stomp", Port: "61613"}, {Name: "stomp+ssl", Port: "61614", TLS: true}},
		Alters:      "every property becomes a string, and only text and bytes bodies can be carried",
		Alternative: "an amqp:// URL",
		Open:        new(driver).open,
	}
}

// driver is what connections learn for each other.
type driver struct {
	// unackable holds the ids of messages whose ack the broker refused. Taking one again would duplicate it on every
	// connection.
	unackable sync.Map
	// addsExpiry is the latest result of classic.ProbeExpiry, and probeRefused means that the account may not try.
	addsExpiry, probeRefused atomic.Bool
}

// variant is what one broker does differently over STOMP.
type variant interface {
	Server() broker.Server
	selector(broker.Selector) string
	destination(queue string) string
	bodyKind(*frame) broker.BodyKind
	// readFrame finishes a delivery, and says why it may not be the message's own. destination is the frame's.
	readFrame(delivery *broker.Delivery, f *frame, destination string) error
	// headers lists the message's own headers under their STOMP names.
	headers(*broker.Message) broker.Properties
	// checkHeader says why the broker would not read a header, if it would not.
	checkHeader(broker.Property) error
	// subscribe returns the frames that read one queue.
	subscribe(c *consumer, queue string) []*frame
	newPager() *classic.Pager
	newVerifier(*broker.Client, broker.Subscription) verifier
	newSender(context.Context, *sender) (broker.Sender, error)
}

// verifier asks the broker about what a frame may misreport, and corrects the deliveries.
type verifier interface {
	Verify(context.Context, []*broker.Delivery) error
	Close()
}
