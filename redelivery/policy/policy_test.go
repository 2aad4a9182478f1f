package policy

import (
	"math"
	"math/rand/v2"
	"regexp"
	"testing"
	"time"

	"pgregory.net/rapid"
)

const (
	sec    = time.Second
	minute = time.Minute
	hour   = time.Hour
)

// anyDuration includes values that no configuration would pass.
func anyDuration() *rapid.Generator[time.Duration] {
	return rapid.Map(rapid.OneOf(rapid.Int64(), rapid.Int64Range(0, int64(2*hour))), func(n int64) time.Duration {
		return time.Duration(n)
	})
}

func anyPolicy(t *rapid.T) *Policy {
	return &Policy{
		Delays:       rapid.SliceOfN(anyDuration(), 0, 4).Draw(t, "delays"),
		InitialDelay: anyDuration().Draw(t, "initial"),
		Multiplier: rapid.OneOf(rapid.Float64Range(1, 10), rapid.Float64(),
			rapid.SampledFrom([]float64{math.NaN(), math.Inf(1)})).Draw(t, "multiplier"),
		MaxDelay: anyDuration().Draw(t, "max"),
		Jitter: rapid.SampledFrom([]Jitter{JitterNone, JitterFull, JitterEqual, JitterDecorrelated,
			jitterGmail}).Draw(t, "jitter"),
		MaxRetries: rapid.IntRange(Unlimited, 200).Draw(t, "retries"),
		MaxAge:     anyDuration().Draw(t, "age"),
		Ceiling:    anyDuration().Draw(t, "ceiling"),
	}
}

func TestNoDelayLeavesItsBounds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p, rnd := anyPolicy(t), rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		ceiling := min(p.Ceiling, 24*hour)
		if ceiling <= 0 {
			ceiling = hour
		}
		since, after := anyDuration().Draw(t, "since"), anyDuration().Draw(t, "after")
		for _, retries := range []int{math.MinInt, -1, 0, 1, 2, 3, 4, 10, 63, 64, 199, 1 << 20, math.MaxInt} {
			for _, f := range []Failure{{Retries: retries},
				{Retries: retries, SinceFirstFailure: since, RetryAfter: after}} {
				v := p.Decide(f, rnd)
				if v.Delay < 0 || v.Delay > ceiling ||
					v.GiveUp == "" && p.MaxAge > 0 && max(f.SinceFirstFailure, 0) > p.MaxAge-v.Delay {
					t.Fatalf("%+v gave %+v", f, v)
				}
				shortest, longest := p.Bounds(min(retries, math.MaxInt-1) + 1)
				if v.GiveUp == "" && f.RetryAfter <= 0 &&
					(v.Delay < shortest || v.Delay > longest || v.Delay > p.LongestDelay()) {
					t.Fatalf("%+v gave %v, outside %v to %v or over %v", f, v.Delay, shortest, longest,
						p.LongestDelay())
				}
			}
		}
	})
}

func TestEndingAgreesWithDecide(t *testing.T) {
	seconds := func(most int) *rapid.Generator[time.Duration] {
		return rapid.Map(rapid.IntRange(1, most), func(n int) time.Duration { return time.Duration(n) * sec })
	}
	rapid.Check(t, func(t *rapid.T) {
		p := anyPolicy(t)
		p.Delays, p.InitialDelay = rapid.SliceOfN(seconds(100), 0, 4).Draw(t, "delays"), seconds(100).Draw(t, "initial")
		p.MaxDelay, p.MaxAge, p.Jitter, p.Ceiling = seconds(500).Draw(t, "max"), seconds(5000).Draw(t,
			"age"), JitterNone, hour
		var want End
		for want.Reason == "" {
			v := p.Decide(Failure{Retries: want.Retries, SinceFirstFailure: want.After}, nil)
			if want.Reason = v.GiveUp; v.GiveUp == "" {
				want.Retries, want.After = want.Retries+1, want.After+v.Delay
			}
		}
		if got := p.Ending(); got != (Ending{want, want}) {
			t.Fatalf("got %+v, want %+v", got, want)
		}
	})
}

func TestJitterFillsItsRange(t *testing.T) {
	rnd := rand.New(rand.NewPCG(1, 0))
	for jitter, want := range map[Jitter][2]time.Duration{
		JitterNone: {8 * sec, 8 * sec}, JitterFull: {0, 8 * sec}, JitterEqual: {4 * sec, 8 * sec},
		JitterDecorrelated: {sec, 12 * sec},
	} {
		p := Default()
		p.Jitter = jitter
		least, most := hour, time.Duration(0)
		for range 2000 {
			delay := p.Decide(Failure{Retries: 3}, rnd).Delay
			least, most = min(least, delay), max(most, delay)
		}
		if got := [2]time.Duration{least.Round(sec / 10), most.Round(sec / 10)}; got != want {
			t.Errorf("%s: %v, want %v", jitter, got, want)
		}
	}
}

