package main

import (
	"fmt"
	"math"
	"slices"
	"time"
)

// metric is one figure that each run of a scenario yields.
type metric struct {
	name          string
	lowerIsBetter bool
	// absolute metrics have no ratio to the peer, and their target holds on every broker.
	absolute bool
	target   target
}

// samples are one metric's values, one for each run.
type samples map[contender][]float64

// target says what is asked of a contender, and how it did.
type target func(m metric, s samples, who contender) (asked string, outcome verdict)

type verdict string

const (
	met       verdict = "met"
	missed    verdict = "**missed**"
	notJudged verdict = "not judged"
)

func judged(ok bool) verdict {
	if ok {
		return met
	}
	return missed
}

const rateMetric = "messages/s"

func rate(goal target) []metric { return []metric{{name: rateMetric, target: goal}} }

func (t *trial) recordRate(count int, took time.Duration) {
	t.record(rateMetric, float64(count)/took.Seconds())
}

// advantage is how many times better than the peer's a contender's median is.
func (m metric) advantage(s samples, who contender) (ratio float64, known bool) {
	if m.absolute || len(s[peer]) == 0 || len(s[who]) == 0 {
		return 0, false
	}
	over, under := median(s[who]), median(s[peer])
	if m.lowerIsBetter {
		over, under = under, over
	}
	return over / under, over > 0 && under > 0
}

func timesPeer(overAMQP, overSTOMP float64) target {
	return func(m metric, s samples, who contender) (string, verdict) {
		return timesPeerOver(map[contender]float64{amqp: overAMQP, stomp: overSTOMP}[who], m, s, who)
	}
}

func timesPeerOver(want float64, m metric, s samples, who contender) (string, verdict) {
	asked := fmt.Sprintf("%g×", want)
	ratio, known := m.advantage(s, who)
	if !known {
		return asked, notJudged
	}
	return asked, judged(ratio >= want)
}

// overOpenWire asks its own ratio of OpenWire, and leaves the other protocols to others.
func overOpenWire(want float64, others target) target {
	return func(m metric, s samples, who contender) (string, verdict) {
		if who == openwire {
			return timesPeerOver(want, m, s, who)
		}
		return others(m, s, who)
	}
}

// timesPeerByRank asks more of the faster protocol.
func timesPeerByRank(faster, slower float64) target {
	return func(m metric, s samples, who contender) (string, verdict) {
		switch {
		case len(s[amqp]) == 0 || len(s[stomp]) == 0:
			return fmt.Sprintf("%g× or %g×", faster, slower), notJudged
		case median(s[amqp]) > median(s[stomp]):
			return timesPeer(faster, slower)(m, s, who)
		}
		return timesPeer(slower, faster)(m, s, who)
	}
}

func atLeast(limit float64) target {
	return func(_ metric, s samples, who contender) (string, verdict) {
		return "at least " + number(limit), judged(median(s[who]) >= limit)
	}
}

func atMost(limit float64) target {
	return func(_ metric, s samples, who contender) (string, verdict) {
		return fmt.Sprintf("at most %g", limit), judged(median(s[who]) <= limit)
	}
}

// never is missed by any one run.
func never(_ metric, s samples, who contender) (string, verdict) {
	return "none", judged(slices.Max(s[who]) == 0)
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// percentile is by nearest rank, so it is always one of the values.
func percentile(values []float64, percent float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return sorted[int(math.Ceil(percent*float64(len(sorted))/100))-1]
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
