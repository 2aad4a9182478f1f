package config

import (
	"testing"
	"time"

	"redeliver/redelivery/policy"
)

func TestHardMaxDelayCheck(t *testing.T) {
	for setting, want := range map[string]string{
		"max_delay: 36000000": "max_delay: 36000000 has no unit. As milliseconds it is 10 hours, " +
			"over delay_ceiling (1h). Did you mean 1h (3600000ms)?",
		`max_delay: "36,000,000"`: "10 hours, over delay_ceiling (1h). Did you mean 1h (3600000ms)?",
		"max_delay: 36000000ms": "36000000ms is 10 hours, over delay_ceiling (1h). " +
			"Did you mean 1h (3600000ms)? If not, it needs delay_ceiling: 10h",
		"max_delay: 360000000ms": "100 hours, over delay_ceiling (1h). Did you mean 1h (3600000ms)?",
		"max_delay: 3600000":     "As milliseconds it is 1 hour. Did you mean 1h?",
		"max_delay: 30":          "Did you mean 30s, or 30ms?",
		"max_delay: 300m":        "5 hours, over delay_ceiling (1h). Did you mean 30m?",
		"initial_delay: 2h": "2 hours, over delay_ceiling (1h). Did you mean 1h? If not, " +
			"it needs delay_ceiling: 2h",
		"delays: [1s, 10h, 1s]":                "delays: 10h is 10 hours",
		"max_age: 86400000":                    "24 hours. Did you mean 24h?",
		"max_retries: unlimited":               "unlimited needs max_age beside it",
		"max_retries: -1":                      "write unlimited for -1, with max_age",
		"causes: [{match: x, max_delay: 10h}]": "causes.max_delay: 10h is 10 hours",
	} {
		// An inherited max_age is not beside it.
		refusal(t, head+"defaults: {max_age: 1h}\nqueues:\n  a:\n    "+setting, "r.yaml:7: queues.a.", want)
	}
	refusal(t, head+"delay_ceiling: 25h\nqueues: {a: {}}",
		":4: delay_ceiling: 25h is 25 hours, over the highest ceiling (24h)")
	refusal(t, head+"delay_ceiling: 1m\nqueues: {a: {}}", ":5: queues.a: this policy can wait 5 minutes",
		"needs delay_ceiling: 5m")
	refusal(t, head+"defaults: {max_delay: 10h}\nqueues: {a: {max_delay: 1s}}", ":4: defaults.max_delay")
}

func TestPolicyRefusals(t *testing.T) {
	for settings, want := range map[string]string{
		"{preset: mercury}":                                 "It needs delay_ceiling: 1h45m",
		"{preset: gmail}":                                   "It needs delay_ceiling: 7h30m",
		"{preset: exchnage}":                                `did you mean "exchange"`,
		"{preset: exchange, multiplier: 2}":                 "has no effect",
		"{preset: quick, delays: [1s]}":                     "cannot be set beside delays",
		"{delays: []}":                                      "needs from 1 to 1000 waits",
		"{delays: [1s], jitter: decorrelated}":              "needs exponential waits",
		"{initial_delay: 10m}":                              "10m is longer than max_delay (5m)",
		"{initial_delay: 0s}":                               "at least 1ms",
		"{multiplier: 0.5}":                                 "1 or more",
		"{multiplier: nan}":                                 "1 or more",
		"{max_retries: 1.5}":                                "not a whole number",
		"{rate: 0}":                                         "not a rate",
		"{outage: maybe}":                                   "neither true nor false",
		"{causes: [{match: '*x', retry: false}]}":           "regular expression",
		"{causes: [{match: x}]}":                            "says nothing",
		"{causes: [{retry: false}]}":                        "match is required",
		"{causes: [{match: x, preset: mercury}]}":           "needs delay_ceiling",
		"{causes: [{match: x, retry: no, max_retries: 1}]}": "have no effect",
	} {
		refusal(t, head+"queues:\n  a: "+settings, "r.yaml:5:", want)
	}
}

func TestLayers(t *testing.T) {
	const shaped = "{initial_delay: 2s, max_delay: 4s, jitter: full, max_retries: 7, max_age: 1h}"
	type outcome struct {
		waits         string
		first, maxAge time.Duration
		retries       int
	}
	const s, m, h = time.Second, time.Minute, time.Hour
	for _, c := range []struct {
		defaults, queue string
		want            outcome
	}{
		{shaped, "{multiplier: 3}", outcome{"2s ×3 up to 4s, full jitter", 2 * s, h, 7}},
		{shaped, "{max_delay: 1s}", outcome{"2s ×2 up to 1s, full jitter", s, h, 7}},
		{shaped, "{delays: [10s, 10m]}", outcome{"10s, 10m", 10 * s, h, 7}},
		{shaped, "{preset: exchange}", outcome{"preset exchange", m, 96 * h, 77}},
		{shaped, "{preset: exchange, max_retries: 200}", outcome{"preset exchange", m, 216 * h, 200}},
		{shaped, "{preset: gmail, max_delay: 1h, max_age: 5h}", outcome{"preset gmail up to 1h", 7 * m, 5 * h, 27}},
		{shaped, "{preset: mercury, initial_delay: 5m}", outcome{"preset mercury", 5 * m, 48 * h, 100}},
		{"{preset: mercury}", "{initial_delay: 5m}", outcome{"preset mercury", 5 * m, 48 * h, 100}},
		{"{delays: [1m]}", "{initial_delay: 3s}", outcome{"3s ×2 up to 5m, equal jitter", 3 * s, 24 * h, 50}},
		{"{max_retries: unlimited, max_age: 2h}", "{delays: 1s}", outcome{"1s", s, 2 * h, policy.Unlimited}},
		{"{}", "{max_retries: 0, jitter: none}", outcome{"1s ×2 up to 5m", s, 24 * h, 0}},
	} {
		p := policyOf(t, parse(t, head+"defaults: "+c.defaults+"\nqueues: {a: "+c.queue+"}"), "a")
		_, first := p.Bounds(1)
		equal(t, outcome{p.Describe(), first, p.MaxAge, p.MaxRetries}, c.want)
	}
}

func TestCausesAndQueueSettings(t *testing.T) {
	c := parse(t, head+`defaults:
  rate: 120/m
  stuck_after: 1h
  outage: true
  causes:
    - {match: Invalid, retry: false}
    - {match: "429", delays: [1m]}
queues:
  a: {max_retries: 3}
  b: {causes: [], rate: off, stuck_after: off, stale_after: off, outage: false}
`)
	a, b := policyOf(t, c, "a"), policyOf(t, c, "b")
	equal(t, a.Decide(policy.Failure{Cause: "InvalidOrder"}, nil), policy.Verdict{GiveUp: policy.NotRetryable})
	equal(t, a.Decide(policy.Failure{Cause: "HTTP 429"}, nil), policy.Verdict{Delay: time.Minute})
	equal(t, a.Decide(policy.Failure{Cause: "HTTP 429", Retries: 3}, nil), policy.Verdict{GiveUp: policy.Exhausted})
	equal(t, a.Rate == 2 && a.StuckAfter == time.Hour && a.Outage, true)
	want := policy.Default()
	want.StaleAfter = 0
	equal(t, *b, want)
}
