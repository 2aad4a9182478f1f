// Package amqp carries messages over AMQP 1.0. go-amqp runs the connection, sessions and links;
// messages pass through it as bytes (see wire), and only their headers are decoded here.
package amqp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	goamqp "github.com/Azure/go-amqp"

	"redeliver/broker"
	"redeliver/broker/artemis"
	"redeliver/broker/classic"
)

// anycast asks Artemis for a queue. Without it, a new address is a topic that drops what it is sent.
var anycast = []string{"queue"}

// NewDriver returns the driver for AMQP 1.0.
func NewDriver() broker.Driver {
	return broker.Driver{
		Name: "AMQP",
		Schemes: []broker.Scheme{
			{Name: "amqp", Port: "5672"},
			{Name: "amqps", Port: "5671", TLS: true},
			{Name: "amqp+ssl", Port: "5671", TLS: true},
		},
		Open: open,
	}
}

// NewArtemisDriver is NewDriver for a URL that names another protocol, which only Artemis may be reached by so.
func NewArtemisDriver() broker.Driver {
	driver := NewDriver()
	driver.Open = func(ctx context.Context, link broker.Link) (broker.Conn, error) {
		c, err := open(ctx, link)
		if err == nil && c.Server().Dialect != (artemis.Dialect{}) {
			c.Close()
			return nil, errors.New("the broker is not Artemis; to use AMQP, write an amqp:// URL")
		}
		return c, err
	}
	return driver
}

// variant is what one broker does differently over AMQP.
type variant interface {
	Server() broker.Server
	selector(broker.Selector) string
	address(queue string) string
	// newMessageID may return none, for the broker to make one.
	newMessageID() broker.Value
	// read undoes the broker's conversion of a message that has arrived, or says why it cannot. It fills in Failure.
	read(*broker.Delivery) error
	// checkSupported says why the broker would not take the message back as it is, if it would not.
	checkSupported(*broker.Message) error
	// adapt changes a message to what the broker turns back into it.
	adapt(*broker.Message)
	// sources has a link for each part of a subscription, and browseSource the one for a browse.
	sources(broker.Subscription) []source
	browseSource(queue string) (string, goamqp.SenderSettleMode)
	newPager() *classic.Pager
	newSender(context.Context, *sender) (broker.Sender, error)
}

// conn is a logged-in connection with one session.
type conn struct {
	variant
	wire    *wire
	client  *goamqp.Conn
	session *goamqp.Session
	inbox   *broker.Inbox
}

func open(ctx context.Context, link broker.Link) (broker.Conn, error) {
	options := &goamqp.ConnOptions{
		HostName: link.Host,
		// go-amqp asks the broker for heartbeats at twice this rate.
		IdleTimeout:  broker.SilenceLimit / 2,
		MaxFrameSize: maxFrameBytes,
		SASLType:     goamqp.SASLTypeAnonymous(),
	}
	if link.Username != "" {
		options.SASLType = goamqp.SASLTypePlain(link.Username, link.Password)
	}
	c := &conn{inbox: broker.NewInbox()}
	c.wire = newWire(link.Conn, c.inbox.WaitForRoom)
	var err error
	if c.client, err = goamqp.NewConn(ctx, c.wire, options); err != nil {
		return nil, loginError(err)
	}
	if c.session, err = c.client.NewSession(ctx, nil); err != nil {
		c.abort()
		return nil, loginError(err)
	}
	name, _ := c.client.Properties()["product"].(string)
	switch product := broker.Product(name); {
	case product.Is("artemis"):
		c.variant = artemisVariant{}
	case product.Is("activemq"):
		c.variant = classicVariant{}
	default:
		c.abort()
		return nil, product.Unknown()
	}
	return c, nil
}

// loginError recognises a refused login, for which go-amqp has no error type.
func loginError(err error) error {
	signs := []string{"auth failed", "no supported auth mechanism", string(goamqp.ErrCondUnauthorizedAccess)}
	for _, sign := range signs {
		if strings.Contains(err.Error(), sign) {
			return broker.ErrLogin
		}
	}
	return err
}

func (c *conn) Alive() bool {
	select {
	case <-c.client.Done():
		return false
	default:
		return true
	}
}

func (c *conn) abort() { _ = c.wire.Close() }

// Close ends the session first, since the broker's answer shows that it has read all before.
func (c *conn) Close() {
	defer time.AfterFunc(broker.CloseTimeout, c.abort).Stop()
	_ = c.session.Close(context.Background())
	_ = c.client.Close()
}

func (c *conn) temporaryQueue(ctx context.Context) (*goamqp.Receiver, error) {
	options := &goamqp.ReceiverOptions{DynamicAddress: true, SourceCapabilities: []string{"temporary-queue"}}
	return c.session.NewReceiver(ctx, "", options)
}

// ProbeSize tells a hang-up over a message's size from one over its content.
func (c *conn) ProbeSize(ctx context.Context, size int) error {
	head := appendSize(appendDescriptor(nil, sectionData), codeBinary32, size)
	_, err := c.echo(ctx, append(head, make([]byte, size)...))
	return refusal("a temporary queue", err)
}

// exchange sends one message and waits for one.
func exchange(ctx context.Context, to *goamqp.Sender, from *goamqp.Receiver, payload []byte) ([]byte, error) {
	if err := to.Send(ctx, wrapPayload(payload), nil); err != nil {
		return nil, err
	}
	message, err := from.Receive(ctx, nil)
	if err != nil {
		return nil, err
	}
	return unwrapPayload(message), from.AcceptMessage(ctx, message)
}

// refusal tells a broker's no to one link from the loss of the connection.
func refusal(queue string, err error) error {
	if linkErr, ok := errors.AsType[*goamqp.LinkError](err); ok && linkErr.RemoteErr != nil {
		err = linkErr.RemoteErr
	}
	if lost, ok := errors.AsType[*goamqp.ConnError](err); ok {
		// Classic gives this condition, and no more, for a message over its maxFrameSize.
		if said := lost.RemoteErr; said != nil && said.Condition == goamqp.ErrCondDecodeError {
			return &broker.HangUpError{Said: said.Description}
		}
		return fmt.Errorf("connection to the broker lost: %w", err)
	}
	if said, ok := errors.AsType[*goamqp.Error](err); ok {
		return &broker.RefusedError{Queue: queue, Reason: fmt.Sprintf("%s (%s)", said.Description, said.Condition)}
	}
	return err
}

// wrapPayload and unwrapPayload convert between a message's bytes and the form that passes through go-amqp.
func wrapPayload(payload []byte) *goamqp.Message { return goamqp.NewMessage(payload) }

func unwrapPayload(message *goamqp.Message) []byte {
	pieces := message.Data
	message.Data = nil
	if len(pieces) == 1 {
		return pieces[0]
	}
	return bytes.Join(pieces, nil)
}
