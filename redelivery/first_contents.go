package redelivery

import (
	"context"
	"encoding/json"
	"fmt"

	"redeliver/dlq"
	"redeliver/redelivery/schedule"
)

// LoadFirstContents sets FirstContents for a shared intake, if the broker does not show when a failure arrived.
// The first caller records them in Redis, so it must be called before anything is taken from the intake.
func (r *Rules) LoadFirstContents(ctx context.Context, reader dlq.Reader, store *schedule.Schedule) error {
	intake := r.Layout.SharedIntake
	if intake == "" {
		return nil
	}
	server, err := reader.Broker.Server(ctx)
	if err != nil || server.ShowsArrival {
		return err
	}
	record, err := store.FirstContents(ctx, intake)
	if err == nil && record == "" {
		record, err = recordContents(ctx, reader, store, intake)
	}
	if err != nil {
		return err
	}
	if err := json.Unmarshal([]byte(record), &r.FirstContents); err != nil {
		return fmt.Errorf("the record in Redis of what %s held at the first run is damaged; delete the key that ends "+
			"in first-contents: %w", intake, err)
	}
	return nil
}

// recordContents returns the record that Redis keeps, which is another sidecar's if that was quicker.
func recordContents(ctx context.Context, reader dlq.Reader, store *schedule.Schedule, intake string) (string, error) {
	contents, err := reader.Contents(ctx, intake)
	if err != nil {
		return "", err
	}
	record, _ := json.Marshal(contents)
	if err := store.RecordFirstContents(ctx, intake, string(record)); err != nil {
		return "", err
	}
	return store.FirstContents(ctx, intake)
}
