package redelivery

import (
	"fmt"
	"slices"

	"redeliver/broker"
	"redeliver/broker/check"
	"redeliver/redelivery/policy"
)

// CheckIntake refuses an intake that cannot work on this broker over this protocol.
func (r Rules) CheckIntake(server broker.Server) error {
	shared := r.Layout.SharedIntake
	if shared != "" && !server.ShowsOrigin {
		return &check.UnsafeError{
			Problem: fmt.Sprintf("over AMQP, Classic does not say which queue a message in %s failed in, so shared_intake cannot work", shared),
			Fix: `Remove shared_intake, and give each queue an intake of its own in activemq.xml:
  <policyEntry queue=">">
    <deadLetterStrategy>
      <individualDeadLetterStrategy queuePrefix="RETRY." processNonPersistent="true" enableAudit="false"/>
    </deadLetterStrategy>
  </policyEntry>
Or keep it, and use a stomp:// URL.`,
		}
	}
	patterns := r.Queues.Patterns()
	if i := slices.IndexFunc(patterns, policy.IsWildcard); i >= 0 && shared == "" && !server.Wildcards {
		return &check.UnsafeError{
			Problem: fmt.Sprintf("on Artemis a wildcard does not read existing queues, so the failures of %q would never be taken", patterns[i]),
			Fix:     "List those queues by name, or replace intake with:\n  shared_intake: DLQ",
		}
	}
	return nil
}
