package schedule

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"
)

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
		return &UnsafeError{Problem: "the server has no " + strings.Join(unknown, ", "), Fix: restoreCommand}
	}
	if denied != nil {
		return fmt.Errorf("%w: the account may not run %s; give it `~%s &%[3]s +%s`", ErrCredentials,
			strings.Join(denied, ", "), s.key("*"), strings.ToLower(strings.Join(denied, " +")))
	}
	return nil
}
