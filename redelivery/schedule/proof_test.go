package schedule

import (
	"errors"
	"io"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"redeliver/test/rig"

	safety "redeliver/broker/check"
)

// failures joins what doctor would show as failed.
func (f fixture) failures() string {
	checks, err := f.Inspect(f.t.Context())
	return errors.Join(err, verdict(checks), errors.New("")).Error()
}

func TestMissingServerCommandsAreRefusedWithTheFix(t *testing.T) {
	for command, fix := range map[string]string{
		"WAIT": "has WAIT", "WAITAOF": "has WAITAOF", "INFO": "rename-command", "EVALSHA": "rename-command",
		"ZSCAN": "rename-command",
	} {
		t.Run(command, func(t *testing.T) {
			f := start(t, rig.RedisWithWaitAOF(), rig.RedisSettings("rename-command "+command+` ""`))
			if command == "WAIT" {
				f.server.StartReplica()
			}
			expectUnsafe(t, f.Verify(t.Context()), fix)
			if got := f.failures(); !strings.Contains(strings.ToUpper(got), command) {
				t.Errorf("Inspect does not name the command: %s", got)
			}
		})
	}
}

func TestAnAccountThatLacksOneCommandIsRefused(t *testing.T) {
	for name, options := range map[string][]rig.RedisOption{"system": nil, "WAITAOF": {rig.RedisWithWaitAOF()}} {
		t.Run(name, func(t *testing.T) {
			f := start(t, options...)
			f.server.StartReplica()
			used := append(slices.Collect(maps.Keys(commands)), "WAIT")
			if f.hasWaitAOF() {
				used = append(used, "WAITAOF")
			}
			for _, command := range used {
				f.server.Do("ACL", "SETUSER", "shop", "reset", "on", ">s3cret", "~{shop}:*", "&{shop}:*", "+@all",
					"-"+command)
				err := f.another(Options{Username: "shop", Password: "s3cret"}).Verify(t.Context())
				if !errors.Is(err, ErrCredentials) || !strings.Contains(strings.ToUpper(err.Error()), command) {
					t.Errorf("without %s: got %v", command, err)
				}
			}
			equal(t, "keys", f.server.Client().Keys(t.Context(), "*").Val(), []string{})
		})
	}
}

func TestBlockedConfigNeedsWaitAOF(t *testing.T) {
	for name, options := range map[string][]rig.RedisOption{"system": nil, "WAITAOF": {rig.RedisWithWaitAOF()}} {
		t.Run(name, func(t *testing.T) {
			f := start(t, append(options, rig.RedisSettings(`rename-command CONFIG ""`))...)
			check(t, f.another(Options{Durability: None}).Verify(t.Context()))
			if f.hasWaitAOF() {
				check(t, f.Verify(t.Context()))
				check(t, f.tryStore())
				return
			}
			expectUnsafe(t, f.Verify(t.Context()), "+config|get")
			expectUnsafe(t, f.tryStore(), "+config|get")
		})
	}
}

func TestProofsAtOnceLeaveNothingAndTouchNothing(t *testing.T) {
	f := start(t)
	f.add(0, "a")
	keys := func() []string { return slices.Sorted(slices.Values(f.server.Client().Keys(t.Context(), "*").Val())) }
	before := keys()
	wakes := f.server.Client().Subscribe(t.Context(), f.key(wakeKey))
	defer func() { _ = wakes.Close() }()
	_, err := wakes.ReceiveTimeout(t.Context(), time.Minute)
	check(t, err)

	var proving sync.WaitGroup
	for range 8 {
		proving.Go(func() {
			checks, err := f.Inspect(t.Context())
			if err != nil ||
				!slices.ContainsFunc(checks, func(c safety.Check) bool {
					return c.Name == "round trip" && c.Status == safety.OK
				}) {
				t.Errorf("got %v, %v", checks, err)
			}
		})
	}
	proving.Wait()

	equal(t, "keys", keys(), before)
	f.server.Do("PUBLISH", f.key(wakeKey), "end")
	first, err := wakes.ReceiveMessage(t.Context())
	check(t, err)
	equal(t, "the first message on the channel", first.Payload, "end")
	f.expect(Limits{}, "a")
}

func TestFullRedisStartsButFailsInspection(t *testing.T) {
	f := start(t)
	f.server.Do("CONFIG", "SET", "maxmemory", 1)
	check(t, f.Verify(t.Context()))
	if got := f.failures(); !strings.Contains(got, "maxmemory") {
		t.Errorf("got %q", got)
	}
	equal(t, "keys", f.server.Client().Keys(t.Context(), "*").Val(), []string{})
}

// startEndpoint is a managed service's address: a new connection goes to the target, and an open one stays where it is.
func startEndpoint(t *testing.T, target *atomic.Pointer[rig.Redis]) string {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	forward := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := new(net.Dialer).DialContext(t.Context(), "tcp", target.Load().Address())
			if err != nil {
				_ = client.Close()
				continue
			}
			go forward(server, client)
			go forward(client, server)
		}
	}()
	return listener.Addr().String()
}

func TestStartDuringAManagedFailoverLeavesTheDemotedNode(t *testing.T) {
	f := start(t)
	var target atomic.Pointer[rig.Redis]
	target.Store(f.server.StartReplica())
	starting := f.another(Options{Addresses: []string{startEndpoint(t, &target)}})
	if err := starting.Verify(t.Context()); err == nil || isUnsafe(err) || errors.Is(err, ErrCredentials) {
		t.Fatalf("on the demoted node: got %v, want an error that is waited out", err)
	}
	target.Store(f.server)
	check(t, starting.Verify(t.Context()))
	starting.add(0, "a")
	f.expect(Limits{}, "a")
}
