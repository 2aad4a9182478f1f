package redelivery

import (
	"cmp"
	"hash/maphash"
	"time"

	"go.uber.org/zap"

	"redeliver/broker"
)

const (
	// loopSlots is how many bodies are remembered, at 32 bytes each.
	loopSlots = 1 << 16
	// loopMemory is how soon after its retry was due a body must fail again to count as having returned.
	loopMemory = time.Minute
	// A body is tested after loopRounds rounds, and one more for each message in a round, up to crowdRounds.
	loopRounds, crowdRounds = 2, 100
	// A test lasts as long as testRounds rounds, and at least shortestTest.
	testRounds, shortestTest = 4, time.Second
)

type loopState uint8

const (
	watched loopState = iota
	tested
	looping
	// distinct is a body that kept failing while its retries were held, so different messages have it.
	distinct
)

// loopSlot follows the first failures of one body in one queue. A round ends when its first failure is due.
type loopSlot struct {
	key uint64
	// began and due are those of the round, in Unix milliseconds.
	began, due int64
	// count is the failures in this round, and most those in the largest before the test.
	count, most uint16
	rounds      uint8
	state       loopState
}

// loopFinder finds messages that return from their retries with no count, and so always fail "for the first time".
//
// Only the body links such a failure to its retry, and different messages can have equal bodies. So a body that fails
// round after round is tested by holding its retries a little longer: a loop then falls silent, and a stream does not.
// It is a cache that each sidecar fills for itself. Losing it costs a few quick retries.
type loopFinder struct {
	seed  maphash.Seed
	slots []loopSlot
	// logged has the time at which a loop was last logged for each queue.
	logged map[string]time.Time
}

func newLoopFinder() *loopFinder {
	return &loopFinder{seed: maphash.MakeSeed(), slots: make([]loopSlot, loopSlots), logged: map[string]time.Time{}}
}

// delay notes a first failure, and returns its wait.
func (f *loopFinder) delay(rules Rules, d Decision, now time.Time) (time.Duration, loopState) {
	key := maphash.Bytes(f.seed, d.Message.Body.Data) + 31*maphash.String(f.seed, d.Queue)
	slot, at := &f.slots[key%loopSlots], now.UnixMilli()
	forgotten := at > slot.due+loopMemory.Milliseconds()
	if slot.key != key && !forgotten && slot.rounds > 0 {
		// A body that has returned keeps its slot.
		return d.Delay, watched
	}
	if slot.key != key || forgotten {
		*slot = loopSlot{key: key, began: at, due: at + d.Delay.Milliseconds(), count: 1}
		return d.Delay, watched
	}
	longest := rules.longestWait(d, now)
	if at < slot.due {
		slot.joinRound()
	} else {
		slot.startRound(at, d.Delay, longest)
	}
	switch slot.state {
	case tested:
		return max(d.Delay, min(time.Duration(slot.due-at)*time.Millisecond, longest)), tested
	case looping:
		return max(d.Delay, longest), looping
	default:
		return d.Delay, slot.state
	}
}

func (s *loopSlot) joinRound() {
	const mostCounted = 1 << 14
	s.count = min(s.count+1, mostCounted)
	if (s.state == tested || s.state == looping) && s.count > 2*s.most {
		s.state = distinct
	}
}

func (s *loopSlot) startRound(at int64, usual, longest time.Duration) {
	length := usual
	switch s.state {
	case watched:
		s.rounds++
		s.most = max(s.most, s.count)
		if uint16(s.rounds) >= loopRounds+min(s.most, crowdRounds) {
			s.state = tested
			length = min(max(testRounds*time.Duration(at-s.began)*time.Millisecond, shortestTest), longest)
		}
	case tested, looping:
		s.state, length = looping, longest
	case distinct:
	}
	s.began, s.due, s.count = at, at+max(length, usual).Milliseconds(), 1
}

// slowLoop lengthens the wait of a first failure that is really a retry come back. It never gives a message up.
func (in *intake) slowLoop(d *Decision, now time.Time) {
	var state loopState
	d.Delay, state = in.loops.delay(in.rules, *d, now)
	if state != looping {
		return
	}
	in.metrics.loops.WithLabelValues(in.metrics.QueueLabel(d.Queue)).Inc()
	if now.Sub(in.loops.logged[d.Queue]) >= time.Minute {
		in.loops.logged[d.Queue] = now
		in.log.Error("a message keeps returning without its RetryAttempt header, so its retries cannot end; "+
			"it gets the longest wait. Have the consumer keep the headers of what it sends to the intake",
			zap.String("queue", d.Queue), zap.Duration("wait", d.Delay),
			zap.String("id", d.Message.Properties.Get(broker.OriginalMessageID).Plain()))
	}
}

// longestWait is the policy's, but short enough that the retry goes out well before max_age or its expiry.
func (r Rules) longestWait(d Decision, now time.Time) time.Duration {
	queuePolicy, _, _ := r.Queues.Match(d.Queue)
	chosen := cmp.Or(queuePolicy.ForCause(d.Cause), queuePolicy)
	longest := queuePolicy.Clamp(chosen.LongestDelay())
	if chosen.MaxAge > 0 {
		longest = min(longest, chosen.MaxAge/2)
	}
	if expires := d.Message.Expires; !expires.IsZero() {
		longest = min(longest, expires.Sub(now)/2)
	}
	return longest
}
