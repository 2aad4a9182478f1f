package doctor

import (
	"context"
	"errors"

	"redeliver/broker/check"
	"redeliver/redelivery/binding"
)

// checkName asks whether the name serves only this broker, and the intakes only this name.
func (e *examination) checkName(ctx context.Context) check.Check {
	state, err := binding.Binder{Broker: e.Broker, Schedule: e.Schedule, Layout: e.Rules.Layout}.Inspect(ctx)
	if errors.Is(err, binding.ErrUnchecked) {
		return check.Skip(err.Error(), binding.UncheckedFix)
	}
	if err != nil {
		return check.Fail(err.Error(), "run doctor again when both servers answer")
	}
	if conflict, is := errors.AsType[*binding.ConflictError](state.Conflict()); is {
		return check.Fail(conflict.Problem, conflict.Fix)
	}
	if !state.Here {
		return check.Skip("the schedule is not bound to this broker until a sidecar starts",
			"for that, "+binding.UncheckedFix)
	}
	sharers, err := binding.ReadSharers(ctx, e.Schedule)
	if err != nil {
		return check.Fail(err.Error(), "run doctor again when Redis answers")
	}
	if len(sharers) > 0 {
		return check.Fail(sharers.Problem(sharers[0].Intakes[0]), binding.SharedFix)
	}
	return check.Pass("the schedule is bound to this broker")
}
