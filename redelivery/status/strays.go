package status

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"redeliver/broker"
	"redeliver/dlq"
	"redeliver/redelivery/report"
)

// searchEvery is the least time between two searches of the broker's own dead-letter queue.
const searchEvery = 30 * time.Second

// findUnlisted calls out the intakes that fill up, and that neither this configuration nor another reads.
func (m *Monitor) findUnlisted(status *Report, r *reading, queues []string) {
	if m.Policies == nil {
		return
	}
	listed := map[string]bool{}
	for _, q := range status.Queues {
		listed[m.Layout.IntakeOf(q.Queue)] = q.Policy != ""
	}
	for _, intake := range slices.Sorted(maps.Keys(r.onBroker)) {
		queue, isIntake := m.Layout.OriginOf(intake)
		figures, wanted := r.onBroker[intake], len(queues) == 0 || slices.Contains(queues, queue)
		if isIntake && wanted && figures.Depth > 0 && figures.Consumers == 0 && !listed[intake] && !m.covers(queue) {
			status.Problems = append(status.Problems, Problem{Unlisted, queue,
				fmt.Sprintf("%s in %s, which no sidecar reads, and no policy covers the queue",
					report.Number(figures.Depth, "failure waits", "failures wait"), intake),
				"list it under queues or, if it is another configuration's, start that one's sidecar"})
		}
	}
}

// strays is the latest search of the broker's own dead-letter queue, which other teams' messages may share.
type strays struct {
	mu      sync.Mutex
	at      time.Time
	figures broker.QueueStats
	byQueue map[string]int
	err     error
}

// findStrays calls out the failures that have passed their intake by.
func (m *Monitor) findStrays(ctx context.Context, timeout time.Duration, status *Report, r *reading) {
	figures := r.onBroker[r.brokerDLQ]
	if m.Policies == nil || figures.Depth == 0 || r.brokerDLQ == m.Layout.SharedIntake {
		return
	}
	s := &m.strays
	s.mu.Lock()
	defer s.mu.Unlock()
	changed := s.err != nil || s.figures.Depth != figures.Depth || s.figures.Enqueued != figures.Enqueued
	if changed && time.Since(s.at) >= searchEvery {
		s.byQueue, s.err = begin(ctx, timeout, func(ctx context.Context) (map[string]int, error) {
			return m.searchStrays(ctx, r)
		})()
		s.at, s.figures = time.Now(), figures
	}

	others := figures.Depth
	for _, q := range status.Queues {
		if count := s.byQueue[q.Queue]; count > 0 && q.Policy != "" {
			others -= count
			status.Problems = append(status.Problems, Problem{BrokerDLQ, q.Queue,
				fmt.Sprintf("at least %s in %s, where nothing is retried",
					report.Number(count, "failure lies", "failures lie"), r.brokerDLQ),
				fmt.Sprintf("redeliver doctor shows how to route failures to the intake. To retry these: "+
					"redeliver requeue --from-queue %s %s", r.brokerDLQ, report.ShellWord(q.Queue))})
		}
	}
	if others > 0 {
		note := fmt.Sprintf("%s holds %s not seen to be among these queues' failures: redeliver dlq list %[1]s",
			r.brokerDLQ, report.MessageCount(others))
		if s.err != nil {
			note += fmt.Sprintf("\nIt could not be searched: %v", s.err)
		}
		status.Notes = append(status.Notes, note)
	}
}

// searchStrays counts the failures at the start of the broker's dead-letter queue, by the queue that they failed in.
func (m *Monitor) searchStrays(ctx context.Context, r *reading) (map[string]int, error) {
	server, err := m.Reader.Broker.Server(ctx)
	if err != nil {
		return nil, err
	}
	counts, seen, size := map[string]int{}, 0, 0
	count := func(queue string, delivery *broker.Delivery) error {
		if !delivery.Failure.Expired && !delivery.Failure.Duplicate {
			counts[queue]++
		}
		seen, size = seen+1, size+delivery.Message.Size()
		if seen >= countMessages || size > countBytes {
			return broker.ErrEnough
		}
		return nil
	}
	options := broker.BrowseOptions{Queue: r.brokerDLQ, Quick: true}
	if server.ShowsOrigin {
		_, err := m.Reader.Broker.Browse(ctx, options, func(delivery *broker.Delivery) error {
			return count(dlq.InfoOf(delivery).Queue, delivery)
		})
		return counts, err
	}
	for queue := range r.onBroker {
		if !m.covers(queue) {
			continue
		}
		options.Selector = broker.Selector{}.And(server.FailedIn(queue))
		err := m.Reader.Broker.BrowseOnce(ctx, options, func(d *broker.Delivery) error { return count(queue, d) })
		if err != nil && !errors.Is(err, broker.ErrEnough) {
			return nil, err
		}
	}
	return counts, nil
}
