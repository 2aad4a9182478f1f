package main

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"redeliver/config"
)

func TestMovingOverSTOMPNeedsConsent(t *testing.T) {
	for name, c := range map[string]struct {
		broker  config.Broker
		flag    string
		refused bool
	}{
		"AMQP":        {broker: config.Broker{Protocol: "amqp"}},
		"STOMP":       {broker: config.Broker{Protocol: "stomp"}, refused: true},
		"in the file": {broker: config.Broker{Protocol: "stomp", AcceptStompLimits: true}},
		"by flag":     {broker: config.Broker{Protocol: "stomp"}, flag: "--accept-stomp-limits"},
		"declined": {
			broker: config.Broker{Protocol: "stomp"}, flag: "--accept-stomp-limits=false", refused: true,
		},
	} {
		cmd := &cobra.Command{}
		addConsentFlag(cmd)
		if err := cmd.ParseFlags([]string{c.flag}); err != nil {
			t.Fatal(err)
		}
		choose := func(*cobra.Command) (target, error) { return target{broker: c.broker}, nil }
		_, err := withConsent(choose)(cmd)
		if (err != nil) != c.refused || c.refused && !strings.Contains(err.Error(), c.broker.Driver().Alters) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
