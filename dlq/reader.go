package dlq

import (
	"context"

	"redeliver/broker"
)

// Reader looks at queues and changes nothing.
type Reader struct{ Broker *broker.Client }

// Scan is how far a look at a queue got.
type Scan struct {
	Queue string `json:"queue"`
	broker.BrowseResult
	Matched int `json:"matched"`
	// NoOrigin counts the messages that Filter.Queue passed over because they do not say where they failed.
	NoOrigin int `json:"no_origin,omitempty"`
}

// Scan shows visit each message of queue that filter picks, in the broker's order.
func (r Reader) Scan(ctx context.Context, queue string, filter Filter, visit broker.Visitor) (Scan, error) {
	return r.scan(ctx, broker.BrowseOptions{Queue: queue}, filter, visit)
}

// QuickScan is for a caller that does not rely on Delivery.Problem.
func (r Reader) QuickScan(ctx context.Context, queue string, filter Filter, visit broker.Visitor) (Scan, error) {
	return r.scan(ctx, broker.BrowseOptions{Queue: queue, Quick: true}, filter, visit)
}

func (r Reader) scan(
	ctx context.Context, options broker.BrowseOptions, filter Filter, visit broker.Visitor,
) (scan Scan, err error) {
	scan.Queue, options.Origin = options.Queue, filter.Queue
	scan.BrowseResult, err = r.Broker.Browse(ctx, options, func(delivery *broker.Delivery) error {
		if filter.Queue != "" && InfoOf(delivery).Queue == "" {
			scan.NoOrigin++
		}
		if !filter.Match(delivery) {
			return nil
		}
		scan.Matched++
		return visit(delivery)
	})
	return scan, err
}
