package config

import (
	"cmp"
	"errors"
	"fmt"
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
		members, outerOptions := splitFailover(list)
		for _, member := range members {
			u, err := parseServerURL(member, exampleBrokerURL)
			if err != nil {
				return Broker{}, err
			}
			options, optionsErr := readOptions(u.query + "&" + outerOptions)
			err = cmp.Or(b.addEndpoints(u, options.tls), optionsErr, credentials.adopt(u.login), credentials.adopt(options.login))
			if err != nil {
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

// nioForms differ only in how the broker serves the socket.
var nioForms = strings.NewReplacer("+nio", "", "nio+", "")

func (b *Broker) addEndpoints(u serverURL, tlsOption bool) error {
	driver, scheme, known := drivers.ForScheme(nioForms.Replace(u.scheme))
	if !known {
		return fmt.Errorf("unknown scheme %s://: use one of %s", u.scheme, strings.Join(drivers.SchemeNames(), ", "))
	}
	addresses, err := u.addresses(scheme.Port)
	scheme.TLS = scheme.TLS || tlsOption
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

// javaOptions are those of a Java client's URL that do more than tune it.
type javaOptions struct {
	login login
	tls   bool
}

var (
	certificateOption = regexp.MustCompile(`keystore|truststore|trustall|verifyhost`)
	alwaysSo          = regexp.MustCompile(`verifyhost(name)?=true$|trustall=false$`)
	// Artemis also takes a semicolon between options. Clients whose options start with "jms." do not.
	nextOption = regexp.MustCompile(`;([\w.]+=)`)
)

// readOptions refuses those about certificates, which it would be unsafe to ignore.
func readOptions(query string) (found javaOptions, err error) {
	if !strings.Contains(query, "jms.") {
		query = nextOption.ReplaceAllString(query, "&$1")
	}
	// What cannot be read is one more option to ignore.
	options, _ := url.ParseQuery(strings.ReplaceAll(query, ";", "%3B"))
	for name := range options {
		value, lower := options.Get(name), strings.ToLower(name)
		switch {
		case lower == "jms.username", lower == "user":
			found.login.username = value
		case lower == "jms.password", lower == "password":
			found.login.password = value
		case lower == "sslenabled":
			found.tls = strings.EqualFold(value, "true")
		case certificateOption.MatchString(lower) && !alwaysSo.MatchString(lower+"="+strings.ToLower(value)):
			err = errors.New("the URL's options about certificates are for Java clients: remove them, " +
				"and name PEM files under broker.tls. Certificates are always verified")
		}
	}
	return found, err
}
