// Package jolokia reads and calls MBeans through JMX over HTTP.
package jolokia

import (
	"crypto/tls"
	"net"
	"net/http"
	"time"
)

const (
	dialTimeout    = 5 * time.Second
	requestTimeout = time.Minute
)

// Options say how to reach Jolokia.
type Options struct {
	URLs     []string
	Username string
	Password string
	TLS      *tls.Config
}

// Client reaches one URL. It is safe for concurrent use.
type Client struct {
	URL     string
	options Options
	http    *http.Client
}

// New returns a Client for each URL. It does no I/O.
func New(options Options) (clients []*Client) {
	shared := &http.Client{
		Timeout: requestTimeout,
		Transport: &http.Transport{
			DialContext: (&net.Dialer{Timeout: dialTimeout}).DialContext, TLSClientConfig: options.TLS,
			TLSHandshakeTimeout: dialTimeout, IdleConnTimeout: 10 * time.Second,
		},
		// A redirect leads to a login page, or takes the password elsewhere.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	for _, url := range options.URLs {
		clients = append(clients, &Client{URL: url, options: options, http: shared})
	}
	return clients
}
