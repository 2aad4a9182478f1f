package main

import (
	"fmt"

	"redeliver/broker"

	"github.com/spf13/cobra"
)

const consentFlag = "accept-stomp-limits"

func addConsentFlag(cmd *cobra.Command) {
	cmd.Flags().Bool(consentFlag, false, "over STOMP, accept that properties become strings")
}

// withConsent is for a command with addConsentFlag. It refuses a target on which messages would be altered unasked.
func withConsent(choose func(*cobra.Command) (target, error)) func(*cobra.Command) (target, error) {
	return func(cmd *cobra.Command) (target, error) {
		t, err := choose(cmd)
		if err == nil && t.broker.NeedsConsent() && !flagIsOn(cmd, consentFlag) {
			err = consentError(t.broker.Driver(), "--"+consentFlag+", or this under broker in the configuration")
		}
		return t, err
	}
}

// consentError says what a protocol alters, and what to add in order to accept that.
func consentError(driver broker.Driver, addition string) error {
	return fmt.Errorf(`over %s %s.
If that suits your messages, add %s:
  accept_stomp_limits: true
If not, use %s, which keeps both`, driver.Name, driver.Alters, addition, driver.Alternative)
}
