package classic

import (
	"fmt"

	"redeliver/broker"
	"redeliver/broker/check"
)

var errForcedExpiry = &check.UnsafeError{
	Problem: "the broker gives an expiry to every message, even one with no timestamp, so dead letters would expire",
	Fix:     "In activemq.xml, remove the plugin that sets an expiry, or have it leave redeliver's queues alone.",
}

// ProbeExpiry reports whether Classic gives an expiry to a message that has a timestamp, as its
// timeStampingBrokerPlugin does under zeroExpirationOverride. It fails if leaving out the timestamp does not
// prevent that. echo passes a message with no expiry through a temporary queue.
func ProbeExpiry(echo func(timestamped bool) (*broker.Message, error)) (addsExpiry bool, err error) {
	for _, timestamped := range []bool{true, false} {
		returned, err := echo(timestamped)
		if err != nil {
			return false, fmt.Errorf("cannot try the broker with a probe: %w", err)
		}
		if returned.Expires.IsZero() {
			return !timestamped, nil
		}
	}
	return true, errForcedExpiry
}

// MustNotExpire reports whether a message goes with no timestamp where that would bring it an expiry.
// A retry may get one: it goes to its own queue, from which an expired message returns to the intake.
func MustNotExpire(m *broker.Message) bool {
	return m.Expires.IsZero() && !m.Properties.Get(broker.RetryAttempt).Present()
}
