package conformance

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"redeliver/test/rig"
)

const (
	stockFrameSize = 10 << 20
	// cramped starts the names of queues whose intake has a memory limit of 4 MB.
	cramped = "cramped."
	// cached starts those whose intake has the broker's stock settings.
	cached = "cached."
)

// limitedClassic has the maxFrameSize of a stock broker.
var limitedClassic = sync.OnceValue(func() *rig.Broker {
	return rig.StartBroker(&servers.Owner, rig.Classic6,
		rig.ReplaceXML("maxFrameSize=104857600", fmt.Sprint("maxFrameSize=", stockFrameSize)),
		rig.ReplaceXML("</policyEntries>", `<policyEntry queue="RETRY.`+cramped+`>" useCache="false" memoryLimit="4mb"/>
			<policyEntry queue="RETRY.`+cached+`>"/></policyEntries>`))
})

func onLimitedClassic(t *testing.T, test func(env)) {
	rig.RequireServers(t)
	t.Parallel()
	pairs := append(rig.PairsOver("amqp", rig.Classic6), rig.PairsOver("stomp", rig.Classic6)...)
	rig.EachPair(t, pairs, func(t *testing.T, pair rig.Pair) {
		test(newEnv(t, pair.Protocol, limitedClassic()))
	})
}

// oversize passes the limit only once it is inflated.
func oversize() rig.Message {
	return rig.Message{Text: strings.Repeat("x", stockFrameSize+1<<20), Compressed: true}
}

func TestAMessageOverTheFrameSizeIsKeptAndReported(t *testing.T) {
	onLimitedClassic(t, func(s env) {
		s.Send(s, s.Intake(), oversize(), order())
		sidecar := s.start(quickly)
		s.wantSame("behind it", order(), s.Receive(s, s.Queue, 1)[0], retryHeaders...)
		rig.Eventually(s, "the first to be kept in Redis", func() bool {
			kept := s.status(sidecar).Queues[0].Unreadable
			return kept != nil && *kept == 1
		})
		if !strings.Contains(sidecar.Output(), "wireFormat.maxFrameSize") {
			s.Error("the log does not name the setting")
		}

		// The limit is known by now.
		larger := oversize()
		larger.Text += strings.Repeat("y", 1000)
		s.Send(s, s.Intake(), larger)
		if reason := s.awaitLeft(sidecar, 1)[0]; !strings.Contains(reason, "wireFormat.maxFrameSize") {
			s.Errorf("left because %s", reason)
		}
		s.wantFlowing()
		sidecar.Stop()
		s.wantSame("left", larger, s.Receive(s, s.Intake(), 1)[0])
	})
}

func TestRequeueNamesTheFrameSizeAndLosesNothing(t *testing.T) {
	onLimitedClassic(t, func(s env) {
		s.Send(s, s.Dead(), oversize(), order(), order())
		sidecar := s.start(quickly)
		result := rig.RunCLI(s, "requeue", s.Queue, "--from", "dead", "--yes", "-c", sidecar.ConfigPath)
		if result.Exit != 1 || !strings.Contains(result.Stdout+result.Stderr, "wireFormat.maxFrameSize") {
			s.Errorf("requeue: %v", result)
		}
		s.Broker.AwaitCount(s, s.Dead(), 1)
		s.Broker.AwaitCount(s, s.Queue, 2)
		s.wantSame("kept", oversize(), s.Browse(s, s.Dead())[0])
	})
}

func TestArtemisHasNoFrameSizeToPass(t *testing.T) {
	onArtemis(t, func(s env) {
		large := rig.Text(oversize().Text)
		s.Send(s, s.Intake(), large)
		s.start(quickly)
		if got := s.Receive(s, s.Queue, 1)[0]; got.Text != large.Text {
			s.Errorf("got %d bytes of %d", len(got.Text), len(large.Text))
		}
	})
}

// heavy is a message of about size bytes that the env's sidecar must leave.
func (s env) heavy(size int) rig.Message {
	return s.unsupported().With("padding", rig.String(strings.Repeat("x", size)))
}

func TestThousandsOfLeftMessagesStallNoClassicIntake(t *testing.T) {
	onLimitedClassic(t, func(s env) {
		const obstacles = 5000
		other := s.on(cached + s.Queue)
		for _, at := range []env{s, other} {
			s.Send(s, at.Intake(), slices.Repeat([]rig.Message{s.unsupported()}, obstacles)...)
			s.Send(s, at.Intake(), slices.Repeat([]rig.Message{s.heavy(200 << 10)}, 20)...)
			s.Send(s, at.Intake(), order())
		}
		s.start(quickly, other.Queue)
		for _, at := range []env{s, other} {
			s.wantSame("behind them", order(), s.Receive(s, at.Queue, 1)[0], retryHeaders...)
			at.wantFlowing()
			s.Broker.AwaitCount(s, at.Intake(), obstacles+20)
		}
	})
}

// Classic keeps what it has delivered in memory, and loads no more once that is 70% full.
func TestLeftMessagesThatFillClassicsMemoryAreReported(t *testing.T) {
	onLimitedClassic(t, func(s env) {
		s = s.on(cramped + s.Queue)
		for range 2 {
			s.Send(s, s.Intake(), slices.Repeat([]rig.Message{s.heavy(9000)}, 300)...)
		}
		sidecar := s.start(quickly)
		rig.Eventually(s, "status to warn of the stall", func() bool {
			problems := s.status(sidecar).Problems
			return len(problems) == 1 && strings.Contains(problems[0].Text, "memoryLimit, Classic delivers none behind")
		})
	})
}
