// Package check has what a check of a server's set-up can find.
package check

import (
	"context"
	"strings"
	"time"
)

// Timeout bounds one check, since a full queue answers no send.
const Timeout = 45 * time.Second

// Status is the outcome of a Check.
type Status string

const (
	OK         Status = "ok"
	Failed     Status = "failed"
	NotChecked Status = "not checked"
)

// Check is one fact about a server. Fix may also come with a check that did not fail, as advice.
type Check struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
}

// Pass is a check that found nothing wrong.
func Pass(detail string) Check { return Check{Status: OK, Detail: detail} }

// Advise is a check that passed, and could be better.
func Advise(detail, fix string) Check { return Check{Status: OK, Detail: detail, Fix: fix} }

// Fail is a check that found a fault.
func Fail(detail, fix string) Check { return Check{Status: Failed, Detail: detail, Fix: fix} }

// Skip is a check that could not be made.
func Skip(detail, fix string) Check { return Check{Status: NotChecked, Detail: detail, Fix: fix} }

// List gathers checks in order.
type List []Check

// Add names a check and appends it.
func (l *List) Add(name string, c Check) (passed bool) {
	c.Name = name
	*l = append(*l, c)
	return c.Status == OK
}

// Run adds a check that is given Timeout to finish.
func (l *List) Run(ctx context.Context, name string, run func(context.Context) Check) (passed bool) {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	return l.Add(name, run(ctx))
}

// Faults gathers all that one check finds wrong.
type Faults struct{ Problems, Fixes []string }

// Add notes a fault.
func (f *Faults) Add(problem string, fixes ...string) {
	f.Problems, f.Fixes = append(f.Problems, problem), append(f.Fixes, fixes...)
}

// Or fails with all the faults, or returns otherwise if there are none.
func (f *Faults) Or(otherwise Check) Check {
	if len(f.Problems) == 0 {
		return otherwise
	}
	return Fail(strings.Join(f.Problems, "; "), strings.Join(f.Fixes, "\n"))
}

// InXML escapes the text of an attribute or an element in a fix. It leaves >, which names hold and XML allows.
var InXML = strings.NewReplacer("&", "&amp;", "<", "&lt;", `"`, "&quot;", "]]>", "]]&gt;").Replace

// UnsafeError is a set-up under which messages would be lost or altered. Waiting does not mend it.
type UnsafeError struct {
	// Server, if set, starts a message of one line.
	Server  string
	Problem string
	Fix     string
}

func (e *UnsafeError) Error() string {
	if e.Server != "" {
		return e.Server + " is unsafe: " + e.Problem + "; " + e.Fix
	}
	return e.Problem + "\n" + e.Fix
}
