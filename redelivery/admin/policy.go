package admin

import (
	"fmt"
	"net/http"
	"time"

	"redeliver/redelivery/report"

	"redeliver/redelivery/policy"
)

const chartedRetries = 60

type policyPage struct {
	Policy              *policy.Policy
	Pattern, DeadLetter string
	Limits              []string
	Retries             []policy.Retry
	More                bool
	Waits               *chart
}

func (c *Console) showPolicy(w http.ResponseWriter, _ *http.Request, queue string) {
	page := policyPage{DeadLetter: c.Monitor.Layout.DeadLetterOf(queue)}
	if p, pattern, covered := c.Monitor.Policies.Match(queue); covered {
		page.Policy, page.Pattern, page.Limits = p, pattern, report.Limits(p)
		for retry := range p.Timeline() {
			if retry.Number > chartedRetries {
				page.More = true
				break
			}
			page.Retries = append(page.Retries, retry)
		}
		page.Waits = drawWaits(page.Retries)
	}
	render(c, w, http.StatusOK, "policy", frame{Title: "Policy", Queue: queue, Tab: "policy"}, page)
}

// drawWaits shows each retry's shortest and longest wait.
func drawWaits(retries []policy.Retry) *chart {
	top := time.Millisecond
	for _, retry := range retries {
		top = max(top, retry.Max)
	}
	c := newChart("Wait before each retry", policy.Roughly(top), policy.Roughly(top/2))
	for _, retry := range retries {
		title := fmt.Sprintf("Retry %d: after %s to %s",
			retry.Number, policy.FormatDuration(retry.Min), policy.FormatDuration(retry.Max))
		low, high := float64(retry.Min)/float64(top), float64(retry.Max)/float64(top)
		middle := c.addBar(max(len(retries), 12), low, high, "", title)
		if len(retries) <= 20 || retry.Number == 1 || retry.Number%5 == 0 {
			c.XAxis = append(c.XAxis, tick{middle, number(retry.Number)})
		}
	}
	return c
}
