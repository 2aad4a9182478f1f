package main

import (
	"time"

	"redeliver/redelivery/policy"
)

// policySummary is a policy as check and explain report it.
type policySummary struct {
	Waits     string        `json:"waits"`
	LongestMS int64         `json:"longest_wait_ms"`
	GivesUp   givingUp      `json:"gives_up"`
	Causes    []ruleSummary `json:"causes,omitempty"`
}

type ruleSummary struct {
	Match string `json:"match"`
	policySummary
}

type givingUp struct {
	Text     string `json:"text"`
	Shortest runEnd `json:"with_shortest_waits"`
	Longest  runEnd `json:"with_longest_waits"`
}

type runEnd struct {
	Retries int           `json:"retries"`
	AfterMS int64         `json:"after_ms"`
	Reason  policy.Reason `json:"reason"`
}

// summarisePolicy takes nil for a failure that is not retried.
func summarisePolicy(p *policy.Policy) policySummary {
	if p == nil {
		never := policy.End{Reason: policy.NotRetryable}
		return policySummary{Waits: "none", GivesUp: newGivingUp(policy.Ending{Shortest: never, Longest: never})}
	}
	s := policySummary{Waits: p.Describe(), LongestMS: p.LongestDelay().Milliseconds()}
	s.GivesUp = newGivingUp(p.Ending())
	for _, rule := range p.Rules {
		s.Causes = append(s.Causes, ruleSummary{rule.Cause.String(), summarisePolicy(rule.Policy)})
	}
	return s
}

func newGivingUp(e policy.Ending) givingUp {
	end := func(e policy.End) runEnd { return runEnd{e.Retries, e.After.Milliseconds(), e.Reason} }
	return givingUp{e.String(), end(e.Shortest), end(e.Longest)}
}

func formatWait(ms int64) string { return policy.FormatDuration(time.Duration(ms) * time.Millisecond) }
