package doctor

import (
	"context"
	"errors"

	"redeliver/redelivery/binding"
)

// checkName asks whether the name serves only this broker, and the intakes only this name.
func (v *visit) checkName(ctx context.Context) Check {
	state, err := binding.Binder{Broker: v.Broker, Schedule: v.Schedule, Layout: v.Rules.Layout}.Inspect(ctx)
	if errors.Is(err, binding.ErrUnchecked) {
		return notChecked(err.Error(), binding.UncheckedFix)
	}
	if err != nil {
		return failed(err.Error(), "run doctor again when both servers answer")
	}
	if conflict, is := errors.AsType[*binding.ConflictError](state.Conflict()); is {
		return failed(conflict.Problem, conflict.Fix)
	}
	if !state.Here {
		return notChecked("the schedule is not bound to this broker until a sidecar starts",
			"for that, "+binding.UncheckedFix)
	}
	sharers, err := binding.ReadSharers(ctx, v.Schedule)
	if err != nil {
		return failed(err.Error(), "run doctor again when Redis answers")
	}
	if len(sharers) > 0 {
		return failed(sharers.Problem(sharers[0].Intakes[0]), binding.SharedFix)
	}
	return ok("the schedule is bound to this broker")
}
