package redelivery

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"redeliver/broker"
	"redeliver/broker/check"
	"redeliver/dlq"
	"redeliver/redelivery/binding"
	"redeliver/redelivery/schedule"
)

type startUpSchedule interface {
	contentsSchedule
	Verify(context.Context) error
	Epoch(context.Context) (time.Time, error)
	Now(context.Context) (time.Time, error)
}

type contentsSchedule interface {
	FirstContents(ctx context.Context, intake string) (string, error)
	RecordFirstContents(ctx context.Context, intake, record string) error
}

// startUp checks the set-up, and reads what the other duties need to know.
type startUp struct {
	*shared
	schedule startUpSchedule
}

// run waits for both servers, and returns why either must be refused. join binds the schedule to the broker,
// and joined is called once that has worked.
func (s startUp) run(ctx context.Context, join func(context.Context) error, joined func()) error {
	checks, checking := errgroup.WithContext(ctx)
	checks.Go(func() error { return s.health.redis.await(checking, s.checkRedis) })
	checks.Go(func() error { return s.health.send.await(checking, s.checkBroker) })
	if err := checks.Wait(); err != nil {
		return err
	}
	if err := s.health.send.await(ctx, join); err != nil {
		return err
	}
	joined()
	return s.health.intake.await(ctx, func(ctx context.Context) error {
		return s.rules.LoadFirstContents(ctx, dlq.Reader{Broker: s.broker.WithoutAdmin()}, s.schedule)
	})
}

func (s startUp) checkRedis(ctx context.Context) (err error) {
	if err := s.schedule.Verify(ctx); err != nil {
		return err
	}
	s.firstRun, err = s.schedule.Epoch(ctx)
	if err != nil {
		return err
	}
	return s.clock.set(ctx, s.schedule.Now)
}

func (s startUp) checkBroker(ctx context.Context) error {
	server, err := s.broker.Connect(ctx)
	if err != nil {
		return err
	}
	return s.rules.CheckIntake(server)
}

// isRefusal reports whether waiting would not mend err.
func isRefusal(err error) bool {
	return errors.Is(err, broker.ErrLogin) || errors.Is(err, schedule.ErrCredentials) ||
		errors.As(err, new(*check.UnsafeError)) ||
		errors.As(err, new(*broker.RefusedError)) || errors.As(err, new(*binding.ConflictError))
}

// LoadFirstContents sets FirstContents for a shared intake, if the broker does not show when a failure arrived.
// The first caller records them in Redis, so it must be called before anything is taken from the intake.
func (r *Rules) LoadFirstContents(ctx context.Context, reader dlq.Reader, store contentsSchedule) error {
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
func recordContents(ctx context.Context, reader dlq.Reader, store contentsSchedule, intake string) (string, error) {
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
