package config

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"redeliver/redelivery/policy"
)

const (
	maxRetries = 1_000_000
	maxDelays  = 1000
)

// layer holds the retry settings of one mapping: defaults, a queue or a rule. A setting that is
// absent or faulty is zero, or nil where zero has a meaning.
type layer struct {
	section
	preset       string
	delays       []time.Duration
	initialDelay time.Duration
	multiplier   float64
	maxDelay     time.Duration
	jitter       policy.Jitter
	maxRetries   *int
	maxAge       time.Duration
	staleAfter   *time.Duration
	// faulty stops checks on the whole policy, which would only restate the fault.
	faulty bool
}

func readLayer(s section, ceiling time.Duration) layer {
	problems := len(s.reader.problems)
	l := layer{section: s}
	l.preset, _ = s.get("preset").choice(policy.PresetNames()...)
	l.delays = readDelays(s.get("delays"), ceiling)
	l.initialDelay, _ = s.get("initial_delay").duration(ceilingLimit(ceiling))
	l.multiplier = readMultiplier(s.get("multiplier"))
	l.maxDelay, _ = s.get("max_delay").duration(ceilingLimit(ceiling))
	jitter, _ := s.get("jitter").choice(string(policy.JitterNone), string(policy.JitterFull),
		string(policy.JitterEqual), string(policy.JitterDecorrelated))
	l.jitter = policy.Jitter(jitter)
	l.maxRetries = readMaxRetries(s)
	l.maxAge, _ = s.get("max_age").duration(limit{})
	if d, ok := s.get("stale_after").optionalDuration(); ok {
		l.staleAfter = &d
	}

	for _, other := range []string{"preset", "initial_delay", "multiplier"} {
		s.exclusive("delays", other)
	}
	if preset, ok := policy.Preset(l.preset, 0); ok && len(preset.Delays) > 0 && s.has("multiplier") {
		s.get("multiplier").fail("has no effect on preset " + l.preset + ", whose waits are a list: remove it")
	}
	l.faulty = len(s.reader.problems) > problems
	return l
}

func readDelays(v value, ceiling time.Duration) []time.Duration {
	items := v.items()
	if v.present() && (len(items) == 0 || len(items) > maxDelays) {
		v.fail(fmt.Sprintf("needs from 1 to %d waits, as in [10s, 1m, 10m]", maxDelays))
		return nil
	}
	var delays []time.Duration
	for _, item := range items {
		if d, ok := item.duration(ceilingLimit(ceiling)); ok {
			delays = append(delays, d)
		}
	}
	return delays
}

func readMultiplier(v value) float64 {
	word, ok := v.word()
	if !ok {
		return 0
	}
	multiplier, err := strconv.ParseFloat(word, 64)
	if err != nil || !(multiplier >= 1) || math.IsInf(multiplier, 0) {
		v.fail(fmt.Sprintf("%q is not a number of 1 or more, such as 2 or 1.5", word))
		return 0
	}
	return multiplier
}

func readMaxRetries(s section) *int {
	const addAge = "max_age beside it, or a message could be retried for ever. " +
		"Did you mean to add max_age: 24h (24 hours)?"
	v := s.get("max_retries")
	word, ok := v.word()
	count, err := strconv.Atoi(word)
	switch {
	case !ok:
	case word == "unlimited" && s.has("max_age"):
		return new(policy.Unlimited)
	case word == "unlimited":
		v.fail("unlimited needs " + addAge)
	case count == -1 && s.has("max_age"):
		v.fail("write unlimited for -1")
	case count == -1:
		v.fail("write unlimited for -1, with " + addAge)
	case err != nil || count < 0 || count > maxRetries:
		v.fail(fmt.Sprintf("%q is not a whole number from 0 to %d, or unlimited", word, maxRetries))
	default:
		return &count
	}
	return nil
}
