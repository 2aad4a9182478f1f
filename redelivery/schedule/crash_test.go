package schedule

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"redeliver/test/rig"
)

// survives stores and releases numbered messages from several goroutines while the fault strikes,
// and checks that each one whose Store succeeded comes out.
func (f fixture) survives(fault func()) {
	f.t.Helper()
	var stored, released sync.Map
	var stores atomic.Int64
	release := func(ctx context.Context, count int) {
		if batch, err := f.Claim(ctx, orders, Limits{Count: count}); err == nil {
			for _, message := range messages(batch) {
				released.Store(message, true)
			}
			_ = f.Finish(ctx, batch, batch.IDs()) // if this fails, the lease expires
		}
	}
	ctx, stop := context.WithCancel(f.t.Context())
	var workers sync.WaitGroup
	defer func() { stop(); workers.Wait() }()
	for worker := range 3 {
		workers.Go(func() {
			for n := 0; ctx.Err() == nil; n++ {
				message := fmt.Sprint(worker, "-", n)
				if f.Store(ctx, []Entry{entry(orders, 0, message)}) == nil {
					stored.Store(message, true)
					stores.Add(1)
				}
				if n%4 == 0 { // slower than the stores, so that the newest records exist only in Redis
					release(ctx, 1)
				}
			}
		})
	}
	awaitStores := func() {
		target := stores.Load() + 100
		rig.Eventually(f.t, "stores to succeed", func() bool { return stores.Load() >= target })
	}
	awaitStores()
	fault()
	awaitStores()
	stop()
	workers.Wait()

	rig.Eventually(f.t, "the schedule to empty", func() bool {
		release(f.t.Context(), 5000)
		stats, err := f.Stats(f.t.Context(), orders)
		return err == nil && stats[0].Records() == 0
	})
	for message := range stored.Range {
		if _, ok := released.Load(message); !ok {
			f.t.Errorf("lost %s", message)
		}
	}
	f.expectLoss(nil)
}

func (f fixture) expectLoss(want *Loss) {
	f.t.Helper()
	loss, err := f.CheckContinuity(f.t.Context())
	check(f.t, err)
	equal(f.t, "loss", loss, want)
}

func TestKillUnderLoad(t *testing.T) {
	for name, options := range map[string][]rig.RedisOption{"appendfsync always": nil,
		"WAITAOF": {rig.RedisWithWaitAOF()}} {
		t.Run(name, func(t *testing.T) {
			f := start(t, options...).another(Options{Lease: 500 * time.Millisecond})
			f.survives(f.server.Restart)
		})
	}
}

// A kill spares the page cache, so only the server's own account shows that Store waited for the disk.
func TestStoreWaitsForTheDiskAndClaimDoesNot(t *testing.T) {
	f := start(t, rig.RedisWithWaitAOF(), rig.RedisSettings("appendfsync everysec"))
	f.add(0, "a")
	waits := func() string {
		calls, _, _ := strings.Cut(f.server.Client().InfoMap(t.Context(), "commandstats").Item("Commandstats",
			"cmdstat_waitaof"), ",")
		return calls
	}
	f.server.Do("CONFIG", "RESETSTAT")
	f.add(0, "b")
	f.finish(f.expect(Limits{}, "a", "b"))
	equal(t, "WAITAOF", waits(), "calls=1")
}

func TestFailoverUnderLoad(t *testing.T) {
	for mode, startGroup := range map[Mode]func(rig.TB, ...rig.RedisOption) *rig.RedisGroup{
		Sentinel: rig.StartRedisSentinel, Cluster: rig.StartRedisCluster,
	} {
		t.Run(string(mode), func(t *testing.T) {
			rig.RequireServers(t)
			t.Parallel()
			group := startGroup(t, rig.RedisPassword("s3cret"))
			f := connect(t, nil, Options{
				Mode: mode, Addresses: group.Addresses(), MasterName: rig.RedisMasterName,
				Password: "s3cret", SentinelPassword: "s3cret", Lease: 500 * time.Millisecond,
			})
			check(t, f.Verify(t.Context()))
			expectUnsafe(t, connect(t, group.Voters[0], Options{Password: "s3cret"}).Verify(t.Context()),
				"redis+"+string(mode))
			refused := f.options
			refused.Password, refused.SentinelPassword = "wrong", "wrong"
			if err := connect(t, nil, refused).Verify(t.Context()); !errors.Is(err, ErrCredentials) {
				t.Errorf("with a wrong password: %v", err)
			}

			var woken atomic.Bool
			go f.Watch(t.Context(), func(queue string, _ time.Duration) {
				woken.CompareAndSwap(false, queue == "after")
			})
			f.survives(func() { group.Failover() })
			rig.Eventually(t, "a store", func() bool {
				return f.Store(t.Context(), []Entry{entry("after", 0, "m")}) == nil
			})
			rig.Eventually(t, "Watch to follow the failover", woken.Load)
		})
	}
}

