package schedule

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"redeliver/test/rig"
)

// journey takes records through every script, whatever fails, and notes what became of their messages.
type journey struct {
	fixture
	confirmed, refused, sent []string
	batch                    *Batch
	repaired                 bool
}

func startJourneys(t *testing.T) fixture {
	rig.RequireServers(t)
	t.Parallel()
	return connect(t, rig.StartRedis(t, rig.RedisSettings("appendonly no")), Options{Durability: None})
}

func newJourney(f fixture) *journey {
	f.server.Do("FLUSHALL")
	j := &journey{fixture: f, batch: &Batch{Queue: orders}}
	check(f.t, j.put(0, "orphans", "orphan"))
	f.server.Do("DEL", "{shop}:due:orphans", "{shop}:queues", "{shop}:wake")
	return j
}

// put stores one message in a queue, and others in orders.
func (j *journey) put(delay time.Duration, queue, message string, others ...string) error {
	entries := []Entry{entry(queue, delay, message)}
	for _, other := range others {
		entries = append(entries, entry(orders, delay, other))
	}
	entries[len(entries)-1].Record.Attempt = 2
	err := j.Store(j.t.Context(), entries)
	var partial *StoreError
	for _, e := range entries {
		if err == nil || errors.As(err, &partial) && partial.Failed[e.Queue] == nil {
			j.confirmed = append(j.confirmed, string(e.Record.Message))
		} else {
			j.refused = append(j.refused, string(e.Record.Message))
		}
	}
	return err
}

func (j *journey) take(limits Limits) error {
	batch, err := j.Claim(j.t.Context(), orders, limits)
	j.batch = &Batch{Queue: orders}
	if err == nil {
		j.batch = batch
	}
	return err
}

// ids are those of the batch in hand, from one position to another.
func (j *journey) ids(from, to int) []ID {
	ids := j.batch.IDs()
	return ids[min(from, len(ids)):min(to, len(ids))]
}

func (j *journey) send(batch *Batch, count int) error {
	count = min(count, len(batch.Claims))
	j.sent = append(j.sent, messages(batch)[:count]...)
	return j.Finish(j.t.Context(), batch, batch.IDs()[:count])
}

// expire ends a queue's leases and quarantines. A damaged key is left as it is.
func (j *journey) expire(queue string) {
	const script = `for _, key in ipairs(KEYS) do
		for _, member in ipairs(redis.call('ZRANGE', key, 0, -1)) do redis.call('ZADD', key, 1, member) end
	end`
	j.server.Client().Eval(j.t.Context(), script, []string{"{shop}:leases:" + queue, "{shop}:quarantine:" + queue})
}

func errorOf[T any](_ T, err error) error { return err }

func (j *journey) steps() []func() error {
	ctx := j.t.Context()
	return []func() error{
		func() error { return j.put(0, "invoices", "i", "a", "b", "c", "d", "e") },
		func() error { return j.take(Limits{Count: 4, RatePerSecond: 1e6, Force: true}) },
		func() error { return j.Renew(ctx, j.batch) },
		func() error { return j.send(j.batch, 1) },
		func() error { return j.Return(ctx, j.batch, j.ids(1, 2), 0) },
		func() error { return j.Quarantine(ctx, j.batch, j.ids(2, 3)) },
		func() error { j.expire(orders); return j.take(Limits{RatePerSecond: 1e6}) },
		func() error { return j.Return(ctx, j.batch, j.batch.IDs(), time.Minute) },
		func() error { return j.RecordFirstContents(ctx, "DLQ", "{}") },
		func() error { return j.Pause(ctx, orders) },
		func() error { return j.put(time.Minute, orders, "f") },
		func() error { return errorOf(j.DueNow(ctx, orders)) },
		func() error { return j.Resume(ctx, orders) },
		func() error { return errorOf(j.WriteOutage(ctx, orders, 0, nil, true, 1)) },
		func() error { return j.take(Limits{}) },
		func() error { return j.send(j.batch, 1) },
		func() error { return errorOf(j.WriteOutage(ctx, orders, 1, nil, false, 0)) },
		func() error {
			return j.ClaimOlder(ctx, orders, -time.Hour, Limits{}, func(batch *Batch) error { return j.send(batch, 1) })
		},
		func() error {
			return errors.Join(errorOf(j.Stats(ctx, orders)), errorOf(j.ReadOutage(ctx, orders)),
				errorOf(j.DueHistogram(ctx, orders, nil)), errorOf(j.CheckContinuity(ctx)),
				j.ReportLeft(ctx, "sidecar", map[string]Left{orders: {Count: 1}}), j.ReportLeft(ctx, "sidecar", nil))
		},
		func() error {
			_, err := j.Repair(ctx, "orphans")
			j.repaired = err == nil
			return err
		},
	}
}

// end sends what a sidecar would find with no repair, and checks that this is all that was confirmed.
func (j *journey) end(fault string) {
	j.t.Helper()
	ctx := j.t.Context()
	if !j.repaired {
		check(j.t, errorOf(j.Repair(ctx, "orphans")))
	}
	if j.stats().Paused {
		check(j.t, j.Resume(ctx, orders))
	}
	listed, err := j.Queues(ctx)
	check(j.t, err)
	upcoming, err := j.Upcoming(ctx)
	check(j.t, err)
	for _, queue := range listed {
		_, awake := upcoming[queue]
		for round := 0; awake && round < 5; round++ {
			j.expire(queue)
			batch, err := j.Claim(ctx, queue, Limits{Force: true})
			check(j.t, err)
			for _, claim := range batch.Claims {
				if claim.Err != nil {
					check(j.t, j.Quarantine(ctx, batch, []ID{claim.ID}))
				}
			}
			check(j.t, j.send(batch, len(batch.Claims)))
			awake = len(batch.Claims) > 0
		}
	}
	for _, message := range j.confirmed {
		equal(j.t, fault+": "+message+" was confirmed, and is sent", slices.Contains(j.sent, message), true)
	}
	for _, message := range j.refused {
		equal(j.t, fault+": "+message+" was refused, and left a copy", slices.Contains(j.sent, message), false)
	}
	all, err := j.Stats(ctx, orders, "invoices", "orphans")
	check(j.t, err)
	for _, stats := range all {
		equal(j.t, fault+": records left in "+stats.Queue, stats.Records(), 0)
	}
}

