package requeue

import (
	"slices"
	"strings"
	"testing"

	"redeliver/test/rig"
)

func TestDrainReturnsOrphansAndFailsOverADamagedQueue(t *testing.T) {
	onClassic(t, func(s env) {
		redis := rig.StartRedis(s)
		s.retire(redis)
		config := s.config(redis, s.Queue, "delays: [1h]")
		redis.Do("DEL", "{shop}:due:"+s.Queue, "{shop}:queues", "{shop}:wake")
		redis.Do("SADD", "{shop}:queues", "broken")
		redis.Damage("{shop}:records:broken")

		result := s.drain(1, config, "--all").Result
		want(s, "returned", result.Returned, 30)
		s.wantText(strings.Join(result.Problems, "\n"), "{shop}:records:broken")
		s.wantNumbers(slices.Sorted(slices.Values(s.take(s.Queue))), span(0, 30))
	})
}
