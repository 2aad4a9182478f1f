package simulate

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// maxColumns is the most values that a Result's series holds.
const maxColumns = 60

// Report compares policies in one scenario.
type Report struct {
	Scenario string `json:"scenario"`
	Seed     uint64 `json:"seed"`
	// WaitsFrom names the moment from which times to delivery run.
	WaitsFrom string `json:"waits_from"`
	// StepMS is the time that each value of a series covers.
	StepMS  int64    `json:"step_ms"`
	Results []Result `json:"results"`
}

// Result is how one policy fared.
type Result struct {
	Policy    string `json:"policy"`
	Delivered int    `json:"delivered"`
	GivenUp   int    `json:"given_up"`
	// FailedDeliveries includes first failures.
	FailedDeliveries int `json:"failed_deliveries"`
	// PeakPerSecond is the most retries in any one second.
	PeakPerSecond int `json:"peak_retries_per_second"`
	// Burst is the most in any tenth of a second, which shows what jitter does to short waits.
	Burst int `json:"peak_retries_per_100ms"`
	// MedianMS and LastMS are times to delivery. They are null if nothing was delivered.
	MedianMS *int64 `json:"median_delivery_ms"`
	LastMS   *int64 `json:"last_delivery_ms"`
	// Retries counts the retries in each step, and DeliveredBy the messages delivered by its end.
	Retries     []int `json:"retries"`
	DeliveredBy []int `json:"delivered_by"`
}

// Run plays each candidate, and its variants, through a scenario.
func Run(ctx context.Context, scenario Scenario, candidates []Candidate, seed uint64) (Report, error) {
	report := Report{Seed: seed}
	report.Scenario, report.WaitsFrom = scenario.describe()
	var histories []history
	var end time.Duration
	for _, candidate := range candidates {
		var ends []time.Duration
		for _, variant := range scenario.variants(candidate) {
			h, err := play(ctx, scenario.world(), variant.Policy, seed)
			if err != nil {
				return Report{}, fmt.Errorf("%s: %w", variant.Name, err)
			}
			ends = append(ends, h.end())
			histories = append(histories, h)
			report.Results = append(report.Results, summarise(variant.Name, h, scenario))
		}
		end = max(end, scenario.chartEnd(ends))
	}
	step := roundStep(end / maxColumns)
	report.StepMS = step.Milliseconds()
	for i, h := range histories {
		report.Results[i].Retries, report.Results[i].DeliveredBy = h.series(step, int(end/step)+1)
	}
	return report, nil
}

func summarise(name string, h history, scenario Scenario) Result {
	var waits []int64
	for _, m := range h.messages {
		if m.gaveUp == "" {
			waits = append(waits, (m.ended - scenario.waitStart(m)).Milliseconds())
		}
	}
	r := Result{Policy: name, Delivered: len(waits), GivenUp: len(h.messages) - len(waits), FailedDeliveries: h.failed}
	if len(waits) > 0 {
		slices.Sort(waits)
		r.MedianMS, r.LastMS = new(waits[len(waits)/2]), new(waits[len(waits)-1])
	}
	r.PeakPerSecond, r.Burst = h.peak(time.Second), h.peak(100*time.Millisecond)
	return r
}

func (h history) peak(window time.Duration) (most int) {
	first := 0
	for last, at := range h.retries {
		for at-h.retries[first] >= window {
			first++
		}
		most = max(most, last-first+1)
	}
	return most
}

func (h history) end() (end time.Duration) {
	for _, m := range h.messages {
		end = max(end, m.ended)
	}
	return end
}

func (h history) series(step time.Duration, length int) (retries, deliveredBy []int) {
	retries, deliveredBy = make([]int, length), make([]int, length)
	end := step * time.Duration(length)
	for _, at := range h.retries {
		if at < end {
			retries[at/step]++
		}
	}
	for _, m := range h.messages {
		if m.gaveUp == "" && m.ended < end {
			deliveredBy[m.ended/step]++
		}
	}
	for i := 1; i < length; i++ {
		deliveredBy[i] += deliveredBy[i-1]
	}
	return retries, deliveredBy
}

// roundStep returns the first round duration that is longer than least.
func roundStep(least time.Duration) time.Duration {
	for _, unit := range []time.Duration{time.Second, time.Minute} {
		for _, count := range []int{1, 2, 3, 6, 12, 18, 30} {
			if step := time.Duration(count) * unit; step > least {
				return step
			}
		}
	}
	return least.Truncate(time.Hour) + time.Hour
}
