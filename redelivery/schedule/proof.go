package schedule

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

const proofQueue = "proof"

// roundTrip stores a record durably, claims it and finishes it. It does so in a schedule of its own, which no
// sidecar or command reads, and deletes that afterwards.
func (s *Schedule) roundTrip(ctx context.Context) (err error) {
	scratch := &Schedule{options: s.options, client: s.client, writer: s.writer}
	// The keys start with {NAME}:proof:{RANDOM}:, so they have this schedule's cluster slot and access rules.
	scratch.options.Name += "}:proof:{" + rand.Text()
	defer func() {
		if deleteErr := scratch.deleteKeys(ctx); err == nil {
			err = deleteErr
		}
	}()

	record := Record{Attempt: 1, FirstFailure: time.Now(), Message: []byte(rand.Text())}
	if err := scratch.Store(ctx, []Entry{{Queue: proofQueue, Record: record}}); err != nil {
		return err
	}
	batch, err := scratch.Claim(ctx, proofQueue, Limits{Force: true})
	if err != nil {
		return err
	}
	if len(batch.Claims) != 1 || !bytes.Equal(batch.Claims[0].Record.Message, record.Message) {
		return errors.New("redis did not give back the record that it had just confirmed")
	}
	return scratch.Finish(ctx, batch, batch.IDs())
}

// deleteKeys also cleans up after a round trip that was interrupted.
func (s *Schedule) deleteKeys(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), replyTimeout)
	defer cancel()
	return s.onMaster(ctx, func(master *redis.Client) error {
		return master.Unlink(ctx, s.keys(proofQueue)...).Err()
	})
}

// commands are all that a schedule runs, in scripts or not, each with a number of arguments that it accepts.
// WAIT and WAITAOF are left to the round trip, since not every durability needs them.
var commands = map[string]int{
	"EVAL": 2, "EVALSHA": 2, "EXISTS": 1, "INFO": 0, "PING": 0, "PUBLISH": 2, "SUBSCRIBE": 1, "TIME": 0, "UNLINK": 1,
	"HDEL": 2, "HEXISTS": 2, "HGET": 2, "HGETALL": 1, "HINCRBY": 3, "HKEYS": 1, "HLEN": 1, "HMGET": 2, "HSCAN": 2,
	"HSET": 3, "HSETNX": 3, "HSTRLEN": 2, "HVALS": 1, "SADD": 2, "SCAN": 1, "SMEMBERS": 1, "ZADD": 3, "ZCARD": 1,
	"ZCOUNT": 3, "ZRANGE": 3, "ZREM": 2, "ZREMRANGEBYRANK": 3, "ZREMRANGEBYSCORE": 3, "ZSCAN": 2, "ZSCORE": 2,
}

// rightsScript runs no command, so it works whichever is missing. For each pair of a command and its number of
// arguments it answers "true", "false" if the account may not run it, or "unknown".
var rightsScript = redis.NewScript(`#!lua flags=no-writes
local reply = {}
for i = 1, #ARGV, 2 do
  local known, allowed = pcall(redis.acl_check_cmd, ARGV[i], unpack({ KEYS[1], '0', '0', '0' }, 1, ARGV[i + 1] + 0))
  reply[#reply + 1] = not known and 'unknown' or allowed and 'true' or 'false'
end
return reply`)

// checkRights finds the commands that are missing, among them those that only a rare path would run.
func (s *Schedule) checkRights(ctx context.Context) error {
	names := slices.Sorted(maps.Keys(commands))
	var args []string
	for _, name := range names {
		args = append(args, name, strconv.Itoa(commands[name]))
	}
	answer, err := s.run(ctx, rightsScript, s.keys(proofQueue), args...)
	if err != nil {
		return err
	}
	var denied, unknown []string
	for _, name := range names {
		switch answer.text() {
		case "true":
		case "false":
			denied = append(denied, name)
		default:
			unknown = append(unknown, name)
		}
	}
	if unknown != nil {
		return unsafeError("the server has no "+strings.Join(unknown, ", "), restoreCommand)
	}
	if denied != nil {
		return fmt.Errorf("%w: the account may not run %s; give it `~%s &%[3]s +%s`", ErrCredentials,
			strings.Join(denied, ", "), s.key("*"), strings.ToLower(strings.Join(denied, " +")))
	}
	return nil
}
