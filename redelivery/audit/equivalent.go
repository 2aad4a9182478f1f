package audit

import (
	"fmt"
	"math"
	"regexp"
	"strings"

	"redeliver/redelivery/audit/model"
	"redeliver/redelivery/policy"
)

// maxListed bounds a printed list of delays, and shortestWait stands in for no wait at all.
const (
	maxListed    = 50
	shortestWait = 100
)

var plainQueue = regexp.MustCompile(`^[\w.*>-]+$`)

// equivalent writes the closest `queues:` entry that fits under the default ceiling, and notes what differs.
func equivalent(s schedule, queue string, product model.Product) string {
	var entry strings.Builder
	line := func(text, note string) {
		if note != "" {
			text += "  # " + note
		}
		entry.WriteString(text + "\n")
	}
	line("queues:", "")
	if product == model.Artemis {
		queue = strings.ReplaceAll(queue, "#", ">")
	}
	usable := plainQueue.MatchString(queue) && policy.CheckPattern(queue) == nil
	if !usable || policy.DefaultLayout.Reserved(queue) || queue == ">" {
		line("  your-queue:", "put the queue's name here")
	} else if product == model.Artemis && policy.IsWildcard(queue) {
		line(fmt.Sprintf("  %q:", queue), "on Artemis a wildcard needs shared_intake")
	} else {
		line(fmt.Sprintf("  %q:", queue), "")
	}

	jitter := policy.JitterNone
	if s.spread > 1 {
		jitter = policy.JitterEqual
	}
	s.spread = 1
	ceiling := float64(policy.DefaultCeiling.Milliseconds())
	fit := func(wait float64) string {
		if wait <= 0 {
			wait = shortestWait
		}
		return policy.FormatDuration(duration(min(wait, ceiling)))
	}
	longest, _ := s.longest()
	var note string
	if longest > ceiling {
		note = "was " + words(longest) + "; cut to delay_ceiling"
	}
	if s.growsSteadilyTo(longest) {
		line("    initial_delay: "+fit(s.first), "")
		line("    multiplier: "+model.FormatNumber(s.growth), "")
		line("    max_delay: "+fit(longest), note)
	} else {
		var delays []string
		for retry := 1; retry <= min(s.retries, maxListed); retry++ {
			delays = append(delays, fit(s.wait(retry)))
			if s.wait(retry) <= 0 && note == "" {
				note = fit(0) + " stands for no wait"
			}
		}
		if s.retries > maxListed && fit(s.wait(s.retries)) != delays[maxListed-1] {
			note = fmt.Sprint("the first ", maxListed, " waits only")
		}
		for len(delays) > 1 && delays[len(delays)-1] == delays[len(delays)-2] {
			delays = delays[:len(delays)-1]
		}
		line("    delays: ["+strings.Join(delays, ", ")+"]", note)
	}
	line("    jitter: "+string(jitter), "")

	if s.retries == forEver {
		line("    max_retries: unlimited", "")
		line("    max_age: 24h", "was for ever; every policy must end")
		return entry.String()
	}
	line(fmt.Sprint("    max_retries: ", s.retries), "")
	if total := min(s.total(), float64(s.retries)*ceiling); total >= day {
		line(fmt.Sprint("    max_age: ", min(math.Floor(total/day)+1, 365), "d"), "")
	}
	return entry.String()
}

// growsSteadilyTo reports whether an initial delay, a multiplier and a cap give the same waits.
func (s schedule) growsSteadilyTo(longest float64) bool {
	for retry := 1; retry <= min(s.retries, maxListed); retry++ {
		if math.Abs(s.wait(retry)-min(grow(s.first, s.growth, float64(retry-1)), longest)) > 1 {
			return false
		}
	}
	return s.growth > 1 && s.first > 0 && longest > s.first
}
