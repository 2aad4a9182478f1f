package simulate

import (
	"fmt"
	"slices"
	"time"

	"redeliver/redelivery/policy"
)

const firstFailure = "the first failure"

// Candidate is a policy under the name that reports give it.
type Candidate struct {
	Name   string
	Policy *policy.Policy
}

// Scenario is a way for a downstream to fail.
type Scenario interface {
	// describe tells the scenario, and its waitStart, in words.
	describe() (story, waitsFrom string)
	// variants adds to a candidate the version of it that the scenario is about.
	variants(Candidate) []Candidate
	world() world
	// waitStart is the moment from which a message's time to delivery runs.
	waitStart(m message) time.Duration
	// chartEnd picks how far to draw from the times at which a candidate's variants ended.
	chartEnd(ends []time.Duration) time.Duration
}

// Outage is a downstream that is away from the start for Length.
type Outage struct {
	Messages int
	Length   time.Duration
	// Spread is the time over which the messages arrive, evenly. Zero is all at once.
	Spread time.Duration
	// Lag is how long a failing delivery takes to fail.
	Lag time.Duration
}

func (o Outage) describe() (story, waitsFrom string) {
	arrive := "at its start"
	if o.Spread > 0 {
		arrive = "over " + policy.Words(o.Spread)
	}
	story = fmt.Sprintf("An outage of %s. Messages: %d, arriving %s.", policy.Words(o.Length), o.Messages, arrive)
	return story, "the recovery"
}

func (o Outage) variants(c Candidate) []Candidate {
	plain, held := *c.Policy, *c.Policy
	plain.Outage, held.Outage = false, true
	return []Candidate{{c.Name, &plain}, {c.Name + " + outage mode", &held}}
}

func (o Outage) world() world {
	return world{
		messages: o.Messages,
		arrival:  func(id int) time.Duration { return o.Spread / time.Duration(o.Messages) * time.Duration(id) },
		attempt: func(_ *message, now time.Duration) (bool, time.Duration) {
			if now < o.Length {
				return false, o.Lag
			}
			return true, 0
		},
	}
}

func (o Outage) waitStart(m message) time.Duration { return max(o.Length, m.arrived) }

func (o Outage) chartEnd(ends []time.Duration) time.Duration { return slices.Max(ends) }

// Herd is many messages that fail together, against a downstream that takes Capacity a second and refuses the rest.
type Herd struct {
	Messages int
	Capacity int
}

func (h Herd) describe() (story, waitsFrom string) {
	return fmt.Sprintf("A herd. Messages: %d, failing together. The downstream then takes %d a second.",
		h.Messages, h.Capacity), firstFailure
}

func (h Herd) variants(c Candidate) []Candidate {
	other := *c.Policy
	if other.Jitter == policy.JitterNone {
		other.Jitter = policy.JitterEqual
		return []Candidate{c, {c.Name + " + equal jitter", &other}}
	}
	other.Jitter = policy.JitterNone
	return []Candidate{c, {c.Name + " without jitter", &other}}
}

func (h Herd) world() world {
	var second time.Duration
	var taken int
	return world{
		messages: h.Messages,
		arrival:  atStart,
		attempt: func(m *message, now time.Duration) (bool, time.Duration) {
			if m.retries == 0 {
				return false, 0
			}
			if now.Truncate(time.Second) != second {
				second, taken = now.Truncate(time.Second), 0
			}
			taken++
			return taken <= h.Capacity, 0
		},
	}
}

func (h Herd) waitStart(message) time.Duration { return 0 }

// Without jitter a herd can take a hundred times as long, which would leave the other a single bar.
func (h Herd) chartEnd(ends []time.Duration) time.Duration { return slices.Min(ends) }

// Greylist is a receiver that refuses a message's first contact, accepts it from Wait later, and
// forgets it Window after that first contact. Its Servers share nothing, and are tried in turn.
type Greylist struct {
	Messages     int
	Wait, Window time.Duration
	Servers      int
}

func (g Greylist) describe() (story, waitsFrom string) {
	return fmt.Sprintf("A greylist that accepts after %s and forgets after %s. Servers: %d. Messages: %d.",
		policy.Words(g.Wait), policy.Words(g.Window), g.Servers, g.Messages), firstFailure
}

func (g Greylist) variants(c Candidate) []Candidate { return []Candidate{c} }

func (g Greylist) world() world {
	type contact struct{ message, server int }
	firstSeen := map[contact]time.Duration{}
	return world{
		messages: g.Messages,
		arrival:  atStart,
		attempt: func(m *message, now time.Duration) (bool, time.Duration) {
			key := contact{m.id, m.retries % g.Servers}
			seen, known := firstSeen[key]
			if !known || now-seen > g.Window {
				firstSeen[key] = now
				return false, 0
			}
			return now-seen >= g.Wait, 0
		},
	}
}

func (g Greylist) waitStart(message) time.Duration { return 0 }

func (g Greylist) chartEnd(ends []time.Duration) time.Duration { return slices.Max(ends) }

func atStart(int) time.Duration { return 0 }
