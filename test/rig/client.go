package rig

import (
	"redeliver/broker"
	"redeliver/config"
)

// Client reaches the broker from this process, as the administrator, with management if the broker has it.
func (b *Broker) Client(t TB, protocol string) *broker.Client {
	t.Helper()
	settings, err := config.ParseBrokerURL(b.URL(protocol))
	must(t, err)
	settings.Username, settings.Password = AdminUser, AdminPassword
	if b.JolokiaURL != "" {
		settings.Management = config.Management{URLs: []string{b.JolokiaURL}, Username: AdminUser, Password: AdminPassword}
	}
	client := settings.NewClient()
	t.Cleanup(client.Close)
	return client
}
