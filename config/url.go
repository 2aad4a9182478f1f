package config

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

// serverURL is a URL that may list several hosts, which net/url cannot read. No error about one
// quotes it: in a mistyped URL any part may be the password.
type serverURL struct {
	scheme string
	login  login
	hosts  []string
	path   string
	query  string
}

var (
	urlParts = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+]{0,20})://(?:(.*)@)?([^/?#]*)([^?#]*)(?:\?([^#]*))?$`)
	// An @ among options ends no credentials.
	urlOptions = regexp.MustCompile(`\?[\w.]+=.*`)
	hostPort   = regexp.MustCompile(`^(?:\[([0-9A-Fa-f:.]+(?:%[\w.-]+)?)\]|([\w.-]+))(?::(\d+))?$`)

	errNotEncoded = errors.New("the URL's credentials must be percent-encoded " +
		"(/ as %2F, ? as %3F, # as %23, % as %25, @ as %40)")
)

func parseServerURL(text, example string) (serverURL, error) {
	text = urlOptions.ReplaceAllStringFunc(strings.TrimSpace(text), strings.NewReplacer("@", "%40").Replace)
	parts := urlParts.FindStringSubmatch(text)
	if parts == nil {
		return serverURL{}, errors.New("not a URL such as " + example)
	}
	hosts := strings.Split(parts[3], ",")
	u := serverURL{scheme: strings.ToLower(parts[1]), hosts: hosts, path: parts[4], query: parts[5]}
	username, password, _ := strings.Cut(parts[2], ":")
	var badUsername, badPassword error
	u.login.username, badUsername = url.PathUnescape(username)
	u.login.password, badPassword = url.PathUnescape(password)
	if badUsername != nil || badPassword != nil || strings.ContainsAny(parts[2], "/?#") {
		return serverURL{}, errNotEncoded
	}
	return u, nil
}

// addresses gives each host as host:port.
func (u serverURL) addresses(defaultPort string) ([]string, error) {
	var addresses []string
	for _, host := range u.hosts {
		parts := hostPort.FindStringSubmatch(strings.TrimSpace(host))
		if parts == nil {
			return nil, errors.New("the URL needs a host, or host:port, after // and any user:password@")
		}
		port := cmp.Or(parts[3], defaultPort)
		if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 {
			return nil, errors.New("the URL's port must be from 1 to 65535")
		}
		addresses = append(addresses, net.JoinHostPort(parts[1]+parts[2], port))
	}
	return addresses, nil
}
