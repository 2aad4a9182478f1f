package broker

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"time"
)

const (
	// connectTimeout bounds dialling and logging in at one endpoint.
	connectTimeout = 15 * time.Second
	// SilenceLimit is how long a connection may carry nothing, not even a heartbeat, before it counts as dead.
	SilenceLimit = 20 * time.Second
	// CloseTimeout bounds a polite close.
	CloseTimeout = 3 * time.Second
)

// Endpoint is one address of a broker.
type Endpoint struct {
	Address string
	TLS     bool
}

// connect tries each endpoint, beginning with the last one that worked, until one logs in and start succeeds on it.
func connect[Role any](ctx context.Context, c *Client, start func(Conn) (Role, error)) (role Role, err error) {
	var failures []error
	endpoints, first := c.options.Endpoints, int(c.preferred.Load())
	for i := range endpoints {
		index := (first + i) % len(endpoints)
		startRole := func(conn Conn) (err error) {
			role, err = start(conn)
			return err
		}
		err = c.connectTo(ctx, endpoints[index], c.driver.Load(), startRole)
		if fallback, is := errors.AsType[*FallbackError](err); is {
			err = c.connectTo(ctx, endpoints[index], &fallback.Driver, startRole)
			if err != nil && c.driver.Load() != &fallback.Driver {
				err = fmt.Errorf("%w; and over %s: %w", fallback.Why, fallback.Driver.Name, err)
			}
		}
		if err == nil {
			c.preferred.Store(int32(index))
			return role, nil
		}
		// If ctx has ended, a closed socket is only the symptom.
		err = cmp.Or(ctx.Err(), err)
		failures = append(failures, fmt.Errorf("%s at %s: %w", c.Driver().Name, endpoints[index].Address, err))
	}
	return role, errors.Join(failures...)
}

func (c *Client) connectTo(ctx context.Context, endpoint Endpoint, driver *Driver, start func(Conn) error) error {
	host, _, err := net.SplitHostPort(endpoint.Address)
	if err != nil {
		return err
	}
	socket, err := c.options.Dial(ctx, endpoint.Address)
	if err != nil {
		return err
	}
	// Until the connection has started, ending ctx closes its socket.
	defer context.AfterFunc(ctx, func() { _ = socket.Close() })()
	link := Link{Conn: socket, Host: host, Username: c.options.Username, Password: c.options.Password, Client: c}
	if endpoint.TLS {
		link.Conn = tls.Client(link.Conn, tlsFor(c.options.TLS, host))
	}
	conn, err := driver.Open(ctx, link)
	if err != nil {
		_ = socket.Close()
		return err
	}
	c.driver.Store(driver)
	c.server.Store(new(conn.Server()))
	if err = start(conn); err != nil {
		conn.Close()
	}
	return err
}

func dialTCP(ctx context.Context, address string) (net.Conn, error) {
	dialer := net.Dialer{Timeout: connectTimeout}
	tcp, err := dialer.DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	return watchedConn{tcp, quickAcker(tcp)}, nil
}

func tlsFor(base *tls.Config, host string) *tls.Config {
	config := &tls.Config{}
	if base != nil {
		config = base.Clone()
	}
	if config.ServerName == "" {
		config.ServerName = host
	}
	return config
}

// watchedConn fails a read after SilenceLimit, which is how a half-open link is found.
type watchedConn struct {
	net.Conn
	ackNow func()
}

func (c watchedConn) Read(into []byte) (int, error) {
	if err := c.SetReadDeadline(time.Now().Add(SilenceLimit)); err != nil {
		return 0, err
	}
	n, err := c.Conn.Read(into)
	c.ackNow()
	return n, err
}
