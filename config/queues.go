package config

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"redeliver/redelivery/policy"
)

const maxRules = 100

var (
	retryKeys = []string{
		"preset", "delays", "initial_delay", "multiplier", "max_delay", "jitter",
		"max_retries", "max_age", "stale_after",
	}
	queueKeys = slices.Concat(retryKeys, []string{"stuck_after", "rate", "outage", "causes"})
	ruleKeys  = slices.Concat(retryKeys, []string{"match", "retry"})
)

// rule is an entry of causes. Its settings are laid over those of each queue that it applies to.
type rule struct {
	cause *regexp.Regexp
	retry bool
	layer layer
}

func readQueues(top section, layout policy.Layout, ceiling time.Duration) *policy.Set {
	base := queueDraft{draft: newDraft(ceiling)}.withSettings(top.get("defaults"))

	queues := top.require("queues", "queues: {orders: {}}")
	entries, readable := queues.entries(func(name string) string { return name })
	if readable && len(entries) == 0 {
		queues.fail("name at least one queue, as in `orders: {}`")
	}
	set := &policy.Set{}
	for _, e := range entries {
		checkEntryName(e, layout)
		set.Add(e.key, base.withSettings(e.value).policyAt(e.value))
	}
	return set
}

// queueDraft is a draft with the rules that will be laid over it.
type queueDraft struct {
	draft
	rules []rule
}

// withSettings lays defaults, or an entry under queues, over what it inherits.
func (q queueDraft) withSettings(v value) queueDraft {
	s := v.section(queueKeys...)
	q.draft = q.with(readLayer(s, q.Ceiling))
	if d, ok := s.get("stuck_after").optionalDuration(); ok {
		q.StuckAfter = d
	}
	if rate, ok := readRate(s.get("rate")); ok {
		q.Rate = rate
	}
	if outage, ok := s.get("outage").boolean(); ok {
		q.Outage = outage
	}
	if s.has("causes") {
		q.rules = readRules(s.get("causes"), q.Ceiling)
	}
	return q
}

func (q queueDraft) policyAt(at value) *policy.Policy {
	p := q.finish(at)
	for _, r := range q.rules {
		var chosen *policy.Policy
		if r.retry {
			chosen = q.with(r.layer).finish(r.layer.value)
		}
		p.Rules = append(p.Rules, policy.Rule{Cause: r.cause, Policy: chosen})
	}
	return p
}

// readRate reads 50, 50/s, 600/m or off, as releases per second.
func readRate(v value) (float64, bool) {
	word, ok := v.word()
	if !ok || word == "off" {
		return 0, ok
	}
	count, per, hasUnit := strings.Cut(word, "/")
	if !hasUnit {
		per = "s"
	}
	number, badNumber := strconv.ParseFloat(strings.TrimSpace(count), 64)
	period, badUnit := policy.ParseDuration("1 " + per)
	if badNumber != nil || badUnit != nil || !(number > 0) || math.IsInf(number, 0) {
		v.fail(fmt.Sprintf("%q is not a rate such as 50/s or 600/m, or off", word))
		return 0, false
	}
	return number / period.Seconds(), true
}

func readRules(v value, ceiling time.Duration) []rule {
	items := v.items()
	if len(items) > maxRules {
		v.fail(fmt.Sprintf("has more than the limit of %d rules", maxRules))
		return nil
	}
	var rules []rule
	for _, item := range items {
		s := item.section(ruleKeys...)
		retry, set := s.get("retry").boolean()
		cause := readCause(s.require("match", "match: ValidationException"))
		r := rule{cause: cause, retry: retry || !set, layer: readLayer(s, ceiling)}
		if !r.retry && slices.ContainsFunc(retryKeys, s.has) {
			s.get("retry").fail("is false, so the retry settings beside it have no effect: remove them")
		}
		if s.readable && !s.has("retry") && !slices.ContainsFunc(retryKeys, s.has) {
			s.fail("the rule says nothing: add `retry: false`, or retry settings such as `delays: [1m]`")
		}
		rules = append(rules, r)
	}
	return rules
}

func readCause(v value) *regexp.Regexp {
	pattern, ok := v.text()
	if !ok {
		return nil
	}
	cause, err := regexp.Compile(pattern)
	if err != nil {
		v.fail(err.Error() + ". It is a regular expression, found anywhere in the cause: write .* for any text")
	} else if pattern == "" {
		v.fail("is empty, and would match every cause")
	}
	return cause
}

// ParsePolicy reads one policy written as an entry under queues, with the built-in defaults and the highest ceiling.
func ParsePolicy(text string) (*policy.Policy, error) {
	return readDocument("policy", []byte(text), func(root value) *policy.Policy {
		return queueDraft{draft: newDraft(policy.MaxCeiling)}.withSettings(root).policyAt(root)
	})
}
