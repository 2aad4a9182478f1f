package main

import (
	"errors"

	"github.com/spf13/cobra"
)

const consentFlag = "accept-stomp-limits"

var errMoveNotAccepted = errors.New(`over STOMP every property becomes a string, and only text and bytes can be moved.
If that suits your messages, add --accept-stomp-limits, or this under broker in the configuration:
  accept_stomp_limits: true
If not, use an amqp:// URL, which keeps both`)

func addConsentFlag(cmd *cobra.Command) {
	cmd.Flags().Bool(consentFlag, false, "over STOMP, accept that properties become strings")
}

// withConsent is for a command with addConsentFlag. It refuses a target on which messages would be altered unasked.
func withConsent(choose func(*cobra.Command) (target, error)) func(*cobra.Command) (target, error) {
	return func(cmd *cobra.Command) (target, error) {
		t, err := choose(cmd)
		accepted, _ := cmd.Flags().GetBool(consentFlag)
		if err == nil && t.broker.NeedsConsent() && !accepted {
			return t, errMoveNotAccepted
		}
		return t, err
	}
}
