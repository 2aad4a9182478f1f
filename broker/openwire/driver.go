// Package openwire carries messages over Classic's own protocol, version 12, in its loose encoding with no cache.
package openwire

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"redeliver/broker"
	"redeliver/broker/amqp"
	"redeliver/broker/classic"
)

const (
	magic   = "ActiveMQ"
	version = 12
	port    = "61616"
	tlsPort = "61617"
)

// NewDriver returns the driver for the URLs of Java clients. Artemis converts each message for OpenWire, and takes
// AMQP on the same port, so there it hands over to that.
func NewDriver() broker.Driver {
	return broker.Driver{
		Name: "OpenWire",
		Schemes: []broker.Scheme{
			{Name: "tcp", Port: port}, {Name: "ssl", Port: tlsPort, TLS: true},
			{Name: "nio", Port: port}, {Name: "auto", Port: port}, {Name: "auto+ssl", Port: tlsPort, TLS: true},
		},
		Open: new(driver).open,
	}
}

// driver is what connections learn for each other.
type driver struct {
	// addsExpiry is the latest result of classic.ProbeExpiry.
	addsExpiry atomic.Bool
}

func server() broker.Server {
	can := classic.Capabilities()
	can.ShowsOrigin, can.BrowseShowsOrigin, can.ShowsArrival, can.AtomicMove = true, true, true, true
	return broker.Server{Dialect: classic.Dialect{}, Capabilities: can}
}

func (d *driver) open(ctx context.Context, link broker.Link) (broker.Conn, error) {
	source := bufio.NewReaderSize(link.Conn, 64<<10)
	options, err := negotiate(link, source)
	if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() {
		return nil, err
	}
	if err != nil {
		// An Artemis with no OpenWire hangs up on it.
		return nil, &broker.FallbackError{Why: err, Driver: amqp.NewArtemisDriver()}
	}
	c := d.newConn(link, source, options)
	if err := c.login(ctx, link); err != nil {
		c.end(err)
		return nil, err
	}
	if c.isArtemis.Load() {
		c.Close()
		return nil, &broker.FallbackError{Why: errors.New("the broker is Artemis"), Driver: amqp.NewArtemisDriver()}
	}
	return c, nil
}

// wireOptions are the broker's side of the agreement.
type wireOptions struct {
	maxFrameBytes int
	maxSilence    time.Duration
}

// negotiate asks for none of the options that change the encoding. One is on only if both sides ask for it.
func negotiate(link broker.Link, source *bufio.Reader) (wireOptions, error) {
	long := func(n int64) broker.Value { return broker.Value{Kind: broker.Long, Text: strconv.FormatInt(n, 10)} }
	ours, _ := marshalProperties(broker.Properties{
		{Name: "TcpNoDelayEnabled", Value: broker.Value{Kind: broker.Boolean, Text: "true"}},
		{Name: "MaxInactivityDuration", Value: long(broker.SilenceLimit.Milliseconds())},
		{Name: "MaxInactivityDurationInitalDelay", Value: long(broker.SilenceLimit.Milliseconds())},
		{Name: "MaxFrameSize", Value: long(math.MaxInt64)},
		{Name: "ProviderName", Value: broker.StringValue("redeliver")},
	})
	hello := (&command{}).int(0).byte(typeWireFormatInfo).raw([]byte(magic)).int(version).optionalBytes(ours)
	if _, err := link.Write(hello.frame()); err != nil {
		return wireOptions{}, err
	}
	f, err := readFrame(source, maxGreetingBytes)
	if err != nil {
		return wireOptions{}, fmt.Errorf("no OpenWire greeting: %w", err)
	}
	if f.kind != typeWireFormatInfo || string(f.Take(len(magic))) != magic || f.Int() < version {
		return wireOptions{}, fmt.Errorf("the server does not speak OpenWire %d", version)
	}
	var theirs broker.Message
	err = readProperties(&theirs, f.OptionalBytes())
	// What is missing or not positive is no limit.
	limit := func(name string) int {
		if n, err := strconv.Atoi(theirs.Properties.Get(name).Text); err == nil && n > 0 {
			return min(n, math.MaxInt32)
		}
		return math.MaxInt32
	}
	maxSilence := time.Duration(limit("MaxInactivityDuration")) * time.Millisecond
	return wireOptions{limit("MaxFrameSize"), min(maxSilence, broker.SilenceLimit)}, errors.Join(f.Err, err)
}

func (c *conn) login(ctx context.Context, link broker.Link) error {
	ctx, cancel := context.WithTimeout(ctx, broker.SilenceLimit)
	defer cancel()
	info := newCommand(typeConnectionInfo).object(c.connectionID()).text(c.id)
	info.text(link.Password).text(link.Username).unset(3).bool(true).unset(3)
	if info.err != nil {
		return fmt.Errorf("%w: one of them is too long", broker.ErrLogin)
	}
	err := c.request(ctx, info)
	if said, ok := errors.AsType[*brokerError](err); ok && strings.HasSuffix(said.class, "SecurityException") {
		return broker.ErrLogin
	}
	if err != nil {
		return err
	}
	return c.request(ctx, newCommand(typeSessionInfo).object(newObject(typeSessionID).text(c.id).long(session).bytes))
}

var nodeID = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

// isArtemis reads a BrokerInfo. Both brokers give the same provider name, but Artemis has a UUID for its id, and
// no list of peers where Classic has at least an empty one.
func isArtemis(f *frame) bool {
	id := f.name(typeBrokerID)
	f.skipText()
	hasPeers := f.Bool()
	return !hasPeers && nodeID.MatchString(id)
}
