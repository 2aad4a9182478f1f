package dlq

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"io"

	"redeliver/broker"
)

// Exported is the outcome of an export.
type Exported struct {
	Scan
	// Incomplete counts the records so marked, and Why is the first one's mark.
	Incomplete int    `json:"incomplete"`
	Why        string `json:"why,omitempty"`
}

// Export writes a line of JSON for each message of queue that filter picks.
func (r Reader) Export(ctx context.Context, queue string, filter Filter, to io.Writer) (Exported, error) {
	out := bufio.NewWriterSize(to, 64<<10)
	lines := json.NewEncoder(out)
	lines.SetEscapeHTML(false)
	var exported Exported
	var err error
	exported.Scan, err = r.Scan(ctx, queue, filter, func(delivery *broker.Delivery) error {
		record := RecordOf(delivery, r.Broker.Driver().Name)
		if record.Incomplete != "" {
			exported.Incomplete++
			exported.Why = cmp.Or(exported.Why, record.Incomplete)
		}
		return lines.Encode(record)
	})
	return exported, cmp.Or(err, out.Flush())
}

// Sample is the first messages that a filter picks.
type Sample struct {
	Scan
	Messages []Record `json:"messages"`
	// More is set if there are further ones.
	More bool `json:"more"`
}

// Sample returns up to limit messages of queue that filter picks.
func (r Reader) Sample(ctx context.Context, queue string, filter Filter, limit int) (Sample, error) {
	sample := Sample{Messages: []Record{}}
	var err error
	sample.Scan, err = r.Scan(ctx, queue, filter, func(delivery *broker.Delivery) error {
		sample.More = len(sample.Messages) == limit
		if sample.More {
			return broker.ErrEnough
		}
		sample.Messages = append(sample.Messages, RecordOf(delivery, r.Broker.Driver().Name))
		return nil
	})
	return sample, err
}
