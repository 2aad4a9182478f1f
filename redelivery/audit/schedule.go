package audit

import (
	"math"
	"sort"
	"time"

	"redeliver/redelivery/audit/model"
	"redeliver/redelivery/policy"
)

const (
	// forEver stands for a count with no limit. A count of endless or more is as good as none.
	forEver = math.MaxInt32
	endless = 1_000_000
	// artemisDeliveries is the default of max-delivery-attempts.
	artemisDeliveries = 10
)

// Lengths of time, in milliseconds.
const (
	minute  = 60_000
	hour    = 60 * minute
	day     = 24 * hour
	century = 36_500 * day
)

// step is the wait from one retry onwards.
type step struct {
	from int
	wait float64
}

// schedule is a policy's waits in milliseconds, as its product works them out.
type schedule struct {
	retries int
	// first is the wait before retry 1, and second that before retry 2 with no cap or jitter.
	first, second float64
	growth        float64
	// limit caps the waits, and is infinite if nothing does.
	limit float64
	// spread is the largest factor that jitter applies.
	spread float64
	steps  []step
	// formula gives the longest wait before a retry. From retry 2 on it moves in one direction only.
	formula func(s schedule, retry float64) float64
}

func scheduleOf(product model.Product, r *valueReader) schedule {
	switch product {
	case model.Camel:
		return camelSchedule(r)
	case model.Artemis:
		return artemisSchedule(r)
	case model.Qpid:
		return qpidSchedule(r)
	}
	return classicSchedule(r)
}

func boundedCount(retries float64) int {
	if retries >= endless {
		return forEver
	}
	return int(max(retries, 0))
}

func countUnlessNegative(retries float64) int {
	if retries < 0 {
		return forEver
	}
	return boundedCount(retries)
}

// growthOf and spreadOf read the options that Camel and Classic share.
func growthOf(r *valueReader, fallback float64) float64 {
	if !r.flag(model.BackOff) {
		return 1
	}
	return max(r.number(model.Multiplier, fallback), 1)
}

func spreadOf(r *valueReader) float64 {
	if !r.flag(model.UseJitter) {
		return 1
	}
	return 1 + math.Abs(r.number(model.JitterFactor, r.number(model.JitterPercent, 15)/100))
}

// grow is base × factor^times, where nothing times infinity is nothing.
func grow(base, factor, times float64) float64 {
	if base <= 0 {
		return 0
	}
	return base * math.Pow(factor, times)
}

// camelSchedule follows RedeliveryPolicy.calculateRedeliveryDelay. Each wait is made from the last, jitter and all.
func camelSchedule(r *valueReader) schedule {
	s := schedule{growth: 1, spread: 1, limit: math.Inf(1)}
	if r.has(model.PolicyRef) {
		r.unknowns[model.PolicyRef] = "names a policy declared elsewhere, which is audited where it stands"
	}
	if r.has(model.RetryWhile) {
		s.retries = forEver
		r.unknowns[model.RetryWhile] = "decides how often to retry, whatever maximumRedeliveries says"
	} else if !r.flag(model.Disabled) {
		s.retries = countUnlessNegative(r.number(model.Count, 0))
	}
	s.steps = r.pattern()
	if s.steps != nil {
		s.formula = func(s schedule, retry float64) float64 {
			next := sort.Search(len(s.steps), func(i int) bool { return float64(s.steps[i].from) > retry })
			return s.steps[next-1].wait
		}
		return s
	}
	s.first, s.growth, s.spread = r.number(model.Delay, 1000), growthOf(r, 2), spreadOf(r)
	s.second = s.first * s.growth
	if limit := r.number(model.MaxDelay, 60_000); limit > 0 {
		s.limit = max(limit, r.number(model.EarlierDelay, 0))
		if r.resolved[model.Delay].RaisesCap {
			s.limit = max(s.limit, s.first)
		}
	}
	s.formula = func(s schedule, retry float64) float64 {
		return min(grow(s.first*s.spread, s.growth*s.spread, retry-1), s.limit)
	}
	return s
}

