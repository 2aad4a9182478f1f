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

func onLimitedClassic(t *testing.T, test func(site)) {
	rig.RequireServers(t)
	t.Parallel()
	for _, protocol := range rig.Protocols {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			broker, queue := limitedClassic(), rig.NewQueue()
			test(site{t, broker.Judge(), broker, protocol, queue, queue, admin})
		})
	}
}

// oversize passes the limit only once it is inflated.
func oversize() rig.Message {
	return rig.Message{Text: strings.Repeat("x", stockFrameSize+1<<20), Compressed: true}
}

func TestAMessageOverTheFrameSizeIsKeptAndReported(t *testing.T) {
	onLimitedClassic(t, func(s site) {
		s.Send(s, s.intake(), oversize(), order())
		sidecar := s.start(quickly)
		s.wantSame("behind it", order(), s.Receive(s, s.queue, 1)[0], retryHeaders...)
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
		s.Send(s, s.intake(), larger)
		if reason := s.awaitLeft(sidecar, 1)[0]; !strings.Contains(reason, "wireFormat.maxFrameSize") {
			s.Errorf("left because %s", reason)
		}
		s.wantFlowing()
		sidecar.Stop()
		s.wantSame("left", larger, s.Receive(s, s.intake(), 1)[0])
	})
}

func TestRequeueNamesTheFrameSizeAndLosesNothing(t *testing.T) {
	onLimitedClassic(t, func(s site) {
		s.Send(s, s.dead(), oversize(), order(), order())
		sidecar := s.start(quickly)
		result := rig.RunCLI(s, "requeue", s.queue, "--from", "dead", "--yes", "-c", sidecar.ConfigPath)
		if result.Exit != 1 || !strings.Contains(result.Stdout+result.Stderr, "wireFormat.maxFrameSize") {
			s.Errorf("requeue: %v", result)
		}
		s.broker.AwaitCount(s, s.dead(), 1)
		s.broker.AwaitCount(s, s.queue, 2)
		s.wantSame("kept", oversize(), s.Browse(s, s.dead())[0])
	})
}

func TestArtemisHasNoFrameSizeToPass(t *testing.T) {
	onArtemis(t, func(s site) {
		large := rig.Text(oversize().Text)
		s.Send(s, s.intake(), large)
		s.start(quickly)
		if got := s.Receive(s, s.queue, 1)[0]; got.Text != large.Text {
			s.Errorf("got %d bytes of %d", len(got.Text), len(large.Text))
		}
	})
}

// heavy is a message of about size bytes that the site's sidecar must leave.
func (s site) heavy(size int) rig.Message {
	return s.uncarriable().With("padding", rig.String(strings.Repeat("x", size)))
}

func TestThousandsOfLeftMessagesStallNoClassicIntake(t *testing.T) {
	onLimitedClassic(t, func(s site) {
		const obstacles = 5000
		other := s.on(cached + s.queue)
		for _, at := range []site{s, other} {
			s.Send(s, at.intake(), slices.Repeat([]rig.Message{s.uncarriable()}, obstacles)...)
			s.Send(s, at.intake(), slices.Repeat([]rig.Message{s.heavy(200 << 10)}, 20)...)
			s.Send(s, at.intake(), order())
		}
		s.start(quickly, other.queue)
		for _, at := range []site{s, other} {
			s.wantSame("behind them", order(), s.Receive(s, at.queue, 1)[0], retryHeaders...)
			at.wantFlowing()
			s.broker.AwaitCount(s, at.intake(), obstacles+20)
		}
	})
}

// Classic keeps what it has delivered in memory, and loads no more once that is 70% full.
func TestLeftMessagesThatFillClassicsMemoryAreReported(t *testing.T) {
	onLimitedClassic(t, func(s site) {
		s = s.on(cramped + s.queue)
		for range 2 {
			s.Send(s, s.intake(), slices.Repeat([]rig.Message{s.heavy(9000)}, 300)...)
		}
		sidecar := s.start(quickly)
		rig.Eventually(s, "status to warn of the stall", func() bool {
			problems := s.status(sidecar).Problems
			return len(problems) == 1 && strings.Contains(problems[0].Text, "memoryLimit, Classic delivers none behind")
		})
	})
}
