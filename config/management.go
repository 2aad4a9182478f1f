package config

import (
	"cmp"
	"crypto/tls"
	"errors"
	"strings"

	"go.yaml.in/yaml/v3"
)

const exampleManagementURL = "http://localhost:8161/api/jolokia"

// Management says how to reach the broker's Jolokia. With no URLs it is not configured.
type Management struct {
	// URLs hold no credentials.
	URLs     []string
	Username string
	Password string `json:"-"`
	// TLS is nil if no URL is https.
	TLS *tls.Config `json:"-"`
}

func readManagement(v value, brokerLogin login) Management {
	if !v.present() {
		return Management{}
	}
	s := section{value: v, fields: map[string]value{"url": v}}
	if v.is(yaml.MappingNode) {
		s = v.section("url", "username", "password", "password_file", "tls")
	}
	var m Management
	if urls, ok := s.require("url", "url: "+exampleManagementURL).texts(); ok {
		var err error
		m, err = ParseManagementURL(urls...)
		s.get("url").check(err)
	}
	credentials := readLogin(s, login{m.Username, m.Password})
	m.Username, m.Password = credentials.username, credentials.password
	m.InheritLogin(brokerLogin.username, brokerLogin.password)
	m.TLS = readTLS(s.get("tls"), m.TLS, len(m.URLs) > 0, "https://")
	return m
}

// InheritLogin fills the gaps in the login from the broker's, whose password goes only with its user.
func (m *Management) InheritLogin(username, password string) {
	if m.Username == "" || m.Username == username {
		m.Username, m.Password = username, cmp.Or(m.Password, password)
	}
}

// ParseManagementURL reads Jolokia URLs and takes the credentials out of them.
func ParseManagementURL(urls ...string) (Management, error) {
	var m Management
	var credentials login
	for _, text := range urls {
		u, err := parseServerURL(text, exampleManagementURL)
		if err != nil {
			return Management{}, err
		}
		isHTTP := u.scheme == "http" || u.scheme == "https"
		if !isHTTP || len(u.hosts) > 1 || u.query != "" || strings.Contains(u.path, "://") {
			return Management{}, errors.New("needs an http or https URL with no options, such as " +
				exampleManagementURL + ", or a YAML list of them")
		}
		_, err = u.addresses("80")
		if err := cmp.Or(err, credentials.adopt(u.login)); err != nil {
			return Management{}, err
		}
		m.URLs = append(m.URLs, u.scheme+"://"+strings.TrimSpace(u.hosts[0])+u.path)
		if u.scheme == "https" {
			m.TLS = verifiedTLS()
		}
	}
	m.Username, m.Password = credentials.username, credentials.password
	return m, nil
}
