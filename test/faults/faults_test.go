package faults

import (
	"context"
	"math/rand/v2"
	"syscall"
	"time"

	"redeliver/broker"
	"redeliver/redelivery/schedule"
	"redeliver/test/rig"
)

// A fault breaks something, leaves it broken for a time, and mends it.
type fault struct {
	name   string
	inject func(w *world, random *rand.Rand)
}

// hold is how long a fault lasts: that is its point, so it is no wait for an event.
func hold(random *rand.Rand, atLeast time.Duration) {
	time.Sleep(atLeast + time.Duration(random.Int64N(int64(time.Second))))
}

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

func linkFault(name string, link func(*world) *rig.Link, breakIt func(*rig.Link), lasts time.Duration) fault {
	return fault{name, func(w *world, random *rand.Rand) {
		breakIt(link(w))
		// A long silence is found by the sidecar itself; a short one ends in a closed connection.
		hold(random, pick(random, 0, 0, scale(0, lasts)))
		link(w).Mend()
	}}
}

func toBroker(w *world) *rig.Link { return w.brokerLink }
func toRedis(w *world) *rig.Link  { return w.redisLink }
func slow(link *rig.Link)         { link.Slow(100 * time.Millisecond) }

func fullQueue(queue string) fault {
	return fault{"a full queue, " + queue, func(w *world, random *rand.Rand) {
		w.narrow[queue].Stop()
		w.send("RETRY."+queue, 400)
		hold(random, time.Second)
		w.narrow[queue].Start()
	}}
}

var faults = []fault{
	{"kill -9 of a sidecar", func(w *world, random *rand.Rand) { pick(random, w.sidecars...).Restart() }},
	{"kill -9 of both sidecars", func(w *world, _ *rand.Rand) {
		w.sidecars[0].Kill()
		w.sidecars[1].Restart()
		w.sidecars[0].Start()
	}},
	{"SIGSTOP past the lease", func(w *world, random *rand.Rand) {
		sidecar := pick(random, w.sidecars...)
		sidecar.Signal(syscall.SIGSTOP)
		hold(random, schedule.DefaultLease)
		sidecar.Signal(syscall.SIGCONT)
	}},
	{"kill -9 of Redis", func(w *world, _ *rand.Rand) { w.redis.Restart() }},
	{"kill -9 of the broker", func(w *world, _ *rand.Rand) {
		w.producing.Lock()
		defer w.producing.Unlock()
		w.broker.Restart()
	}},
	linkFault("a cut link to the broker", toBroker, (*rig.Link).Cut, 2*time.Second),
	linkFault("a cut link to Redis", toRedis, (*rig.Link).Cut, 2*time.Second),
	linkFault("a slow link to the broker", toBroker, slow, 2*time.Second),
	linkFault("a slow link to Redis", toRedis, slow, 2*time.Second),
	linkFault("a half-open link to the broker", toBroker, (*rig.Link).Silence, broker.SilenceLimit),
	linkFault("a half-open link to Redis", toRedis, (*rig.Link).Silence, 6*time.Second),
	{"Redis full", func(w *world, random *rand.Rand) {
		w.redis.Do("CONFIG", "SET", "maxmemory", "1")
		hold(random, 500*time.Millisecond)
		w.redis.Do("CONFIG", "SET", "maxmemory", "0")
	}},
	{"a key of the wrong type", func(w *world, random *rand.Rand) {
		for _, kind := range []string{"records", pick(random, "due", "leases", "batches", "state", "age-counts")} {
			mend := w.redis.Damage("{shop}:" + kind + ":orders")
			w.send("RETRY.orders", 100)
			hold(random, 500*time.Millisecond)
			mend()
		}
	}},
	{"a command taken from the account", func(w *world, random *rand.Rand) {
		for _, command := range []string{"sadd", pick(random, "hdel", "zrem", "zadd", "hset", "zremrangebyrank")} {
			w.redis.Do("ACL", "SETUSER", "default", "-"+command)
			w.send("RETRY.orders", 100)
			hold(random, 500*time.Millisecond)
			w.redis.Do("ACL", "SETUSER", "default", "+"+command)
		}
	}},
	fullQueue("blocking"),
	fullQueue("refusing"),
	{"a corrupt and a future record", func(w *world, _ *rand.Rand) {
		const futureFormat = "\x63 a message"
		entry := schedule.Entry{Queue: "orders", Record: schedule.Record{Attempt: 1, FirstFailure: time.Now(), Message: []byte(futureFormat)}}
		if err := w.schedule.Store(context.Background(), []schedule.Entry{entry}); err != nil {
			w.Fatal(err)
		}
		id := rand.Int64N(1e11) + 1e11
		w.redis.Do("HSET", "{shop}:records:orders", id, "\x01 not a record")
		w.redis.Do("ZADD", "{shop}:due:orders", 0, id)
		w.spoiled += 2
	}},
}
