package policy

import (
	"cmp"
	"math"
	"slices"
	"time"
)

const gmailFixedWaits = 3

// PresetNames lists the presets.
func PresetNames() []string { return []string{"quick", "exchange", "gmail", "mercury"} }

// Preset returns a named policy. A non-zero initialDelay replaces its first wait, from which
// quick and mercury work out the others.
func Preset(name string, initialDelay time.Duration) (Policy, bool) {
	p := Policy{Preset: name, Jitter: JitterNone, StaleAfter: Default().StaleAfter, Ceiling: DefaultCeiling}
	switch name {
	case "quick":
		p.InitialDelay, p.Multiplier, p.MaxDelay = cmp.Or(initialDelay, time.Second), 2, 30*time.Second
		p.Jitter, p.MaxRetries = JitterEqual, 20
	case "exchange":
		first := cmp.Or(initialDelay, time.Minute)
		p.Delays = []time.Duration{first, 2 * time.Minute, 6 * time.Minute, 20 * time.Minute, time.Hour}
		p.MaxRetries = 77
	case "gmail":
		p.Delays = gmailDelays(cmp.Or(initialDelay, 7*time.Minute))
		p.Jitter, p.MaxRetries = jitterGmail, len(p.Delays)
	case "mercury":
		p.Delays = mercuryDelays(cmp.Or(initialDelay, 15*time.Minute))
		p.MaxRetries = 100
	default:
		return Policy{}, false
	}
	p.MaxAge = p.AgeForAllRetries()
	return p, true
}

// gmailDelays grows by a constant factor after the fixed waits, so that all add up to about 72 hours.
func gmailDelays(first time.Duration) []time.Duration {
	const growing, from, to = 24, 68 * time.Minute, 6 * time.Hour
	delays := []time.Duration{first, 21 * time.Minute, 27 * time.Minute}
	for i := range growing {
		mean := float64(from) * math.Pow(float64(to)/float64(from), float64(i)/(growing-1))
		delays = append(delays, time.Duration(mean).Round(time.Minute))
	}
	return delays
}

func mercuryDelays(n time.Duration) []time.Duration {
	half := min(n, farthest/7) / 2
	var delays []time.Duration
	for _, halves := range []int{2, 3, 4, 5, 6, 7, 8, 10, 12} {
		delays = append(delays, slices.Repeat([]time.Duration{time.Duration(halves) * half}, 10)...)
	}
	return append(delays, 14*half)
}

// AgeForAllRetries is a preset's own MaxAge: the whole days that leave room for every one of its
// retries, with a twentieth to spare for the consumer's time.
func (p *Policy) AgeForAllRetries() time.Duration {
	var total time.Duration
	for retry := 1; retry <= p.MaxRetries && total < farthest; retry++ {
		_, longest := p.wanted(retry)
		total += longest
	}
	return (total + total/20).Truncate(day) + day
}
