package schedule

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"
)

// Status is the outcome of a Check.
type Status string

const (
	OK         Status = "ok"
	Failed     Status = "failed"
	NotChecked Status = "not checked"
)

// Check is one fact about the server. Fix may also come with a check that passed, as advice.
type Check struct {
	Name   string
	Status Status
	Detail string
	Fix    string
}

const (
	memoryCheck    = "memory"
	restoreCommand = "remove its `rename-command` from redis.conf, or use a Redis that has it"
)

// Inspect lists what decides whether Redis keeps the schedule, and proves it with a record of its own, which it
// deletes again. The error is ErrCredentials, or any other if Redis is away.
func (s *Schedule) Inspect(ctx context.Context) (checks []Check, err error) {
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
	check := Check{Name: "round trip", Status: Failed}
	var unsafe *UnsafeError
	switch {
	case err == nil:
		check.Status, check.Detail = OK, "stored a record, claimed it and finished it"
	case errors.Is(err, ErrFull):
		check.Name, check.Detail = memoryCheck, "Redis is at maxmemory, so new failures wait on the broker"
		check.Fix = "raise `maxmemory`, or let `run` release the retries that wait"
	case errors.As(err, &unsafe):
		check.Detail, check.Fix = unsafe.Problem, unsafe.Fix
	case strings.Contains(err.Error(), "ERR unknown command"):
		check.Detail, check.Fix = err.Error(), restoreCommand
	default:
		return checks, err
	}
	return append(checks, check), nil
}

// Verify returns an *UnsafeError if any check of Inspect fails, and otherwise Inspect's error.
// A Sentinel or Cluster master that only lacks a replica counts as away.
// A full Redis passes, since only a running sidecar can empty it.
func (s *Schedule) Verify(ctx context.Context) error {
	checks, err := s.Inspect(ctx)
	if err != nil {
		return err
	}
	checks = slices.DeleteFunc(checks, func(check Check) bool { return check.Name == memoryCheck })
	// A group's replica may only be restarting, as after a failover.
	others := slices.DeleteFunc(slices.Clone(checks), func(check Check) bool { return check.Name == "replica" })
	if err = verdict(checks); err != nil && s.options.Mode != Single && verdict(others) == nil {
		// No longer an UnsafeError, so it is waited out.
		return errors.New(err.Error())
	}
	return err
}

func (f facts) verdict() error { return verdict(f.checks()) }

// verdict names all problems at once, so that one restart of Redis can fix them.
func verdict(checks []Check) error {
	var problems, fixes []string
	for _, check := range checks {
		if check.Status == Failed {
			problems, fixes = append(problems, check.Detail), append(fixes, check.Fix)
		}
	}
	if problems == nil {
		return nil
	}
	return &UnsafeError{Problem: strings.Join(problems, "; "), Fix: strings.Join(fixes, "; ")}
}

func (f facts) checks() []Check {
	var checks []Check
	add := func(name string, check Check) {
		check.Name = name
		checks = append(checks, check)
	}
	// Valkey has its own name for the field.
	if mode := Mode(f.info["redis_mode"] + f.info["server_mode"]); mode == Sentinel || mode == Cluster && f.options.Mode == Single {
		add("topology", failed("the address is that of a "+string(mode)+" node", "use a `redis+"+string(mode)+"://` URL"))
		return checks
	}
	add("version", f.checkVersion())
	add("eviction", f.checkEviction())
	if f.options.Durability == Fsync {
		add("append-only file", f.checkAppendOnly())
		add("fsync", f.checkFsync())
	}
	if f.waits().replica {
		add("replica", f.checkReplica())
	}
	if f.options.Durability == None {
		add("durability", Check{
			Status: NotChecked, Detail: "durability is none, so a crash of Redis may lose messages",
			Fix: "set `redis.durability` to `fsync` or `replica`",
		})
	}
	return checks
}

func passed(detail string) Check { return Check{Status: OK, Detail: detail} }

func failed(detail, fix string) Check { return Check{Status: Failed, Detail: detail, Fix: fix} }

func (f facts) checkVersion() Check {
	version := "Redis " + f.info["redis_version"]
	if f.major < 7 {
		return failed(version+" is too old", "use Redis 7.0 or later, or Valkey")
	}
	return passed(version)
}

func (f facts) checkEviction() Check {
	const fix = "set `maxmemory-policy noeviction` in redis.conf"
	switch policy := f.info["maxmemory_policy"]; {
	case policy == "":
		return Check{Status: NotChecked, Detail: "the server does not show its maxmemory-policy", Fix: fix}
	case strings.HasPrefix(policy, "allkeys"):
		return failed("maxmemory-policy "+policy+" deletes waiting messages when memory runs short", fix)
	default: // volatile-* takes only keys with a TTL, and ours have none
		return passed("maxmemory-policy " + policy + " evicts no waiting message")
	}
}

func (f facts) checkAppendOnly() Check {
	const fix = "set `appendonly yes` in redis.conf (or, for a managed Redis with a replica, `redis.durability: replica`)"
	switch {
	case f.info["aof_enabled"] == "" && f.hasWaitAOF():
		return passed("WAITAOF confirms that appendonly is on")
	case f.info["aof_enabled"] == "":
		return failed("the server does not show whether appendonly is on",
			"use Redis 7.2 or later, or set `redis.durability: replica`")
	case f.info["aof_enabled"] != "1":
		return failed("appendonly is off, so a crash loses waiting messages", fix)
	default:
		return passed("appendonly is on")
	}
}

func (f facts) checkFsync() Check {
	const fix = "set `appendfsync always` in redis.conf"
	switch policy := f.config["appendfsync"]; {
	case policy == "" && f.hasWaitAOF():
		return passed("WAITAOF confirms each write")
	case policy == "":
		return failed("CONFIG is blocked and this Redis has no WAITAOF, so nothing shows that a write is on disk",
			"allow CONFIG GET (`+config|get`), use Redis 7.2 or later, or set `redis.durability: replica`")
	case policy == "no" || policy != "always" && !f.hasWaitAOF():
		return failed("with appendfsync "+policy+" this Redis confirms writes that are not yet on disk", fix)
	case f.config["no-appendfsync-on-rewrite"] == "yes":
		return failed("no-appendfsync-on-rewrite suspends fsync during a rewrite",
			"set `no-appendfsync-on-rewrite no` in redis.conf")
	case policy != "always":
		return Check{Status: OK, Detail: "appendfsync " + policy + " is safe with WAITAOF, but a write waits up to a second", Fix: fix}
	default:
		return passed("appendfsync always")
	}
}

func (f facts) checkReplica() Check {
	if online := f.replicas(); online > 0 {
		return passed(fmt.Sprintf("%d online", online))
	}
	return failed("the master has no replica online, so a failover would lose waiting messages",
		"start a replica of this master (`replicaof HOST PORT`, or `CLUSTER REPLICATE` in a cluster)")
}
