package admin

import (
	"context"
	"fmt"
	"slices"
	"time"

	"redeliver/redelivery/policy"
	"redeliver/redelivery/status"
)

const (
	dueColumns = 30
	// chartedQueues bounds the calls to Redis for one page, which are two for each queue.
	chartedQueues = 50
)

// horizons divide into dueColumns round steps.
var horizons = []time.Duration{
	30 * time.Second, time.Minute, 150 * time.Second, 5 * time.Minute, 15 * time.Minute, 30 * time.Minute,
	time.Hour, 150 * time.Minute, 5 * time.Hour, 15 * time.Hour, 30 * time.Hour,
}

// dueChart shows when the queues' retries come due. It is nil if none waits.
func (c *Console) dueChart(ctx context.Context, queues []status.QueueStatus) (*chart, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	queues = slices.DeleteFunc(slices.Clone(queues), func(q status.QueueStatus) bool { return q.NextDue.IsZero() })
	scope := ""
	if len(queues) > chartedQueues {
		slices.SortStableFunc(queues, func(a, b status.QueueStatus) int { return *b.Waiting - *a.Waiting })
		queues, scope = queues[:chartedQueues], fmt.Sprintf(", in the %d queues that have the most", chartedQueues)
	}
	coarse, err := c.countDue(ctx, queues, horizons)
	if err != nil || slices.Max(coarse) == 0 {
		return nil, err
	}
	horizon := horizons[0]
	for i, count := range coarse {
		if count > 0 {
			horizon = horizons[min(i, len(horizons)-1)]
		}
	}
	// The first count is the overdue, and the last takes whatever lies beyond the last edge.
	step := horizon / dueColumns
	edges := make([]time.Duration, dueColumns)
	for i := range edges {
		edges[i] = time.Duration(i) * step
	}
	counts, err := c.countDue(ctx, queues, edges)
	if err != nil {
		return nil, err
	}
	return drawDue(counts, step, scope), nil
}

func (c *Console) countDue(ctx context.Context, queues []status.QueueStatus, edges []time.Duration) ([]int, error) {
	sums := make([]int, len(edges)+1)
	for _, q := range queues {
		counts, err := c.Monitor.Schedule.DueHistogram(ctx, q.Queue, edges)
		if err != nil {
			return nil, err
		}
		for i, count := range counts {
			sums[i] += count
		}
	}
	return sums, nil
}

func drawDue(counts []int, step time.Duration, scope string) *chart {
	top := roundUp(slices.Max(counts))
	c := newChart("Retries due per "+policy.FormatDuration(step)+scope, number(top), number(top/2))
	for i, count := range counts {
		height, until := float64(count)/float64(top), policy.FormatDuration(time.Duration(i)*step)
		if i == 0 {
			c.XAxis = []tick{{c.addBar(len(counts), height, height, "due", number(count)+" due now"), "now"}}
			continue
		}
		title := fmt.Sprintf("%s due in %s to %s", number(count), policy.FormatDuration(time.Duration(i-1)*step), until)
		middle := c.addBar(len(counts), height, height, "", title)
		if i%6 == 0 {
			c.XAxis = append(c.XAxis, tick{middle, until})
		}
	}
	return c
}

// roundUp returns a round, even number of at least n.
func roundUp(n int) int {
	for scale := 1; ; scale *= 10 {
		for _, digit := range []int{2, 4, 6, 8, 10} {
			if digit*scale >= n {
				return digit * scale
			}
		}
	}
}
