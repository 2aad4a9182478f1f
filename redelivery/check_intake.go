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
		const problem = "over %s, %s does not say which queue a message in %s failed in, so shared_intake cannot work"
		advice := server.Advice()
		return &check.UnsafeError{
			Problem: fmt.Sprintf(problem, advice.HidesOriginOver, server.Name(), shared),
			Fix:     advice.OwnIntakes,
		}
	}
	patterns := r.Queues.Patterns()
	if i := slices.IndexFunc(patterns, policy.IsWildcard); i >= 0 && shared == "" && !server.Wildcards {
		const problem = "on %s a wildcard does not read existing queues, so the failures of %q would never be taken"
		const fix = "List those queues by name, or replace intake with:\n  shared_intake: "
		return &check.UnsafeError{
			Problem: fmt.Sprintf(problem, server.Name(), patterns[i]),
			Fix:     fix + server.DefaultDeadLetterQueue(),
		}
	}
	return nil
}
