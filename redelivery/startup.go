package redelivery

import (
	"context"
	"errors"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"redeliver/broker"
	"redeliver/broker/check"
	"redeliver/dlq"
	"redeliver/redelivery/binding"
	"redeliver/redelivery/schedule"
)

// checkSetUp waits for both servers, and returns why either must be refused.
func (s *Sidecar) checkSetUp(stop context.Context) error {
	checks, ctx := errgroup.WithContext(stop)
	checks.Go(func() error {
		return s.redisHealth.await(ctx, isRefusal, func() (err error) {
			if err = s.schedule.Verify(ctx); err != nil {
				return err
			}
			if s.firstRun, err = s.schedule.Epoch(ctx); err != nil {
				return err
			}
			return s.clock.set(ctx, s.schedule)
		})
	})
	checks.Go(func() error {
		return s.sendHealth.await(ctx, isRefusal, func() error {
			server, err := s.broker.Connect(ctx)
			if err != nil {
				return err
			}
			return s.rules.CheckIntake(server)
		})
	})
	err := checks.Wait()
	if err == nil {
		err = s.bind(stop)
	}
	if err == nil {
		err = s.intakeHealth.await(stop, isRefusal, func() error {
			return s.rules.LoadFirstContents(stop, dlq.Reader{Broker: s.broker.WithoutAdmin()}, s.schedule)
		})
	}
	if stop.Err() != nil {
		return nil
	}
	return err
}

// bind ties the schedule to this broker, and keeps it so until stop ends.
func (s *Sidecar) bind(stop context.Context) error {
	binder := binding.Binder{Broker: s.broker, Schedule: s.schedule, Layout: s.rules.Layout}
	keeper := &binding.Keeper{Binder: binder, Intakes: s.rules.Intakes(), Log: s.log}
	if err := s.sendHealth.await(stop, isRefusal, func() error { return keeper.Join(stop) }); err != nil {
		return err
	}
	s.background.Go(func() {
		if err := keeper.Run(stop); err != nil {
			s.log.Error("this sidecar has left Redis, and retries nothing until it is restarted", zap.Error(err))
			_ = s.schedule.Close()
		}
	})
	return nil
}

// isRefusal reports whether waiting would not mend err.
func isRefusal(err error) bool {
	return errors.Is(err, broker.ErrLogin) || errors.Is(err, schedule.ErrCredentials) ||
		errors.As(err, new(*check.UnsafeError)) || errors.As(err, new(*schedule.UnsafeError)) ||
		errors.As(err, new(*broker.RefusedError)) || errors.As(err, new(*binding.ConflictError))
}
