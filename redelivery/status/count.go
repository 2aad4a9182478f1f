package status

import (
	"context"

	"golang.org/x/sync/errgroup"

	"redeliver/broker"
	"redeliver/dlq"
)

// Without management a queue is counted by browsing it, up to these limits.
const (
	countMessages = 1000
	countBytes    = 8 << 20
	countsAtOnce  = 4
)

func (m *Monitor) countByBrowsing(ctx context.Context, server broker.Server, queues []QueueStatus) error {
	if !server.CanBrowse {
		return nil
	}
	var counts errgroup.Group
	counts.SetLimit(countsAtOnce)
	for i := range queues {
		q := &queues[i]
		counts.Go(func() (err error) {
			q.Dead, q.DeadAtLeast, err = m.count(ctx, m.Layout.DeadLetterOf(q.Queue))
			if err == nil && server.BrowseShowsHeld {
				// The right to read a work queue is optional.
				q.Depth, q.DepthAtLeast, _ = m.count(ctx, q.Queue)
			}
			return err
		})
	}
	return counts.Wait()
}

func (m *Monitor) count(ctx context.Context, queue string) (count *int, atLeast bool, err error) {
	seen, size := 0, 0
	reader := dlq.Reader{Broker: m.Reader.Broker.WithoutAdmin()}
	scan, err := reader.QuickScan(ctx, queue, dlq.Filter{}, func(delivery *broker.Delivery) error {
		atLeast = seen == countMessages || size > countBytes
		if atLeast {
			return broker.ErrEnough
		}
		seen, size = seen+1, size+delivery.Message.Size()
		return nil
	})
	if err != nil {
		return nil, false, err
	}
	return &seen, atLeast || scan.CutShort != "", nil
}