func TestDecide(t *testing.T) {
	slow := &Policy{Delays: []time.Duration{9 * minute, 5 * hour}, MaxRetries: 2, Ceiling: MaxCeiling}
	p := Default()
	p.Jitter = JitterNone
	p.Rules = []Rule{{regexp.MustCompile("Invalid"), nil}, {regexp.MustCompile("429|Invalid|^$"), slow}}
	for f, want := range map[Failure]Verdict{
		{}:            {Delay: sec},
		{Retries: 49}: {Delay: 5 * minute},
		{Retries: 50}: {GiveUp: Exhausted},
		{Retries: 1, SinceFirstFailure: day - 2*sec}: {Delay: 2 * sec},
		{Retries: 1, SinceFirstFailure: day - sec}:   {GiveUp: Stuck},
		{MessageAge: 73 * hour}:                      {GiveUp: Stale},
		{MessageAge: 73 * hour, Retries: 1}:          {Delay: 2 * sec},
		{RetryAfter: 20 * minute}:                    {Delay: 20 * minute},
		{RetryAfter: 10 * hour}:                      {Delay: hour},
		{RetryAfter: sec, Retries: 50}:               {GiveUp: Exhausted},
		{Cause: "x.InvalidOrder: 7"}:                 {GiveUp: NotRetryable},
		{Cause: "HTTP 429"}:                          {Delay: 9 * minute},
		{Cause: "HTTP 429", Retries: 1}:              {Delay: hour},
		{Cause: "HTTP 429", Retries: 2}:              {GiveUp: Exhausted},
		{Cause: "other"}:                             {Delay: sec},
	} {
		if got := p.Decide(f, nil); got != want {
			t.Errorf("%+v: got %+v, want %+v", f, got, want)
		}
	}
	endless := Policy{InitialDelay: sec, MaxRetries: Unlimited}
	if got := endless.Decide(Failure{SinceFirstFailure: day}, nil); got.GiveUp != Stuck {
		t.Errorf("a policy with neither limit did not end: %+v", got)
	}
}

func TestPresets(t *testing.T) {
	for _, c := range []struct {
		name    string
		initial time.Duration
		longest map[int]time.Duration
		ending  string
		age     time.Duration
	}{
		{"quick", 0, map[int]time.Duration{1: sec, 2: 2 * sec, 3: 4 * sec, 4: 8 * sec, 5: 16 * sec, 6: 30 * sec,
			20: 30 * sec},
			"after 20 retries, in 4m1s to 8m1s (exhausted)", day},
		{"exchange", 0,
			map[int]time.Duration{1: minute, 2: 2 * minute, 3: 6 * minute, 4: 20 * minute, 5: hour, 77: hour},
			"after 77 retries, in 3d1h29m (exhausted)", 4 * day},
		{"mercury", 0,
			map[int]time.Duration{1: 15 * minute, 10: 15 * minute, 11: 22*minute + 30*sec, 100: 105 * minute},
			"after 100 retries, in 3d16h45m (exhausted)", 4 * day},
		{"mercury", 2 * minute,
			map[int]time.Duration{10: 2 * minute, 20: 3 * minute, 21: 4 * minute, 40: 5 * minute, 41: 6 * minute,
				60: 7 * minute, 70: 8 * minute, 71: 10 * minute, 90: 12 * minute, 91: 14 * minute, 500: 14 * minute},
			"after 100 retries, in 11h50m (exhausted)", day},
	} {
		p, _ := Preset(c.name, c.initial)
		p.Ceiling = MaxCeiling
		for retry, want := range c.longest {
			if _, got := p.Bounds(retry); got != want {
				t.Errorf("%s, retry %d: %v, want %v", c.name, retry, got, want)
			}
		}
		if got := p.Ending().String(); got != c.ending || p.MaxAge != c.age {
			t.Errorf("%s gives up %s, with max_age %v", c.name, got, p.MaxAge)
		}
	}
}

func TestGmailPreset(t *testing.T) {
	p, _ := Preset("gmail", 0)
	p.Ceiling = MaxCeiling
	means := map[int]time.Duration{1: 7 * minute, 2: 21 * minute, 3: 27 * minute, 4: 68 * minute, 27: 6 * hour}
	var last Retry
	for r := range p.Timeline() {
		if want, pinned := means[r.Number]; pinned && (r.Min+r.Max)/2 != want || (r.Min == r.Max) != (r.Number <= 3) ||
			r.Max <= last.Max {
			t.Errorf("%+v", r)
		}
		last = r
	}
	if mean := (last.MinTotal + last.MaxTotal) / 2; last.Number != 27 || mean.Round(hour) != 72*hour ||
		p.Ending().Longest.Reason != Exhausted {
		t.Errorf("%d retries in %v", last.Number, mean)
	}
}
