package schedule

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// waitTimeout lies within replyTimeout, so that a slow disk or replica is named as the cause.
const waitTimeout = 3 * time.Second

// waits are the confirmations that a write needs beyond its reply.
type waits struct {
	disk    bool // WAITAOF
	replica bool // WAIT
}

// writeDurably runs a script that returns the schedule's history, and waits until its writes are durable.
func (s *Schedule) writeDurably(ctx context.Context, script *redis.Script, keys, args []string) error {
	return s.onMaster(ctx, func(master *redis.Client) error {
		needed := s.proven.Load()
		var err error
		if needed == nil {
			needed, err = s.testWrite(ctx, master)
		}
		if err == nil {
			err = s.writeAndWait(ctx, master, *needed, script, keys, args)
		}
		if err != nil {
			s.proven.Store(nil)
		}
		return err
	})
}

// testWrite tries a write of no consequence. Without it, every Store on a server that takes writes but cannot make
// them durable would fail and yet leave one more copy of its records.
func (s *Schedule) testWrite(ctx context.Context, master *redis.Client) (*waits, error) {
	found, err := s.readFacts(ctx, master)
	if err != nil {
		return nil, err
	}
	if err := found.verdict(); err != nil {
		return nil, err
	}
	needed := found.waits()
	if err := s.writeAndWait(ctx, master, needed, historyScript, s.keys(), []string{s.writer, "true"}); err != nil {
		return nil, err
	}
	s.proven.Store(&needed)
	return &needed, nil
}

// writeAndWait uses one pipeline, because WAIT and WAITAOF cover only their own connection. The server's settings are
// read in it too, so that no write is trusted on the strength of what an earlier server said.
func (s *Schedule) writeAndWait(
	ctx context.Context, master *redis.Client, needed waits, script *redis.Script, keys, args []string,
) error {
	known := s.continuity.snapshot()
	var write *redis.Cmd
	var disk, replica *redis.Cmd
	var answers factAnswers
	for _, cached := range []bool{true, false} {
		pipe := master.Pipeline()
		if cached {
			write = script.EvalSha(ctx, pipe, keys, args)
		} else {
			write = script.Eval(ctx, pipe, keys, args)
		}
		if needed.disk {
			disk = pipe.Do(ctx, "WAITAOF", 1, 0, waitTimeout.Milliseconds())
		}
		if needed.replica {
			replica = pipe.Do(ctx, "WAIT", 1, waitTimeout.Milliseconds())
		}
		answers = s.askFacts(ctx, pipe)
		if err := exec(ctx, pipe); err != nil {
			return err
		}
		if !redis.HasErrorPrefix(write.Err(), "NOSCRIPT") {
			break
		}
	}
	values, err := write.StringSlice()
	if err != nil {
		return err
	}
	found, err := answers.facts(s.options)
	if err != nil {
		return err
	}
	if err := found.verdict(); err != nil {
		return err
	}
	if found.waits() != needed {
		return errors.New("the server changed during a write")
	}
	if err := confirmed(disk, replica); err != nil {
		return err
	}
	s.continuity.observe(known, &reply{values})
	return nil
}

// exec leaves the errors that Redis gave single commands to whoever reads their results.
func exec(ctx context.Context, pipe redis.Pipeliner) error {
	_, err := pipe.Exec(ctx)
	if _, answered := errors.AsType[redis.Error](err); answered && !redis.IsAuthError(err) {
		return nil
	}
	return err
}

// confirmed reads the answers to the waits that were sent. Both report a timeout as a low count, not as an error.
func confirmed(disk, replica *redis.Cmd) error {
	if disk != nil {
		if counts, err := disk.Int64Slice(); err != nil {
			return explainWait(err, "WAITAOF", "`redis.durability: replica` and give it a replica")
		} else if len(counts) == 0 || counts[0] < 1 {
			return fmt.Errorf("the write did not reach the disk within %s; is `appendfsync always` set?", waitTimeout)
		}
	}
	if replica != nil {
		if count, err := replica.Int64(); err != nil {
			return explainWait(err, "WAIT", "`redis.durability: none` to accept that a failover loses messages")
		} else if count < 1 {
			return fmt.Errorf("no replica confirmed the write within %s", waitTimeout)
		}
	}
	return nil
}

// explainWait tells a server that cannot wait from one that is away. The pipeline has shown it to be the master.
func explainWait(err error, command, instead string) error {
	if !strings.HasPrefix(err.Error(), "ERR ") {
		return err
	}
	answer, _, _ := strings.Cut(err.Error(), echoedArguments)
	return unsafeError(fmt.Sprintf("no write can be confirmed, as %s answers %q", command, answer),
		"use a Redis that has "+command+", or set "+instead)
}
