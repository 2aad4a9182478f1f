package requeue

import (
	"testing"

	"redeliver/test/rig"
)

// A request that could do harm, or more than was meant, is bad usage.
func TestDoubtfulRequestsAreRefused(t *testing.T) {
	t.Parallel()
	s := newEnv(t, "stomp", rig.SharedBroker(t, rig.Classic6))
	s.fill(s.Queue, 0, 1, rig.Text(""))
	for complaint, args := range map[string][]string{
		"wildcard":                    {"requeue", s.Queue + ".>"},
		"not a work queue":            {"requeue", s.Dead()},
		"use backlog or dead":         {"requeue", s.Queue, "--from", s.Dead()},
		"neither the queue itself":    {"requeue", s.Queue, "--from-queue", s.Queue},
		"comma":                       {"requeue", s.Queue, "--to", "a,b"},
		"intake, hold or dead-letter": {"requeue", s.Queue, "--to", s.Intake()},
		"name one with --to":          {"requeue", "unknown", "--from", "dead"},
		"stop the consumers":          {"requeue", s.Queue, "--release-held"},
		`--to cannot be ""`:           {"requeue", s.Queue, "--to", ""},
		`--limit cannot be "0"`:       {"requeue", s.Queue, "--limit", "0"},
		"not a number of messages":    {"requeue", s.Queue, "--rate", "-1"},
		"live messages":               {"dlq", "purge", s.Queue, "--from-queue", s.Hold()},
	} {
		s.wantText(s.RunCLI(2, s.args(args...)...).Stderr, complaint)
	}
	s.wantText(s.RunCLI(2, "drain").Stderr, "name one queue, or give --all")
	s.wantUntouched(s.Queue, span(0, 1))
}

func TestABlankFlagNamesNoBroker(t *testing.T) {
	t.Parallel()
	s := env{rig.Env{T: t}}
	for _, flag := range []string{"--broker", "--management", "--config"} {
		s.wantText(s.RunCLI(2, "dlq", "purge", "orders", "--yes", flag, "").Stderr, flag+" is empty")
	}
}
