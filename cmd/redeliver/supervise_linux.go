package main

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
	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"redeliver/config"
	"redeliver/redelivery/wait"
)

func init() { commands = append(commands, newSuperviseCommand) }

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

func newSuperviseCommand() *cobra.Command {
	var s supervisor
	cmd := &cobra.Command{
		Use:   "supervise",
		Short: "Keep the sidecar running in a container that must never exit",
		Long: `Start "redeliver run", and start it again whenever it ends or its configuration file changes.
SIGHUP is passed on to it.
This is for a container in your application's pod, which would be unready while that container was down.
Anywhere else use "redeliver run", whose failures your service manager can see.`,
		Example: `  redeliver supervise -c /etc/redeliver/redeliver.yaml --memory-limit-mib 1024`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if s.log, err = newLogger(cmd); err != nil {
				return err
			}
			if s.program, err = os.Executable(); err != nil {
				return err
			}
			s.hangups = catchHangups()
			s.config, _ = configPath(cmd)
			s.args = []string{"run", "--config=" + s.config,
				"--log-level=" + cmd.Flag("log-level").Value.String(), "--log-format=" + cmd.Flag("log-format").Value.String()}
			s.keepRunning(cmd.Context())
			return nil
		},
	}
	addLogFlags(cmd)
	cmd.Flags().UintVar(&s.memoryLimitMiB, "memory-limit-mib", 0, "the container's memory limit; the sidecar is restarted at three quarters of it")
	return cmd
}

type supervisor struct {
	program, config string
	args            []string
	memoryLimitMiB  uint
	hangups         <-chan os.Signal
	log             *zap.Logger
}

func (s *supervisor) keepRunning(stop context.Context) {
	pause := firstRestartWait
	for {
		started := time.Now()
		cause := s.runOnce(stop)
		if stop.Err() != nil {
			return
		}
		if errors.Is(cause, errReconfigured) {
			s.log.Info("restarting the sidecar with its new configuration")
			continue
		}
		if time.Since(started) > longestRestartWait {
			pause = firstRestartWait
		}
		s.log.Error("the sidecar is down; failures wait on the broker", zap.Error(cause), zap.Duration("restart_in", pause))
		if !wait.For(stop, pause) {
			return
		}
		pause = min(2*pause, longestRestartWait)
	}
}

// runOnce returns why the sidecar ended.
func (s *supervisor) runOnce(stop context.Context) error {
	ctx, end := context.WithCancelCause(stop)
	defer end(nil)
	child := exec.CommandContext(ctx, s.program, s.args...)
	child.Stdout, child.Stderr = os.Stdout, os.Stderr
	// In our process group it would get Ctrl-C as well as our SIGTERM, and a second signal kills.
	child.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
	child.Cancel = func() error { return child.Process.Signal(syscall.SIGTERM) }
	child.WaitDelay = stopLimit
	if s.memoryLimitMiB > 0 {
		// It comes first, so that a GOMEMLIMIT of the user's wins.
		child.Env = append([]string{fmt.Sprintf("GOMEMLIMIT=%dMiB", s.memoryLimitMiB/2)}, os.Environ()...)
	}
	configured := s.configTime()
	if err := child.Start(); err != nil {
		return err
	}
	exited := make(chan error, 1)
	go func() { exited <- child.Wait() }()

	var hangups <-chan os.Signal
	started := time.After(startTime)
	for ticks := time.Tick(watchInterval); ; {
		select {
		case err := <-exited:
			end(cmp.Or(err, errors.New("exit status 0")))
			return context.Cause(ctx)
		case <-started:
			hangups = s.hangups
		case hangup := <-hangups:
			_ = child.Process.Signal(hangup)
		case <-ticks:
		}
		// The kernel's own kill takes every process in the container, so ours must come first.
		if used := residentMiB(child.Process.Pid); s.memoryLimitMiB > 0 && used > s.memoryLimitMiB*3/4 {
			end(fmt.Errorf("it used %d MiB of memory, too near the limit of %d MiB: raise the limit", used, s.memoryLimitMiB))
			_ = child.Process.Kill()
		}
		if changed := s.configTime(); !changed.Equal(configured) {
			configured = changed
			if _, err := config.Load(s.config); err != nil {
				s.log.Error("the changed configuration is not valid; the sidecar keeps the one it has", zap.Error(err))
			} else {
				end(errReconfigured)
			}
		}
	}
}

// configTime also moves with a Secret in the same Kubernetes volume, whose files are all rewritten together.
func (s *supervisor) configTime() time.Time {
	file, err := os.Stat(s.config)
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
