package config

import (
	"crypto/tls"

	"redeliver/broker"
	"redeliver/broker/drivers"
	"redeliver/broker/jolokia"
)

const exampleBrokerURL = "tcp://localhost:61616"

// Broker says how to reach ActiveMQ.
type Broker struct {
	// Protocol is the usual scheme of the URL's driver.
	Protocol string
	// Endpoints are tried in turn.
	Endpoints []broker.Endpoint
	Username  string
	Password  string `json:"-"`
	// TLS is nil if no endpoint is encrypted.
	TLS               *tls.Config `json:"-"`
	AcceptStompLimits bool
	Management        Management
}

// URLs writes the endpoints without credentials.
func (b Broker) URLs() []string {
	var urls []string
	for _, endpoint := range b.Endpoints {
		scheme := b.Protocol
		if endpoint.TLS {
			scheme = b.secureScheme()
		}
		urls = append(urls, scheme+"://"+endpoint.Address)
	}
	return urls
}

// Driver returns a new driver for the protocol.
func (b Broker) Driver() broker.Driver {
	driver, _, _ := drivers.ForScheme(b.Protocol)
	return driver
}

// NewClient does no I/O.
func (b Broker) NewClient() *broker.Client {
	return broker.NewClient(broker.Options{
		Driver: b.Driver(), Endpoints: b.Endpoints, TLS: b.TLS, Username: b.Username, Password: b.Password,
		FindAdmin: drivers.Management(jolokia.Options(b.Management)),
	})
}

// NeedsConsent reports that the protocol would alter messages, and that the user has not accepted that.
func (b Broker) NeedsConsent() bool { return b.Driver().Alters != "" && !b.AcceptStompLimits }

func (b Broker) secureScheme() string {
	if b.Protocol == "" {
		return ""
	}
	return b.Driver().Schemes[1].Name
}

func readBroker(v value) Broker {
	s := v.section("url", "username", "password", "password_file", "tls", "management", "accept_stomp_limits")
	var b Broker
	if urls, ok := s.require("url", "url: "+exampleBrokerURL).texts(); ok {
		var err error
		b, err = ParseBrokerURL(urls...)
		s.get("url").check(err)
	}
	credentials := readLogin(s, login{b.Username, b.Password})
	b.Username, b.Password = credentials.username, credentials.password
	b.TLS = readTLS(s.get("tls"), b.TLS, b.Protocol != "", b.secureScheme()+"://")
	b.AcceptStompLimits, _ = s.get("accept_stomp_limits").boolean()
	b.Management = readManagement(s.get("management"), credentials)
	return b
}
