package policy

import (
	"fmt"
	"strings"
)

const maxDelaysDescribed = 6

// Describe sums up a policy's waits in a few words.
func (p *Policy) Describe() string {
	var text string
	switch {
	case p.Preset != "":
		text = "preset " + p.Preset
	case len(p.Delays) > 0:
		var waits []string
		for _, d := range p.Delays[:min(len(p.Delays), maxDelaysDescribed)] {
			waits = append(waits, FormatDuration(d))
		}
		if len(p.Delays) > maxDelaysDescribed {
			waits = append(waits, "...")
		}
		text = strings.Join(waits, ", ")
	default:
		text = fmt.Sprintf("%s ×%g", FormatDuration(p.InitialDelay), p.Multiplier)
	}
	if p.MaxDelay > 0 {
		text += " up to " + FormatDuration(p.MaxDelay)
	}
	if p.Jitter == JitterFull || p.Jitter == JitterEqual || p.Jitter == JitterDecorrelated {
		text += fmt.Sprintf(", %s jitter", p.Jitter)
	}
	return text
}

// String completes "gives up ...".
func (e Ending) String() string {
	short, long := e.Shortest, e.Longest
	if short.Retries == 0 {
		return fmt.Sprintf("at the first failure (%s)", short.Reason)
	}
	retries := span(fmt.Sprint(long.Retries), fmt.Sprint(short.Retries)) + " retries"
	switch {
	case short.Retries == maxCountedRetry:
		retries = fmt.Sprintf("%d or more retries", long.Retries)
	case short.Retries == 1 && long.Retries == 1:
		retries = "1 retry"
	}
	reason := string(short.Reason)
	if long.Reason != short.Reason {
		reason += " or " + string(long.Reason)
	}
	after := span(Roughly(min(short.After, long.After)), Roughly(max(short.After, long.After)))
	return fmt.Sprintf("after %s, in %s (%s)", retries, after, reason)
}

func span(from, to string) string {
	if from == to {
		return from
	}
	return from + " to " + to
}
