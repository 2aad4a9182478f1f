package e2e

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"redeliver/test/rig"
)

const (
	reloaded    = "the configuration was reloaded"
	notReloaded = "the configuration was not reloaded"
)

// hangUp sends SIGHUP, and waits for one more log line with the outcome.
func hangUp(t *testing.T, process *rig.Process, outcome string) {
	t.Helper()
	before := strings.Count(process.Output(), outcome)
	process.Signal(syscall.SIGHUP)
	rig.Eventually(t, "the log to say: "+outcome, func() bool {
		if !process.Running() {
			t.Fatal("SIGHUP ended the process")
		}
		return strings.Count(process.Output(), outcome) > before
	})
}

// reload gives the sidecar another file, with the address that it listens on.
func reload(t *testing.T, sidecar *rig.Sidecar, config, outcome string) {
	t.Helper()
	config += "\nlisten: " + strings.TrimPrefix(sidecar.URL, "http://")
	if err := os.WriteFile(sidecar.ConfigPath, []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	hangUp(t, sidecar.Process, outcome)
}

func TestAReloadTakesUpNewPoliciesAndQueues(t *testing.T) {
	eachProtocol(t, func(s env) {
		sidecar, added := s.StartSidecar("initial_delay: 5m"), rig.NewQueue()
		s.Judge.Send(s, s.Intake(), rig.Text("waiting"))
		s.awaitTaken(1)
		s.Judge.Send(s, "RETRY."+added, rig.Text("uncovered"))

		config := s.config("delays: [20ms], max_retries: 4321") + fmt.Sprintf("  %s: {delays: [20ms]}\n", added)
		reload(s.T, sidecar, strings.Replace(config, "name: shop", "name: other", 1), reloaded)
		s.Judge.Receive(s, s.Queue, 1)
		s.Judge.Receive(s, added, 1)
		sidecar.WaitForLog(`until a restart","keys":["name"]`)
		rig.Eventually(s, "the sidecar to be ready", sidecar.Ready)
		for path, want := range map[string]string{
			"/":                              added,
			"/queues/" + s.Queue + "/policy": "4321",
			"/metrics":                       fmt.Sprintf("redeliver_failures_total{queue=%q} 1\n", s.Queue),
		} {
			if _, page := sidecar.Get(path); !strings.Contains(strings.ReplaceAll(page, ",", ""), want) {
				s.Errorf("%s lacks %q:\n%s", path, want, page)
			}
		}

		// A queue that is removed is not read any more.
		reload(s.T, sidecar, s.config("delays: [20ms]"), reloaded)
		rig.Eventually(s, "the removed intake to be let go", func() bool {
			return s.Broker.Stats(s, s.Intake()).Consumers > 0 && s.Broker.Stats(s, "RETRY."+added).Consumers == 0
		})
		if exit := sidecar.Stop(); exit != 0 {
			s.Errorf("exit %d after SIGTERM", exit)
		}
	})
}

func TestABadOrRefusedReloadKeepsTheOldRules(t *testing.T) {
	t.Parallel()
	s := newEnv(t, "amqp", rig.SharedBroker(t, rig.Artemis))
	sidecar := s.StartSidecar("delays: [20ms]")
	for config, why := range map[string]string{
		s.config("initial_delay: 36000000"):    "has no unit",
		s.Config("queues: {\"mail.>\": {}}\n"): "a wildcard does not read existing queues",
	} {
		reload(t, sidecar, config, notReloaded)
		sidecar.WaitForLog(why)
		s.Judge.Send(s, s.Intake(), rig.Text("order"))
		s.Judge.Receive(s, s.Queue, 1)
	}
	if sidecar.Logged(`"stopping"`) {
		t.Error("the sidecar was interrupted")
	}
}

func TestReloadsUnderLoadLoseAndDuplicateNothing(t *testing.T) {
	eachProtocol(t, func(s env) {
		const rounds, perRound = 4, 300
		consumer := s.Judge.Consume(s, rig.ConsumerOptions{Queue: s.Queue, Lean: true})
		sidecar := s.StartSidecar("delays: [20ms]")
		for round := range rounds {
			s.Judge.SendNumbered(s, s.Intake(), rig.Numbered{First: round * perRound, Count: perRound})
			consumer.Await(round*perRound + 1)
			reload(s.T, sidecar, s.config(fmt.Sprintf("delays: [%dms]", 21+round)), reloaded)
		}
		consumer.Await(rounds * perRound)
		s.Broker.AwaitCount(s, s.Intake(), 0)
		rig.Eventually(s, "Redis to empty", func() bool { return s.Redis.Do("HLEN", "{shop}:records:"+s.Queue) == int64(0) })
		s.Broker.AwaitCount(s, s.Queue, 0)
		consumer.Stop()
		deliveries, seen := consumer.Deliveries(), map[int]bool{}
		for _, delivery := range deliveries {
			seen[delivery.Seq] = true
		}
		if len(seen) != rounds*perRound || len(deliveries) != len(seen) {
			s.Errorf("%d deliveries of %d different messages, want %d", len(deliveries), len(seen), rounds*perRound)
		}
	})
}

func TestSupervisePassesAReloadOn(t *testing.T) {
	t.Parallel()
	s := newEnv(t, "amqp", rig.SharedBroker(t, rig.Classic6))
	supervisor := rig.StartCLI(t, "supervise", "-c", rig.WriteConfig(t, s.config("")+"listen: 127.0.0.1:0\n"))
	supervisor.WaitForLog(`"running"`)
	hangUp(t, supervisor, reloaded)
	if exit := supervisor.Stop(); exit != 0 || supervisor.Logged("the sidecar is down") {
		t.Errorf("exit %d:\n%s", exit, supervisor.Output())
	}
}
