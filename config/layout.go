package config

import (
	"fmt"
	"strings"

	"redeliver/redelivery/policy"
)

func readLayout(top section) policy.Layout {
	top.exclusive("intake", "shared_intake")
	layout := policy.DefaultLayout
	readTemplate(top.get("intake"), &layout.Intake)
	readTemplate(top.get("dead_letter"), &layout.DeadLetter)
	if shared, ok := top.get("shared_intake").text(); ok {
		if err := policy.CheckQueueName(shared); err != nil {
			top.get("shared_intake").fail(err.Error())
		} else if strings.Contains(shared, policy.Placeholder) {
			top.get("shared_intake").fail("names one queue: for an intake per queue use the key intake")
		}
		layout.Intake, layout.SharedIntake = "", shared
	}

	blamed := top.get("intake")
	if layout.SharedIntake != "" {
		blamed = top.get("shared_intake")
	} else if !blamed.present() {
		blamed = top.get("dead_letter")
	}
	// A sidecar that read what it had dead-lettered or parked would loop.
	for _, other := range []string{layout.DeadLetter, layout.Hold} {
		if overlap(layout.IntakeOf(policy.Placeholder), other) {
			blamed.fail("the intake cannot be told apart from " + other + ": give them different prefixes")
		}
	}
	if overlap(layout.DeadLetter, layout.Hold) {
		top.get("dead_letter").fail("cannot be told apart from " + layout.Hold +
			", where backlogs are parked: use another prefix")
	}
	return layout
}

func readFailures(top section) (byHandler bool) {
	way, _ := top.get("failures").choice("handler", "rollback")
	if way == "handler" && top.has("shared_intake") {
		top.get("failures").fail("a handler needs an intake for each queue, since only a broker names a failure's " +
			"origin: shared_intake and address::queue names need `failures: rollback`")
	}
	return way == "handler"
}

func readTemplate(v value, into *string) {
	template, ok := v.text()
	if !ok {
		return
	}
	if strings.Count(template, policy.Placeholder) != 1 || template == policy.Placeholder {
		v.fail(fmt.Sprintf("%q needs %s once, with a prefix or suffix, as in %s", template, policy.Placeholder, *into))
	} else if err := policy.CheckQueueName(template); err != nil {
		v.fail(err.Error())
	} else {
		*into = template
	}
}

// overlap tells whether every name that one template gives also fits the other.
func overlap(a, b string) bool {
	_, aFitsB := policy.Layout{Intake: b}.OriginOf(a)
	_, bFitsA := policy.Layout{Intake: a}.OriginOf(b)
	return aFitsB || bFitsA
}

// checkEntryName refuses an entry under queues that nothing could be redelivered to.
func checkEntryName(e entry, layout policy.Layout) {
	switch err := policy.CheckPattern(e.key); {
	case err != nil:
		e.fail(err.Error())
	case strings.Contains(e.key, "${"):
		e.fail("variables are filled in only in values: write the queue's name")
	case layout.Reserved(e.key):
		e.fail("is an intake, hold, dead-letter or broker's queue: name the queue that your consumer reads")
	case layout.SharedIntake != "":
	case strings.Contains(e.key, "::"):
		e.fail("an address::queue name needs shared_intake, where the broker's headers name the origin")
	case policy.CheckPattern(layout.IntakeOf(e.key)) != nil:
		e.fail(fmt.Sprintf("its intake would be %q, which a broker cannot match: end intake in .%s",
			layout.IntakeOf(e.key), policy.Placeholder))
	}
}