// scriptSources has the text of every script in lua/, by its name.
func scriptSources(t *testing.T) map[string]string {
	files, err := fs.Glob(luaFiles, "lua/*.lua")
	check(t, err)
	sources := map[string]string{}
	for _, file := range files {
		if name := strings.TrimSuffix(path.Base(file), ".lua"); name != "shared" {
			sources[name] = scriptSource(name)
		}
	}
	return sources
}

// failingCommand makes one command of one script call fail. It tells that it did with an ECHO, which Redis counts.
const failingCommand = `
local real, countdown = redis, %d
local function failing(run)
  return function(...)
    countdown = countdown - 1
    if countdown ~= 0 then return run(...) end
    real.call('ECHO', '')
    return run('GET')
  end
end
local redis = setmetatable({ call = failing(real.call), pcall = failing(real.pcall) }, { __index = real })
`

// saboteur is a hook of the client that puts failingCommand into one call.
type saboteur struct {
	sources       map[string]string
	names         map[string]string // by hash
	call, command int
	// giveUp keeps the client from trying again, as if its process had ended.
	giveUp bool
	calls  []string
}

func (s *saboteur) DialHook(next redis.DialHook) redis.DialHook { return next }

func (s *saboteur) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		return s.sabotage([]redis.Cmder{cmd}, func() error { return next(ctx, cmd) })
	}
}

func (s *saboteur) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		return s.sabotage(cmds, func() error { return next(ctx, cmds) })
	}
}

func (s *saboteur) sabotage(cmds []redis.Cmder, run func() error) error {
	args := cmds[0].Args()
	if args[0] != "evalsha" {
		return run()
	}
	name := s.names[args[1].(string)]
	s.calls = append(s.calls, name)
	if len(s.calls) != s.call {
		return run()
	}
	flags, body, _ := strings.Cut(s.sources[name], "\n")
	args[0], args[1] = "eval", flags+fmt.Sprintf(failingCommand, s.command)+body
	err := run()
	if s.giveUp && err != nil && incompleteReport(err) == "" {
		return unsafeError(err.Error(), "")
	}
	return err
}

func TestEachCommandOfEachScriptMayFail(t *testing.T) {
	t.Parallel()
	for name, giveUp := range map[string]bool{"and be tried again": false, "for good": true} {
		t.Run(name, func(t *testing.T) {
			f := startJourneys(t)
			hook := &saboteur{sources: scriptSources(t), names: map[string]string{}, giveUp: giveUp}
			for name, source := range hook.sources {
				hook.names[f.server.Do("SCRIPT", "LOAD", source).(string)] = name
			}
			f.client.AddHook(hook)
			travel := func(call, command int) (calls []string, struck bool) {
				j := newJourney(f)
				f.server.Do("CONFIG", "RESETSTAT")
				hook.call, hook.command, hook.calls = call, command, nil
				for _, step := range j.steps() {
					if err := step(); call == 0 {
						check(t, err)
					}
				}
				calls, hook.call = hook.calls, 0
				j.end(fmt.Sprintf("command %d of the last of %v", command, calls[:call]))
				return calls, strings.Contains(f.server.Do("INFO", "commandstats").(string), "cmdstat_echo")
			}

			calls, _ := travel(0, 0)
			for name := range hook.sources {
				equal(t, name+".lua is among the journey's steps", slices.Contains(calls, name), true)
			}
			failed := 0
			for call := range calls {
				for command, struck := 1, true; struck; command++ {
					if _, struck = travel(call+1, command); struck {
						failed++
					}
					equal(t, calls[call]+" was made to fail", struck || command > 1, true)
				}
			}
			t.Logf("%d commands failed, in %d calls of %d scripts", failed, len(calls), len(hook.sources))
		})
	}
}

// duringEachStep makes one journey for each step, with a fault that lasts for that step.
func duringEachStep(f fixture, fault string, inject func() (mend func())) {
	for faulty := range newJourney(f).steps() {
		j := newJourney(f)
		for i, step := range j.steps() {
			mend := func() {}
			if i == faulty {
				mend = inject()
			}
			_ = step()
			mend()
		}
		j.end(fmt.Sprintf("%s during step %d", fault, faulty))
	}
}

func TestEachKeyMayHaveTheWrongType(t *testing.T) {
	f := startJourneys(t)
	for _, key := range f.keys(orders) {
		duringEachStep(f, key, func() func() { return f.server.Damage(key) })
	}
}

func TestTheAccountMayLackEachCommand(t *testing.T) {
	f := startJourneys(t)
	var commands []string
	for _, source := range scriptSources(t) {
		for _, match := range regexp.MustCompile(`call\w*\('([A-Z]+)'`).FindAllStringSubmatch(source, -1) {
			commands = append(commands, match[1])
		}
	}
	slices.Sort(commands)
	equal(t, "SADD is found", slices.Contains(commands, "SADD"), true)
	for _, command := range slices.Compact(commands) {
		duringEachStep(f, "no "+command, func() func() {
			f.server.Do("ACL", "SETUSER", "default", "-"+command)
			return func() { f.server.Do("ACL", "SETUSER", "default", "+"+command) }
		})
	}
}
