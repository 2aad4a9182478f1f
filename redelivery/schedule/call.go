package schedule

import (
	"context"
	"embed"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"redeliver/redelivery/wait"
)

const (
	replyTimeout = 5 * time.Second
	// All tries of one call must fit in the minute for which Store's receipts are kept.
	tries      = 3
	retryPause = 25 * time.Millisecond
)

//go:embed lua/*.lua
var luaFiles embed.FS

func loadScript(name string) *redis.Script { return redis.NewScript(scriptSource(name)) }

// scriptSource puts the shared functions after the script's first line, which holds its flags.
func scriptSource(name string) string {
	read := func(name string) string {
		text, err := luaFiles.ReadFile("lua/" + name + ".lua")
		if err != nil {
			panic(err)
		}
		return string(text)
	}
	flags, body, _ := strings.Cut(read(name), "\n")
	return flags + "\n" + read("shared") + body
}

// master is the server that holds this schedule, as far as the client knows.
func (s *Schedule) master(ctx context.Context) (*redis.Client, error) {
	if cluster, ok := s.client.(*redis.ClusterClient); ok {
		return cluster.MasterForKey(ctx, s.key(wakeKey))
	}
	return s.client.(*redis.Client), nil
}

// onMaster makes a call that is safe to repeat. It rides out a dropped connection, and leaves outages to the caller.
func (s *Schedule) onMaster(ctx context.Context, call func(*redis.Client) error) error {
	for try := 1; ; try++ {
		master, err := s.master(ctx)
		if err == nil {
			err = call(master)
		}
		if err == nil || isRefusal(err) || isDamage(err) || redis.IsOOMError(err) || incompleteReport(err) != "" {
			return explain(err)
		}
		if cluster, ok := s.client.(*redis.ClusterClient); ok {
			cluster.ReloadState(ctx)
		}
		if try == tries || isUnsafe(err) || !wait.For(ctx, retryPause) {
			return explain(err)
		}
	}
}

// query is onMaster for a call that has a result. A key or field that is missing gives the zero value.
func query[T any](ctx context.Context, s *Schedule, call func(*redis.Client) (T, error)) (result T, err error) {
	err = s.onMaster(ctx, func(master *redis.Client) (err error) {
		result, err = call(master)
		if errors.Is(err, redis.Nil) {
			return nil
		}
		return err
	})
	return result, err
}

// queryWithTime also reads Redis's clock, in the same round trip.
func (s *Schedule) queryWithTime(ctx context.Context, ask func(redis.Pipeliner)) (time.Time, error) {
	return query(ctx, s, func(master *redis.Client) (time.Time, error) {
		pipe := master.Pipeline()
		ask(pipe)
		now := pipe.Time(ctx)
		_, err := pipe.Exec(ctx)
		return now.Val(), err
	})
}

// run runs a script without waiting for durability.
func (s *Schedule) run(ctx context.Context, script *redis.Script, keys []string, args ...string) (*reply, error) {
	var values []string
	err := s.onMaster(ctx, func(master *redis.Client) (err error) {
		values, err = script.Run(ctx, master, keys, args).StringSlice()
		return err
	})
	return &reply{values}, err
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

func floatArg(f float64) string { return strconv.FormatFloat(f, 'f', -1, 64) }

func durationArg(d time.Duration) string { return floatArg(milliseconds(d)) }

// scoreTime is the time that a sorted set's score stands for.
func scoreTime(score float64) time.Time { return time.UnixMicro(int64(score * 1000)) }

// reply reads a script's list of strings from the front. An empty string is a zero value.
type reply struct{ values []string }

func (r *reply) more() bool { return len(r.values) > 0 }

func (r *reply) text() string {
	if !r.more() {
		return ""
	}
	value := r.values[0]
	r.values = r.values[1:]
	return value
}

func (r *reply) float() float64 {
	value, _ := strconv.ParseFloat(r.text(), 64) // our own scripts wrote it
	return value
}

// number is exact, since Lua's numbers are floats too.
func (r *reply) number() int64 { return int64(r.float()) }

func (r *reply) count() int { return int(r.number()) }

func (r *reply) flag() bool { return r.number() != 0 }

func (r *reply) time() time.Time {
	if micros := r.number(); micros != 0 {
		return time.UnixMicro(micros)
	}
	return time.Time{}
}
