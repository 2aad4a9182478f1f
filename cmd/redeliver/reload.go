package main

import (
	"context"
	"crypto/tls"
	"os"
	"os/signal"
	"reflect"
	"slices"
	"syscall"

	"go.uber.org/zap"

	"redeliver/config"
	"redeliver/redelivery"
)

// catchHangups keeps SIGHUP from ending the process. Several that arrive during one reload count as one.
func catchHangups() <-chan os.Signal {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	return hangups
}

// reloader reads the configuration file again on each SIGHUP.
type reloader struct {
	path    string
	hangups <-chan os.Signal
	log     *zap.Logger
}

// await returns the running configuration with the file's queues, once a SIGHUP finds queues that the sidecar
// would start with. It returns nil when ctx ends.
func (r reloader) await(ctx context.Context, running *config.Config, sidecar *redelivery.Sidecar) *config.Config {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-r.hangups:
		}
		r.log.Info("reloading the configuration")
		next, err := r.load(ctx, running, sidecar)
		if ctx.Err() != nil {
			return nil
		}
		if err == nil {
			return next
		}
		r.log.Error("the configuration was not reloaded; the sidecar keeps the one it has", zap.Error(err))
	}
}

func (r reloader) load(ctx context.Context, running *config.Config, s *redelivery.Sidecar) (*config.Config, error) {
	file, err := config.Load(r.path)
	if err != nil {
		return nil, err
	}
	if keys := keysNeedingRestart(running, file); len(keys) > 0 {
		r.log.Warn("these changed keys keep their old values until a restart", zap.Strings("keys", keys))
	}
	next := *running
	next.Queues = file.Queues
	return &next, s.CheckRules(ctx, redelivery.Rules{Layout: next.Layout, Queues: next.Queues})
}

// keysNeedingRestart names the top-level keys that differ, other than those that a reload takes up.
func keysNeedingRestart(running, file *config.Config) (keys []string) {
	a, b := *running, *file
	sameBrokerTLS := sameTLS(a.Broker.TLS, b.Broker.TLS) && sameTLS(a.Broker.Management.TLS, b.Broker.Management.TLS)
	sameRedisTLS := sameTLS(a.Redis.TLS, b.Redis.TLS)
	b.Broker.TLS, b.Broker.Management.TLS, b.Redis.TLS = a.Broker.TLS, a.Broker.Management.TLS, a.Redis.TLS
	for key, same := range map[string]bool{
		"name":          a.Name == b.Name,
		"broker":        sameBrokerTLS && reflect.DeepEqual(a.Broker, b.Broker),
		"redis":         sameRedisTLS && reflect.DeepEqual(a.Redis, b.Redis),
		"failures":      a.ByHandler == b.ByHandler,
		"intake":        a.Layout.Intake == b.Layout.Intake,
		"shared_intake": a.Layout.SharedIntake == b.Layout.SharedIntake,
		"dead_letter":   a.Layout.DeadLetter == b.Layout.DeadLetter,
		"delay_ceiling": a.DelayCeiling == b.DelayCeiling,
		"listen":        a.Listen == b.Listen,
		"console_token": a.ConsoleToken == b.ConsoleToken,
	} {
		if !same {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

// sameTLS compares the certificates. A pool of authorities holds functions, which DeepEqual never finds equal.
func sameTLS(a, b *tls.Config) bool {
	if a == nil || b == nil {
		return a == b
	}
	sameChain := func(a, b tls.Certificate) bool { return reflect.DeepEqual(a.Certificate, b.Certificate) }
	return a.RootCAs.Equal(b.RootCAs) && slices.EqualFunc(a.Certificates, b.Certificates, sameChain)
}
