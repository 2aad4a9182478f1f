package config

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strings"

	"redeliver/broker"
	"redeliver/broker/drivers"
)

// ParseBrokerURL reads broker URLs. Each argument is one URL, several with commas between, or
// failover:(…). Options that only tune a Java client are ignored. No error shows a password.
func ParseBrokerURL(urls ...string) (Broker, error) {
	var b Broker
	var credentials login
	for _, list := range urls {
		members, options := splitFailover(list)
		for _, member := range members {
			u, err := parseServerURL(member, exampleBrokerURL)
			if err != nil {
				return Broker{}, err
			}
			u.query += "&" + options
			if err := cmp.Or(b.addEndpoints(u), credentials.adopt(u.login), adoptOptions(&credentials, u.query)); err != nil {
				return Broker{}, err
			}
		}
	}
	if len(b.Endpoints) == 0 {
		return Broker{}, errors.New("give a URL such as " + exampleBrokerURL)
	}
	b.Username, b.Password = credentials.username, credentials.password
	return b, nil
}

var (
	failover = regexp.MustCompile(`(?is)^(?:failover:(?://)?)?(?:\((.*)\)(?:\?(.*))?|(.*))$`)
	nextURL  = regexp.MustCompile(`,\s*([A-Za-z][A-Za-z0-9+]*://)`)
)

func splitFailover(list string) (members []string, options string) {
	parts := failover.FindStringSubmatch(strings.TrimSpace(list))
	return strings.Split(nextURL.ReplaceAllString(parts[1]+parts[3], "\x00$1"), "\x00"), parts[2]
}

func (b *Broker) addEndpoints(u serverURL) error {
	driver, scheme, known := drivers.ForScheme(strings.Replace(u.scheme, "+nio", "", 1))
	if !known {
		return unsupportedScheme(u)
	}
	addresses, err := u.addresses(scheme.Port)
	switch {
	case err != nil:
		return err
	case strings.Trim(u.path, "/") != "":
		return errors.New("a broker URL has no path: remove what follows the port")
	case b.Protocol != "" && b.Protocol != driver.Schemes[0].Name:
		return fmt.Errorf("the list mixes %s and %s: use one protocol", b.Driver().Name, driver.Name)
	}
	b.Protocol = driver.Schemes[0].Name
	for _, address := range addresses {
		b.Endpoints = append(b.Endpoints, broker.Endpoint{Address: address, TLS: scheme.TLS})
	}
	if scheme.TLS {
		b.TLS = verifiedTLS()
	}
	return nil
}

func unsupportedScheme(u serverURL) error {
	switch u.scheme {
	case "tcp", "nio", "ssl", "nio+ssl", "auto", "auto+ssl", "auto+nio", "auto+nio+ssl":
	default:
		return fmt.Errorf("unknown scheme %s://: use amqp, amqps, amqp+ssl, stomp or stomp+ssl", u.scheme)
	}
	addresses, err := u.addresses("61616")
	if err != nil {
		return err
	}
	host, _, _ := net.SplitHostPort(addresses[0])
	amqp, stomp := "amqp", "stomp"
	if strings.HasSuffix(u.scheme, "ssl") || strings.Contains(u.query, "sslEnabled=true") {
		amqp, stomp = "amqps", "stomp+ssl"
	}
	usual := func(scheme string) string {
		_, known, _ := drivers.ForScheme(scheme)
		return scheme + "://" + net.JoinHostPort(host, known.Port)
	}
	return fmt.Errorf("%s:// is for Java clients (OpenWire or Core): use the broker's AMQP connector, usually %s, or its STOMP one, %s",
		u.scheme, usual(amqp), usual(stomp))
}

// adoptOptions takes the login from a Java client's URL options, and refuses those about certificates,
// which it would be unsafe to ignore.
func adoptOptions(credentials *login, query string) error {
	options, _ := url.ParseQuery(query) // What cannot be read is one more option to ignore.
	var found login
	for name := range options {
		switch lower := strings.ToLower(name); {
		case lower == "jms.username":
			found.username = options.Get(name)
		case lower == "jms.password":
			found.password = options.Get(name)
		case certificateOption.MatchString(lower):
			return errors.New("the URL's TLS options are for Java clients: remove them, use amqps:// or stomp+ssl://, " +
				"and name PEM files under broker.tls. Certificates are always verified")
		}
	}
	return credentials.adopt(found)
}

var certificateOption = regexp.MustCompile(`keystore|truststore|trustall|verifyhost|sslenabled`)