// classicSchedule follows RedeliveryPolicy.getNextRedeliveryDelay, which only the second retry onwards uses.
func classicSchedule(r *valueReader) schedule {
	retries := r.number(model.Count, model.ClassicRetries)
	s := schedule{retries: boundedCount(retries), limit: math.Inf(1)}
	s.first, s.growth, s.spread = r.number(model.InitialDelay, 1000), growthOf(r, 5), spreadOf(r)
	if retries == -1 {
		s.retries = forEver
	}
	fixed := r.number(model.Delay, 1000)
	s.second = fixed
	if s.growth > 1 && s.first > 0 {
		s.second = s.first * s.growth
	}
	if limit := r.number(model.MaxDelay, -1); limit != -1 && s.growth > 1 {
		s.limit = limit
	}
	s.formula = func(s schedule, retry float64) float64 {
		switch {
		case retry == 1:
			return max(s.first, 0)
		case s.growth == 1:
			return max(fixed, 0) * s.spread
		}
		wait := grow(s.second, s.growth*s.spread, retry-2)
		if wait > s.limit {
			wait = max(s.limit, fixed)
		}
		return wait * s.spread
	}
	return s
}

// artemisSchedule follows QueueImpl.calculateRedeliveryDelay. Its count includes the first delivery.
func artemisSchedule(r *valueReader) schedule {
	attempts := r.number(model.Count, artemisDeliveries)
	s := schedule{retries: boundedCount(attempts - 1), first: r.number(model.Delay, 0)}
	s.growth, s.spread = max(r.number(model.Multiplier, 1), 0), 1+max(r.number(model.JitterFactor, 0), 0)
	if attempts <= 0 {
		s.retries = forEver
	}
	s.second, s.limit = s.first*s.growth, max(r.number(model.MaxDelay, 10*s.first), 0)
	s.formula = func(s schedule, retry float64) float64 {
		return min(grow(s.first*s.spread, s.growth, retry-1), s.limit)
	}
	return s
}

// qpidSchedule follows JmsMessageConsumer.redeliveryExceeded. The client never waits.
func qpidSchedule(r *valueReader) schedule {
	return schedule{
		retries: countUnlessNegative(r.number(model.Count, -1)), growth: 1, spread: 1, limit: math.Inf(1),
		formula: func(schedule, float64) float64 { return 0 },
	}
}

func (s schedule) wait(retry int) float64 { return math.Round(s.formula(s, float64(retry))) }

// longest returns the longest wait and the first retry that can have it.
func (s schedule) longest() (wait float64, retry int) {
	consider := func(candidate int) {
		if candidate <= s.retries && (retry == 0 || s.wait(candidate) > wait) {
			wait, retry = s.wait(candidate), candidate
		}
	}
	consider(1)
	for _, step := range s.steps {
		consider(step.from)
	}
	if s.steps == nil && s.retries > 1 {
		consider(s.firstReaching(s.wait(s.retries)))
	}
	return wait, retry
}

// firstReaching returns the first retry after the first one whose wait is at least this long.
func (s schedule) firstReaching(wait float64) int {
	return 2 + sort.Search(s.retries-2, func(i int) bool { return s.wait(i+2) >= wait })
}

// total adds up the waits of a policy that ends. Far into a long one, a wait stands for its close neighbours.
func (s schedule) total() float64 {
	var total float64
	for retry := 1; retry <= s.retries; {
		run := min(1+retry/200, s.retries-retry+1)
		total += s.wait(retry+run/2) * float64(run)
		retry += run
	}
	return total
}

func duration(millis float64) time.Duration {
	return time.Duration(min(millis, century)) * time.Millisecond
}

func words(millis float64) string {
	if millis >= century {
		return "over a century"
	}
	return policy.Words(duration(millis))
}
