package report

import (
	"fmt"
	"time"

	"redeliver/redelivery/policy"
)

// Limits has a sentence for each limit that a policy sets.
func Limits(p *policy.Policy) (limits []string) {
	add := func(sentence string, limit time.Duration) {
		if limit > 0 {
			limits = append(limits, fmt.Sprintf(sentence, policy.FormatDuration(limit)))
		}
	}
	add("No retry is later than %s after the first failure (max_age).", p.MaxAge)
	add("A consumer's RetryAfter replaces a wait, up to %s (delay_ceiling).", p.Ceiling)
	add("A message older than %s at its first failure is not retried (stale_after).", p.StaleAfter)
	add("A message unconsumed for %s is dead-lettered (stuck_after).", p.StuckAfter)
	if p.Rate > 0 {
		limits = append(limits, fmt.Sprintf("Releases are limited to %.4g a second (rate).", p.Rate))
	}
	if p.Outage {
		limits = append(limits, "Retries are held while nearly all of them fail (outage).")
	}
	return limits
}

// NextDue says when the first of a queue's waiting retries is due. Their count is nil if Redis did not answer.
func NextDue(waiting *int, due, now time.Time) string {
	switch in := due.Sub(now).Round(time.Second); {
	case waiting == nil:
		return "unknown"
	case due.IsZero():
		return "-"
	case in > 0:
		return "in " + policy.FormatDuration(in)
	case in < 0:
		return policy.FormatDuration(-in) + " ago"
	}
	return "now"
}
