package redelivery

import (
	"cmp"
	"context"
)

// CheckRules returns why a sidecar with these rules would refuse to start on this one's servers.
// It waits for a server that is away, and leaves this sidecar's work and metrics alone.
func (s *Sidecar) CheckRules(ctx context.Context, rules Rules) error {
	trial := New(rules, s.broker, s.schedule, NewMetrics(), s.log)
	return cmp.Or(trial.checkSetUp(ctx), ctx.Err())
}
