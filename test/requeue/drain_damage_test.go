package requeue

import (
	"slices"
	"strings"
	"testing"

	"redeliver/test/rig"
)

func TestDrainReturnsOrphansAndFailsOverADamagedQueue(t *testing.T) {
	onClassic(t, func(s site) {
		redis := rig.StartRedis(s)
		s.retire(redis)
		config := s.config(redis, s.queue, "delays: [1h]")
		redis.Do("DEL", "{shop}:due:"+s.queue, "{shop}:queues", "{shop}:wake")
		redis.Do("SADD", "{shop}:queues", "broken")
		redis.Damage("{shop}:records:broken")

		result := s.drain(1, config, "--all").Result
		want(s, "returned", result.Returned, 30)
		s.wantText(strings.Join(result.Problems, "\n"), "{shop}:records:broken")
		s.wantNumbers(slices.Sorted(slices.Values(s.take(s.queue))), span(0, 30))
	})
}
