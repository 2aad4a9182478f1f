package supervisor

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
)

// idle notes its start and its signals in the file $0.
const idle = `trap 'echo hangup >> "$0"' HUP; trap 'echo stop >> "$0"; exit' TERM
echo start >> "$0"; while :; do sleep 0.02; done`

type env struct {
	*testing.T
	dir     string
	hangups chan os.Signal
	logs    *observer.ObservedLogs
	stop    func()
}

func supervise(t *testing.T, script string, memoryLimitMiB uint) env {
	t.Parallel()
	core, logs := observer.New(zap.InfoLevel)
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan struct{})
	e := env{t, t.TempDir(), make(chan os.Signal, 1), logs, func() { cancel(); <-done }}
	go func() {
		defer close(done)
		Supervisor{
			Command:    []string{"sh", "-c", script, filepath.Join(e.dir, "events")},
			ConfigPath: filepath.Join(e.dir, "config"), MemoryLimitMiB: memoryLimitMiB,
			Hangups: e.hangups, Log: zap.New(core),
		}.Run(ctx)
	}()
	t.Cleanup(e.stop)
	return e
}

func (e env) events() string {
	text, _ := os.ReadFile(filepath.Join(e.dir, "events"))
	return strings.Join(strings.Fields(string(text)), " ")
}

func (e env) log() string { return fmt.Sprint(e.logs.All()) }

func (e env) await(read func() string, want string) {
	e.Helper()
	for deadline := time.Now().Add(30 * time.Second); !strings.Contains(read(), want); {
		if time.Now().After(deadline) {
			e.Fatalf("got %q, want %q in it", read(), want)
		}
		time.Sleep(5 * time.Millisecond)
	}
}

// configure replaces the file in one step, and gives it a time that no coarse clock can confuse.
func (e env) configure(text string, version int64) {
	next := filepath.Join(e.dir, "next")
	if err := os.WriteFile(next, []byte(text), 0o600); err != nil {
		e.Fatal(err)
	}
	if err := os.Chtimes(next, time.Time{}, time.Unix(version, 0)); err != nil {
		e.Fatal(err)
	}
	if err := os.Rename(next, filepath.Join(e.dir, "config")); err != nil {
		e.Fatal(err)
	}
}

func TestAProgramThatEndsIsStartedAgain(t *testing.T) {
	e := supervise(t, `echo start >> "$0"`, 0)
	e.await(e.events, "start start")
	e.await(e.log, "exit status 0")
}

func TestHangupsAndTheStopReachTheProgram(t *testing.T) {
	e := supervise(t, idle, 0)
	e.await(e.events, "start")
	e.hangups <- syscall.SIGHUP
	e.await(e.events, "hangup")
	e.stop()
	if got := e.events(); got != "start hangup stop" {
		t.Errorf("the program saw %q", got)
	}
}

func TestOnlyAValidConfigurationRestartsTheProgram(t *testing.T) {
	e := supervise(t, idle, 0)
	e.await(e.events, "start")
	e.configure("queues: 3", 1)
	e.await(e.log, "is not valid")
	e.configure("name: shop\nbroker: {url: amqp://mq}\nredis: {url: redis://cache}\nqueues: {orders: {}}", 2)
	e.await(e.events, "start stop start")
	if restarts := e.logs.FilterMessageSnippet("restarting").Len(); restarts != 1 {
		t.Errorf("%d restarts: %s", restarts, e.log())
	}
}

func TestAProgramNearTheMemoryLimitIsKilled(t *testing.T) {
	e := supervise(t, `text=$(head -c 8000000 /dev/zero | tr '\0' x); `+idle, 8)
	e.await(e.log, "too near the limit of 8 MiB")
}
