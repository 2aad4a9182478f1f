package faults

import (
	"strings"
	"testing"

	"redeliver/test/rig"
)

func TestRedisFailsOverUnderLoad(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		start      func(rig.TB, ...rig.RedisOption) *rig.RedisGroup
		options    []rig.RedisOption
		durability string
	}{
		"sentinel, fsync with WAITAOF": {rig.StartRedisSentinel, []rig.RedisOption{rig.RedisWithWaitAOF()}, "fsync"},
		"cluster, replica":             {rig.StartRedisCluster, nil, "replica"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newEnv(t, "stomp")
			group := c.start(t, c.options...)
			rig.StartSidecar(t, rig.Config(s.url, group.URL(), "  durability: "+c.durability+"\n"+s.Settings("initial_delay: 500ms")))
			wait := s.failSteadily(1500, 300)
			s.awaitEnded(200)
			group.Failover()
			wait()
			t.Logf("%+v", s.ledger.wantWhole(t, batch))
		})
	}
}

func TestALostScheduleIsSaidLoudly(t *testing.T) {
	t.Parallel()
	s := newEnv(t, "amqp")
	sidecar := rig.StartSidecar(t, s.config("initial_delay: 5m"))
	s.fail(5)
	s.Broker.AwaitCount(t, s.Intake(), 0)
	s.Redis.RestartEmpty()
	sidecar.WaitForLog("REDIS HAS LOST RETRIES")
}

func TestFailuresWaitOnTheBrokerWhileRedisIsFull(t *testing.T) {
	t.Parallel()
	rig.RequireServers(t)
	plain := rig.Plain(t)
	for _, protocol := range rig.Protocols(rig.Classic6) {
		const messages, size = 150, 1 << 20
		s := newEnv(t, protocol)
		queue := rig.NewQueue()
		sidecar := rig.StartVariant(t, plain, rig.Config(s.url, s.Redis.URL(), "queues:\n  "+queue+": {initial_delay: 5m}\n"))
		s.Redis.Do("CONFIG", "SET", "maxmemory", "1")
		s.Judge.SendNumbered(t, "RETRY."+queue, rig.Numbered{Count: messages, Size: size, Batch: 10})
		sidecar.WaitForLog("redis is full")
		if waiting := s.Broker.Count(t, "RETRY."+queue); waiting != messages {
			t.Errorf("%s: %d wait on the broker", protocol, waiting)
		}
		s.Redis.Do("CONFIG", "SET", "maxmemory", "0")
		s.Broker.AwaitCount(t, "RETRY."+queue, 0)
		peak := sidecar.PeakMemory() >> 20
		t.Logf("%s: %d MB passed through a peak of %d MB", protocol, messages, peak)
		if peak == 0 || peak > 80 || strings.Count(sidecar.Output(), "redis is full") > 1 {
			t.Errorf("%s: peak of %d MB, and this log:\n%s", protocol, peak, sidecar.Output())
		}
	}
}

func TestASidecarPutsBackRetriesThatNoIndexPointsTo(t *testing.T) {
	t.Parallel()
	s := newEnv(t, "amqp")
	sidecar := rig.StartSidecar(t, s.config("initial_delay: 5m"))
	s.fail(20)
	s.Broker.AwaitCount(t, s.Intake(), 0)
	sidecar.Stop()
	s.Redis.Do("DEL", "{shop}:due:"+s.Queue, "{shop}:queues", "{shop}:wake")
	rig.StartSidecar(t, s.config("initial_delay: 50ms")).WaitForLog("were put back")
	s.ledger.wantWhole(t, 0)
}
