package main

import (
	"errors"
	"testing"

	"github.com/spf13/cobra"

	"redeliver/config"
)

func TestMovingOverSTOMPNeedsConsent(t *testing.T) {
	for name, c := range map[string]struct {
		broker config.Broker
		flag   string
		want   error
	}{
		"AMQP":        {broker: config.Broker{Protocol: "amqp"}},
		"STOMP":       {broker: config.Broker{Protocol: "stomp"}, want: errMoveNotAccepted},
		"in the file": {broker: config.Broker{Protocol: "stomp", AcceptStompLimits: true}},
		"by flag":     {broker: config.Broker{Protocol: "stomp"}, flag: "--accept-stomp-limits"},
		"declined": {
			broker: config.Broker{Protocol: "stomp"}, flag: "--accept-stomp-limits=false", want: errMoveNotAccepted,
		},
	} {
		cmd := &cobra.Command{}
		addConsentFlag(cmd)
		if err := cmd.ParseFlags([]string{c.flag}); err != nil {
			t.Fatal(err)
		}
		choose := func(*cobra.Command) (target, error) { return target{broker: c.broker}, nil }
		if _, err := withConsent(choose)(cmd); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}
