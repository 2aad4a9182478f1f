package schedule

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"

	safety "redeliver/broker/check"
)

const (
	memoryCheck    = "memory"
	roundTripCheck = "round trip"
	restoreCommand = "remove its `rename-command` from redis.conf, or use a Redis that has it"
)

// Inspect lists what decides whether Redis keeps the schedule, and proves it with a record of its own, which it
// deletes again. The error is ErrCredentials, or any other if Redis is away.
func (s *Schedule) Inspect(ctx context.Context) (checks safety.List, err error) {
	err = s.onMaster(ctx, func(master *redis.Client) error {
		found, err := s.readFacts(ctx, master)
		if err == nil {
			checks = found.checks()
		}
		return err
	})
	if verdict(checks) != nil {
		return checks, nil
	}
	if err == nil {
		err = s.checkRights(ctx)
	}
	if err == nil {
		err = s.roundTrip(ctx)
	}
	unsafe, isUnsafe := errors.AsType[*safety.UnsafeError](err)
	switch {
	case err == nil:
		checks.Add(roundTripCheck, safety.Pass("stored a record, claimed it and finished it"))
	case errors.Is(err, ErrFull):
		checks.Add(memoryCheck, safety.Fail("Redis is at maxmemory, so new failures wait on the broker",
			"raise `maxmemory`, or let `run` release the retries that wait"))
	case isUnsafe:
		checks.Add(roundTripCheck, safety.Fail(unsafe.Problem, unsafe.Fix))
	// AUTH is part of connecting, whose failures are waited out.
	case strings.Contains(err.Error(), "ERR unknown command") && !strings.Contains(err.Error(), "'auth'"):
		checks.Add(roundTripCheck, safety.Fail(err.Error(), restoreCommand))
	default:
		return checks, err
	}
	return checks, nil
}

// Verify returns an *UnsafeError if any check of Inspect fails, and otherwise Inspect's error.
// A Sentinel or Cluster master that only lacks a replica counts as away.
// A full Redis passes, since only a running sidecar can empty it.
func (s *Schedule) Verify(ctx context.Context) error {
	checks, err := s.Inspect(ctx)
	if err != nil {
		return err
	}
	checks = slices.DeleteFunc(checks, func(c safety.Check) bool { return c.Name == memoryCheck })
	// A group's replica may only be restarting, as after a failover.
	others := slices.DeleteFunc(slices.Clone(checks), func(c safety.Check) bool { return c.Name == "replica" })
	err = verdict(checks)
	if err != nil && s.options.Mode != Single && verdict(others) == nil {
		// A plain error is waited out.
		return errors.New(err.Error())
	}
	return err
}

func (f facts) verdict() error { return verdict(f.checks()) }

// verdict names all problems at once, so that one restart of Redis can fix them.
func verdict(checks safety.List) error {
	var faults safety.Faults
	for _, check := range checks {
		if check.Status == safety.Failed {
			faults.Add(check.Detail, check.Fix)
		}
	}
	if faults.Problems == nil {
		return nil
	}
	return unsafeError(strings.Join(faults.Problems, "; "), strings.Join(faults.Fixes, "; "))
}

// unsafeError is a Redis that was shown not to keep its data.
func unsafeError(problem, fix string) error {
	return &safety.UnsafeError{Server: "redis", Problem: problem, Fix: fix}
}

func (f facts) checks() (checks safety.List) {
	// Valkey has its own name for the field.
	mode := f.info["redis_mode"] + f.info["server_mode"]
	if Mode(mode) == Sentinel || Mode(mode) == Cluster && f.options.Mode == Single {
		checks.Add("topology", safety.Fail("the address is that of a "+mode+" node", "use a `redis+"+mode+"://` URL"))
		return checks
	}
	checks.Add("version", f.checkVersion())
	checks.Add("eviction", f.checkEviction())
	if f.options.Durability == Fsync {
		checks.Add("append-only file", f.checkAppendOnly())
		checks.Add("fsync", f.checkFsync())
	}
	if f.waits().replica {
		checks.Add("replica", f.checkReplica())
	}
	if f.options.Durability == None {
		checks.Add("durability", safety.Skip("durability is none, so a crash of Redis may lose messages",
			"set `redis.durability` to `fsync` or `replica`"))
	}
	return checks
}

func (f facts) checkVersion() safety.Check {
	version := "Redis " + f.info["redis_version"]
	if f.major < 7 {
		return safety.Fail(version+" is too old", "use Redis 7.0 or later, or Valkey")
	}
	return safety.Pass(version)
}

func (f facts) checkEviction() safety.Check {
	const fix = "set `maxmemory-policy noeviction` in redis.conf"
	switch policy := f.info["maxmemory_policy"]; {
	case policy == "":
		return safety.Skip("the server does not show its maxmemory-policy", fix)
	case strings.HasPrefix(policy, "allkeys"):
		return safety.Fail("maxmemory-policy "+policy+" deletes waiting messages when memory runs short", fix)
	default: // volatile-* takes only keys with a TTL, and ours have none
		return safety.Pass("maxmemory-policy " + policy + " evicts no waiting message")
	}
}

func (f facts) checkAppendOnly() safety.Check {
	const fix = "set `appendonly yes` in redis.conf " +
		"(or, for a managed Redis with a replica, `redis.durability: replica`)"
	switch {
	case f.info["aof_enabled"] == "" && f.hasWaitAOF():
		return safety.Pass("WAITAOF confirms that appendonly is on")
	case f.info["aof_enabled"] == "":
		return safety.Fail("the server does not show whether appendonly is on",
			"use Redis 7.2 or later, or set `redis.durability: replica`")
	case f.info["aof_enabled"] != "1":
		return safety.Fail("appendonly is off, so a crash loses waiting messages", fix)
	default:
		return safety.Pass("appendonly is on")
	}
}

func (f facts) checkFsync() safety.Check {
	const fix = "set `appendfsync always` in redis.conf"
	switch policy := f.config["appendfsync"]; {
	case policy == "" && f.hasWaitAOF():
		return safety.Pass("WAITAOF confirms each write")
	case policy == "":
		return safety.Fail("CONFIG is blocked and this Redis has no WAITAOF, so nothing shows that a write is on disk",
			"allow CONFIG GET (`+config|get`), use Redis 7.2 or later, or set `redis.durability: replica`")
	case policy == "no" || policy != "always" && !f.hasWaitAOF():
		return safety.Fail("with appendfsync "+policy+" this Redis confirms writes that are not yet on disk", fix)
	case f.config["no-appendfsync-on-rewrite"] == "yes":
		return safety.Fail("no-appendfsync-on-rewrite suspends fsync during a rewrite",
			"set `no-appendfsync-on-rewrite no` in redis.conf")
	case policy != "always":
		return safety.Advise("appendfsync "+policy+" is safe with WAITAOF, but a write waits up to a second", fix)
	default:
		return safety.Pass("appendfsync always")
	}
}

func (f facts) checkReplica() safety.Check {
	if online := f.replicas(); online > 0 {
		return safety.Pass(fmt.Sprintf("%d online", online))
	}
	return safety.Fail("the master has no replica online, so a failover would lose waiting messages",
		"start a replica of this master (`replicaof HOST PORT`, or `CLUSTER REPLICATE` in a cluster)")
}
