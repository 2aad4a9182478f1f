package released

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"redeliver/dlq"
	"redeliver/test/rig"
)

// timeless keeps the test true for 49 years: nothing stored is too old, and nothing is due more than a second ahead.
const timeless = `delay_ceiling: 1s
defaults: {initial_delay: 1s, max_delay: 1s, max_age: 18000d, stale_after: off}
`

var retryHeaders = []string{"RetryAttempt", "RetryFirstFailure"}

func TestWhatTheReleaseStoredComesBackWhole(t *testing.T) {
	// That release had no OpenWire.
	pairs := append(rig.PairsOver("amqp", rig.Classic6, rig.Artemis), rig.PairsOver("stomp", rig.Classic6, rig.Artemis)...)
	rig.EachPair(t, pairs, func(t *testing.T, pair rig.Pair) {
		broker := rig.SharedBroker(t, pair.Kind)
		newEnv := func(t *testing.T) env { return env{rig.NewEnv(t, broker, pair.Protocol)} }
		if *releasedBinary != "" {
			newEnv(t).record()
		}
		// These share their queues, so they take turns.
		t.Run("run", func(t *testing.T) { newEnv(t).testRun() })
		t.Run("drain", func(t *testing.T) { newEnv(t).testDrain() })
		t.Run("dead letters", func(t *testing.T) { newEnv(t).testDeadLetters() })
		t.Run("export", func(t *testing.T) { newEnv(t).testExportDecodes() })
	})
}

// restore loads the release's keys into a new Redis, and returns a configuration for it.
func (s env) restore() string {
	redis := rig.StartRedis(s)
	s.restoreKeys(redis)
	settings := timeless + "queues:\n"
	for _, state := range []string{waiting, leased, paused, exhausted} {
		settings += fmt.Sprintf("  %s: {}\n", s.queue(state))
	}
	return rig.Config(s.BrokerURL(), redis.URL(), settings)
}

// cli runs today's binary, which must succeed, and returns what it printed.
func (s env) cli(configPath string, args ...string) string {
	s.Helper()
	return s.RunCLI(0, append(args, "-c", configPath)...).Stdout
}

func (s env) testRun() {
	sidecar := rig.StartSidecar(s, s.restore())
	retries := slices.Concat(s.wantReturned(waiting, retryHeaders...), s.wantReturned(leased, retryHeaders...))
	if count := s.Broker.Count(s, s.queue(paused)); count != 0 {
		s.Errorf("%d paused retries were released", count)
	}
	s.cli(sidecar.ConfigPath, "resume", s.queue(paused))
	for _, retry := range append(retries, s.wantReturned(paused, retryHeaders...)...) {
		if retry.Property("RetryAttempt") != "1" || retry.Property("RetryFirstFailure") == "" {
			s.Errorf("a retry lost its history: %v", retry.Properties)
		}
	}
}

func (s env) testDrain() {
	s.cli(rig.WriteConfig(s, s.restore()), "drain", "--all", "--yes")
	for _, state := range []string{waiting, leased, paused} {
		s.wantReturned(state, retryHeaders...)
	}
}

func (s env) testDeadLetters() {
	config, queue := s.restore(), s.queue(exhausted)
	s.restoreLetters()
	browsing := rig.WriteConfig(s, strings.Replace(config, s.BrokerURL(), s.browsingURL(), 1))
	want, got := s.content(s.read(exportFile)), s.content([]byte(s.cli(browsing, "dlq", "export", queue)))
	if len(want) != len(s.sentTo(exhausted)) || !reflect.DeepEqual(want, got) {
		wantJSON, _ := json.Marshal(want)
		gotJSON, _ := json.Marshal(got)
		s.Errorf("the release exported\n%s\nand today's build exports\n%s", wantJSON, gotJSON)
	}
	s.cli(rig.WriteConfig(s, config), "requeue", queue, "--from", "dead", "--yes")
	s.wantReturned(exhausted)
	s.Broker.AwaitCount(s, s.deadLetterQueue(), 0)
}

// content returns an export's records by case, less the id and time that a broker gives to each send.
func (s env) content(export []byte) map[string]dlq.Record {
	records := map[string]dlq.Record{}
	for _, record := range decodeLines[dlq.Record](s, export) {
		record.ID, record.Timestamp = "", time.Time{}
		records[*record.Properties["case"].Text] = record
	}
	return records
}

// testExportDecodes writes each decoded line again, which shows any part that decoding dropped or changed.
func (s env) testExportDecodes() {
	export := s.read(exportFile)
	var again strings.Builder
	for _, record := range decodeLines[dlq.Record](s, export) {
		s.Must(json.NewEncoder(&again).Encode(record))
	}
	if !reflect.DeepEqual(decodeLines[any](s, export), decodeLines[any](s, []byte(again.String()))) {
		s.Errorf("%s was decoded as\n%s", s.path(exportFile), &again)
	}
}
