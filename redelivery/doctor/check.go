package doctor

import (
	"context"
	"errors"
	"strings"

	"redeliver/broker/check"
	"redeliver/redelivery/schedule"
)

// Check is the outcome of one check. Fix may also come with one that did not fail, as advice.
type Check struct {
	// Subject is "broker", "redis" or "queue"; Queue is set for the last.
	Subject string          `json:"subject"`
	Queue   string          `json:"queue,omitempty"`
	Name    string          `json:"name"`
	Status  schedule.Status `json:"status"`
	Detail  string          `json:"detail"`
	Fix     string          `json:"fix,omitempty"`
}

// Report is all checks.
type Report struct {
	Checks     []Check `json:"checks"`
	OK         int     `json:"ok"`
	Failed     int     `json:"failed"`
	NotChecked int     `json:"not_checked"`
}

func ok(detail string) Check { return Check{Status: schedule.OK, Detail: detail} }

func failed(detail, fix string) Check {
	return Check{Status: schedule.Failed, Detail: detail, Fix: fix}
}

func notChecked(detail, fix string) Check {
	return Check{Status: schedule.NotChecked, Detail: detail, Fix: fix}
}

// checks gathers the checks of one subject.
type checks struct {
	subject, queue string
	done           []Check
}

func (c *checks) add(name string, check Check) (passed bool) {
	check.Subject, check.Queue, check.Name = c.subject, c.queue, name
	c.done = append(c.done, check)
	return check.Status == schedule.OK
}

func (c *checks) run(ctx context.Context, name string, check func(context.Context) Check) (passed bool) {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	return c.add(name, check(ctx))
}

func unsafeOr(err error, detail string) Check {
	if unsafe, is := errors.AsType[*check.UnsafeError](err); is {
		return failed(unsafe.Problem, unsafe.Fix)
	} else if err != nil {
		return failed(err.Error(), "the account must be allowed temporary queues; see docs/doctor.md")
	}
	return ok(detail)
}

// verdict fails with all the faults found, if there are any.
func verdict(faults []string, fix, otherwise string) Check {
	if len(faults) > 0 {
		return failed(strings.Join(faults, "; "), fix)
	}
	return ok(otherwise)
}
