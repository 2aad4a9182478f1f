// Package supervisor keeps the sidecar's process running, in a container that must never exit.
package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
	"go.uber.org/zap"

	"redeliver/config"
	"redeliver/redelivery/wait"
)

const (
	firstRestartWait   = time.Second
	longestRestartWait = 30 * time.Second
	watchInterval      = 50 * time.Millisecond
	// startTime is how long a new child gets no SIGHUP, which would end it before it can catch one.
	startTime = time.Second
	// stopLimit leaves `run` its whole shutdown, and fits in a pod's default grace period.
	stopLimit = 18 * time.Second
)

var errReconfigured = errors.New("the configuration changed")

// Supervisor restarts a program when it ends, nears the memory limit, or gets a new and valid configuration.
type Supervisor struct {
	// Command is the program and its arguments.
	Command    []string
	ConfigPath string
	// MemoryLimitMiB is the container's limit, or 0 if it has none.
	MemoryLimitMiB uint
	// Hangups are passed on to the program.
	Hangups <-chan os.Signal
	Log     *zap.Logger
}

// Run returns when ctx has ended and the program has stopped.
func (s Supervisor) Run(ctx context.Context) {
	pause := firstRestartWait
	for {
		started := time.Now()
		cause := s.runOnce(ctx)
		if ctx.Err() != nil {
			return
		}
		if errors.Is(cause, errReconfigured) {
			s.Log.Info("restarting the sidecar with its new configuration")
			continue
		}
		if time.Since(started) > longestRestartWait {
			pause = firstRestartWait
		}
		s.Log.Error("the sidecar is down; failures wait on the broker",
			zap.Error(cause), zap.Duration("restart_in", pause))
		if !wait.For(ctx, pause) {
			return
		}
		pause = min(2*pause, longestRestartWait)
	}
}

// runOnce returns why the program ended.
func (s Supervisor) runOnce(ctx context.Context) error {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	child := exec.CommandContext(ctx, s.Command[0], s.Command[1:]...)
	child.Stdout, child.Stderr = os.Stdout, os.Stderr
	// In our process group it would get Ctrl-C as well as our SIGTERM, and a second signal kills.
	child.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
	child.Cancel = func() error { return child.Process.Signal(syscall.SIGTERM) }
	child.WaitDelay = stopLimit
	if s.MemoryLimitMiB > 0 {
		// It comes first, so that a GOMEMLIMIT of the user's wins.
		child.Env = append([]string{fmt.Sprintf("GOMEMLIMIT=%dMiB", s.MemoryLimitMiB/2)}, os.Environ()...)
	}
	configured := s.configTime()
	if err := child.Start(); err != nil {
		return err
	}
	exited := make(chan error, 1)
	go func() { exited <- child.Wait() }()

	var hangups <-chan os.Signal
	started, ticks := time.After(startTime), time.Tick(watchInterval)
	for {
		select {
		case err := <-exited:
			end(cmp.Or(err, errors.New("exit status 0")))
			return context.Cause(ctx)
		case <-started:
			hangups = s.Hangups
		case hangup := <-hangups:
			_ = child.Process.Signal(hangup)
		case <-ticks:
		}
		// The kernel's own kill takes every process in the container, so ours must come first.
		if used, limit := residentMiB(child.Process.Pid), s.MemoryLimitMiB; limit > 0 && used > limit*3/4 {
			end(fmt.Errorf("it used %d MiB of memory, too near the limit of %d MiB: raise the limit", used, limit))
			_ = child.Process.Kill()
		}
		if changed := s.configTime(); !changed.Equal(configured) {
			configured = changed
			if _, err := config.Load(s.ConfigPath); err != nil {
				s.Log.Error("the changed configuration is not valid; the sidecar keeps the one it has", zap.Error(err))
			} else {
				end(errReconfigured)
			}
		}
	}
}

// configTime also moves with a Secret in the same Kubernetes volume, whose files are all rewritten together.
func (s Supervisor) configTime() time.Time {
	file, err := os.Stat(s.ConfigPath)
	if err != nil {
		return time.Time{}
	}
	return file.ModTime()
}

// residentMiB is 0 for a process that has ended.
func residentMiB(pid int) uint {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return 0
	}
	stat, _ := process.Stat()
	return uint(stat.ResidentMemory() >> 20)
}
