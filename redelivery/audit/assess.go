package audit

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"redeliver/redelivery/audit/model"
)

// assessment judges one declaration with one set of values.
type assessment struct {
	*model.Declaration
	valueReader
	schedule
	countKnown, waitsKnown bool
	findings               []Finding
}

func assess(d *model.Declaration, values map[model.Role]resolved) Policy {
	a := &assessment{Declaration: d, findings: []Finding{}}
	a.valueReader = valueReader{values, map[model.Role]string{}, map[model.Role]string{}}
	a.schedule = scheduleOf(d.Product, &a.valueReader)
	a.countKnown, a.waitsKnown = true, true
	for role := range a.unknowns {
		isCount := role == model.Count || role == model.RetryWhile || role == model.Disabled
		a.countKnown = a.countKnown && !isCount && role != model.PolicyRef
		a.waitsKnown = a.waitsKnown && isCount
	}
	if !a.countKnown {
		a.retries = forEver
	}
	result := Policy{Place: d.Place, Product: d.Product, WorstCase: "The worst case is unknown."}
	switch {
	case d.Product == model.UnknownProduct:
		a.find(Unknown, "unknown-product", nil,
			"these look like retry settings, but nothing audited shows which product reads them")
		// No other product has all of these, and both that do read them alike.
		if a.has(model.Count) && a.has(model.BackOff) && a.has(model.MaxDelay) {
			a.checkRetries()
		}
	case d.InsideFailover:
		a.find(Warning, "inside-failover", nil, "inside the parentheses of failover:(...) these options do not set "+
			"the redelivery policy; move them after the closing one")
	default:
		a.checkRetries()
		a.checkDeadLetterChannel()
		a.summarise(&result)
		for _, role := range slices.Sorted(maps.Keys(a.unknowns)) {
			a.find(Unknown, "unresolved", []model.Role{role}, fmt.Sprintf("%s %s", values[role].Name, a.unknowns[role]))
		}
	}
	result.Findings, result.Settings = a.findings, a.settings()
	return result
}

// find records a finding at the first of these settings that is written down.
func (a *assessment) find(severity Severity, rule string, blamed []model.Role, message string) {
	at := a.Place
	if i := slices.IndexFunc(blamed, a.has); i >= 0 {
		value := a.resolved[blamed[i]]
		at = *cmp.Or(value.from, &value.Place)
	}
	a.findings = append(a.findings, Finding{at, severity, rule, message})
}

// settings lists the values that were understood, so no other text of the file is ever printed.
func (a *assessment) settings() []Setting {
	settings := []Setting{}
	for _, role := range slices.Sorted(maps.Keys(a.resolved)) {
		value := a.resolved[role]
		if role == model.EarlierDelay && a.shown[role] != model.FormatNumber(a.limit) {
			continue // it did not raise the cap
		}
		if shown, read := a.shown[role]; read || a.unknowns[role] != "" {
			settings = append(settings, Setting{value.Place, value.Name, cmp.Or(shown, "unknown"), value.from})
		}
	}
	return settings
}

func (a *assessment) summarise(p *Policy) {
	times := "an unknown number of times"
	switch {
	case !a.countKnown:
	case a.retries == forEver:
		times, p.Unlimited = "for ever", true
	case a.retries == 1:
		times, p.Retries = "once", new(a.retries)
	default:
		times, p.Retries = fmt.Sprint(a.retries, " times"), new(a.retries)
	}
	longest, _ := a.longest()
	if a.waitsKnown && longest < century {
		p.LongestWaitMS = new(int64(longest))
	}
	waits := "waiting up to " + words(longest) + " at a time"
	switch {
	case !a.waitsKnown:
		waits = "with unknown waits"
	case math.IsInf(longest, 1):
		waits = "with waits that grow without limit"
	case longest == 0:
		waits = "with no wait"
	case a.retries > 1 && a.retries != forEver:
		p.totalWait = a.total()
		waits += " and " + words(p.totalWait) + " in all"
	}
	p.WorstCase = fmt.Sprintf("Retries %s, %s.", times, waits)
	if a.retries == 0 {
		p.WorstCase = "Does not retry."
		return
	}
	// A message that is retried at once goes back to the head of its queue.
	atOnce := a.waitsKnown && longest == 0 && (a.Product == model.Artemis || a.Product == model.Qpid)
	p.KeepsOrder = atOnce || a.blocks() != ""
	p.Stock = atOnce && a.Product == model.Artemis && a.retries == artemisDeliveries-1
	if a.countKnown && a.waitsKnown && !a.parks() && !p.Stock {
		p.Equivalent = equivalent(a.schedule, a.Queue, a.Product)
	}
}
