package rig

import (
	"cmp"
	"fmt"
	"strings"
)

// Setup is a sidecar's configuration.
type Setup struct {
	Name       string // "shop" if empty
	BrokerURL  string
	Management string // optional
	User       User   // optional
	RedisURL   string
	Settings   string // the rest of the file, with its queues
}

// YAML is the text of the file. It ends with Settings, so a test may add to them.
func (s Setup) YAML() string {
	text := fmt.Sprintf("name: %s\nbroker:\n  url: %s\n  accept_stomp_limits: true\n", cmp.Or(s.Name, "shop"), s.BrokerURL)
	if s.Management != "" {
		text += fmt.Sprintf("  management: %s\n", s.Management)
	}
	if s.User.Name != "" {
		text += fmt.Sprintf("  username: %s\n  password: %s\n", s.User.Name, s.User.Password)
	}
	return text + fmt.Sprintf("redis:\n  url: %s\n%s", s.RedisURL, s.Settings)
}

// Config is a sidecar's configuration for these servers. settings is the rest of the file, with its queues.
func Config(brokerURL, redisURL, settings string) string {
	return Setup{BrokerURL: brokerURL, RedisURL: redisURL, Settings: settings}.YAML()
}

// AsAdmin puts the administrator's account into a URL.
func AsAdmin(url string) string {
	return strings.Replace(url, "://", "://"+AdminUser+":"+AdminPassword+"@", 1)
}