func TestStoreWaitsForAReplica(t *testing.T) {
	for _, durability := range []Durability{Replica, Fsync} {
		t.Run(string(durability), func(t *testing.T) {
			f := start(t).another(Options{Durability: durability})
			replica := f.server.StartReplica()
			f.add(0, "a")
			equal(t, "records on the replica", replica.Client().HLen(t.Context(), "{shop}:records:orders").Val(), 1)

			replica.Signal(syscall.SIGSTOP)
			ctx, cancel := context.WithTimeout(t.Context(), waitTimeout+500*time.Millisecond)
			defer cancel()
			if f.Store(ctx, []Entry{entry(orders, 0, "b")}) == nil {
				t.Fatal("stored with the replica stopped")
			}
			replica.Signal(syscall.SIGCONT)
			f.add(0, "c")
			f.expect(Limits{}, "a", "b", "c")
		})
	}
}

// replyLoser lets the server run the next script, then breaks the connection in place of the reply.
type replyLoser struct {
	net.Conn
	armed  *atomic.Bool
	doomed bool
}

func (c *replyLoser) Write(data []byte) (int, error) {
	c.doomed = c.doomed || strings.Contains(string(data), "evalsha") && c.armed.CompareAndSwap(true, false)
	return c.Conn.Write(data)
}

func (c *replyLoser) Read(data []byte) (int, error) {
	n, err := c.Conn.Read(data)
	if c.doomed {
		return 0, syscall.ECONNRESET
	}
	return n, err
}

func TestCallsWhoseReplyIsLostTakeEffectOnce(t *testing.T) {
	f := start(t)
	var armed atomic.Bool
	check(t, f.client.Close())
	f.client = redis.NewClient(&redis.Options{Addr: f.server.Address(), MaxRetries: -1, Protocol: 2,
		Dialer: func(_ context.Context, network, address string) (net.Conn, error) {
			conn, err := net.Dial(network, address)
			return &replyLoser{Conn: conn, armed: &armed}, err
		}})
	for _, lose := range []bool{false, true} { // the first round loads the scripts
		step := func(call func()) {
			armed.Store(lose)
			call()
			equal(t, "a reply is still to be lost", armed.Load(), false)
		}
		var batch *Batch
		step(func() { f.add(0, "a", "b", "c") })
		step(func() { batch = f.expect(Limits{Count: 2}, "a", "b") })
		step(func() { check(t, f.Return(t.Context(), batch, batch.IDs()[1:], 0)) })
		step(func() { check(t, f.Finish(t.Context(), batch, batch.IDs()[:1])) })
		f.finish(f.expect(Limits{}, "b", "c"))
	}
	f.expectCounts(0, 0, 0)
	outage := f.outage()
	equal(t, "first failures, released", []int64{outage.FirstFailures, outage.Released}, []int64{6, 8})
}

func TestLossIsNoticedOnce(t *testing.T) {
	f := start(t)
	epoch, err := f.Epoch(t.Context())
	check(t, err)
	f.add(0, "a")
	f.server.Kill()
	data, backup := filepath.Join(f.server.Dir, "appendonlydir"), t.TempDir()
	check(t, os.CopyFS(backup, os.DirFS(data)))
	f.server.Start()
	f.expectLoss(nil)
	other := f.another(Options{})
	same, err := other.Epoch(t.Context())
	check(t, err)
	equal(t, "epoch", same, epoch)

	f.add(0, "b")
	f.server.Kill()
	check(t, os.RemoveAll(data))
	check(t, os.CopyFS(data, os.DirFS(backup)))
	f.server.Start()
	other.add(0, "later", "stores", "must")
	f.add(0, "not", "hide", "it")
	f.expectLoss(&Loss{Epoch: epoch})
	f.expectLoss(nil)

	f.server.RestartEmpty()
	for _, sidecar := range []fixture{f, other} {
		sidecar.expectLoss(&Loss{Emptied: true, Epoch: epoch})
		sidecar.add(0, "c")
		sidecar.expectLoss(nil)
	}
}
