package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"redeliver/config"
	"redeliver/redelivery"
	"redeliver/redelivery/move"
	"redeliver/redelivery/policy"
	"redeliver/redelivery/schedule"
	"redeliver/redelivery/status"
)

// servers are what a command works on. Opening them does no network I/O.
type servers struct {
	// Mover has no Schedule without a configuration.
	move.Mover
	// Config is nil if flags alone name the broker.
	Config *config.Config
}

// target is the broker that a command is to work on, and the configuration if it has one.
type target struct {
	config *config.Config
	broker config.Broker
}

// configuredTarget is for a command that needs the configuration, and takes no flag in its place.
func configuredTarget(cmd *cobra.Command) (target, error) {
	settings, err := loadConfig(cmd)
	if err != nil {
		return target{}, err
	}
	return target{settings, settings.Broker}, nil
}

// withServers makes a RunE that has its servers open for as long as it runs.
func withServers(
	choose func(*cobra.Command) (target, error), run func(*cobra.Command, []string, servers) error,
) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		t, err := choose(cmd)
		if err != nil {
			return usageError{err}
		}
		s := servers{Config: t.config}
		s.Layout = policy.DefaultLayout
		if t.config != nil {
			s.Layout = t.config.Layout
			if s.Schedule, err = openSchedule(t.config); err != nil {
				return usageError{err}
			}
			defer s.Schedule.Close()
		}
		s.Broker = t.broker.NewClient()
		defer s.Broker.Close()
		return run(cmd, args, s)
	}
}

// policies is nil without a configuration.
func (s servers) policies() *policy.Set {
	if s.Config == nil {
		return nil
	}
	return s.Config.Queues
}

func (s servers) rules() redelivery.Rules {
	return redelivery.Rules{Layout: s.Layout, Queues: s.policies()}
}

func (s servers) newMonitor() *status.Monitor {
	return &status.Monitor{Layout: s.Layout, Policies: s.policies(), Schedule: s.Schedule, Reader: s.Reader}
}

func openSchedule(settings *config.Config) (*schedule.Schedule, error) {
	redis := settings.Redis
	return schedule.Open(schedule.Options{
		Name: settings.Name, Ceiling: settings.DelayCeiling,
		Mode: schedule.Mode(redis.Mode), Addresses: redis.Addresses, MasterName: redis.MasterName, DB: redis.DB,
		Username: redis.Username, Password: redis.Password, SentinelPassword: redis.SentinelPassword, TLS: redis.TLS,
		Durability: schedule.Durability(redis.Durability),
	})
}

// configPath returns the configuration file, and whether the user named it.
func configPath(cmd *cobra.Command) (path string, named bool) {
	path = cmp.Or(flagText(cmd, "config"), os.Getenv("REDELIVER_CONFIG"))
	return cmp.Or(path, "redeliver.yaml"), path != ""
}

// loadConfig reads the configuration that the command line or the environment names.
func loadConfig(cmd *cobra.Command) (*config.Config, error) {
	path, named := configPath(cmd)
	cfg, err := config.Load(path)
	if errors.Is(err, fs.ErrNotExist) && !named {
		err = fmt.Errorf("%w\nName a file with -c, or write one with `redeliver init QUEUE`", err)
	}
	if err != nil {
		return nil, usageError{err}
	}
	return cfg, nil
}
