// Package drivers is the one list of protocols and brokers.
package drivers

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"redeliver/broker"
	"redeliver/broker/amqp"
	"redeliver/broker/artemis"
	"redeliver/broker/classic"
	"redeliver/broker/jolokia"
	"redeliver/broker/openwire"
	"redeliver/broker/stomp"
)

// All returns a new driver for each protocol.
func All() []broker.Driver {
	return []broker.Driver{openwire.NewDriver(), amqp.NewDriver(), stomp.NewDriver()}
}

var adminFinders = []func(context.Context, *jolokia.Client) ([]broker.Admin, error){
	classic.FindAdmins, artemis.FindAdmins,
}

// SchemeNames lists how a URL can start.
func SchemeNames() (names []string) {
	for _, driver := range All() {
		for _, scheme := range driver.Schemes {
			names = append(names, scheme.Name)
		}
	}
	return names
}

// ForScheme finds the driver of a URL.
func ForScheme(name string) (driver broker.Driver, scheme broker.Scheme, found bool) {
	for _, driver := range All() {
		for _, scheme := range driver.Schemes {
			if scheme.Name == name {
				return driver, scheme, true
			}
		}
	}
	return driver, scheme, false
}

// Management returns broker.Options.FindAdmin, which is nil if there is no URL. It tries each URL, beginning with the
// last one that worked, until one has an active broker.
func Management(options jolokia.Options) func(context.Context) (broker.Admin, error) {
	clients := jolokia.New(options)
	if len(clients) == 0 {
		return nil
	}
	var preferred atomic.Int32
	return func(ctx context.Context) (broker.Admin, error) {
		var failures []error
		first := int(preferred.Load())
		for i := range clients {
			index := (first + i) % len(clients)
			admin, err := findAdmin(ctx, clients[index])
			if err == nil {
				preferred.Store(int32(index))
				return admin, nil
			}
			failures = append(failures, err)
		}
		return nil, errors.Join(failures...)
	}
}

func findAdmin(ctx context.Context, client *jolokia.Client) (broker.Admin, error) {
	var admins []broker.Admin
	var err error
	for i := 0; i < len(adminFinders) && len(admins) == 0 && err == nil; i++ {
		admins, err = adminFinders[i](ctx, client)
	}
	switch {
	case err != nil:
		return nil, err
	case len(admins) != 1:
		return nil, fmt.Errorf("management at %s: it shows %d ActiveMQ brokers, not one", client.URL, len(admins))
	case admins[0] == nil:
		return nil, fmt.Errorf("management at %s: its broker is a standby", client.URL)
	}
	return admins[0], nil
}
