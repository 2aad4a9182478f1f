package redelivery

import (
	"slices"
	"testing"
	"time"

	"redeliver/broker"
	"redeliver/redelivery/policy"
)

func firstFailureOf(body string) Decision {
	message := &broker.Message{Body: broker.Body{Kind: broker.TextBody, Data: []byte(body)}}
	return Decision{Queue: "orders", Message: message, Verdict: policy.Verdict{Delay: time.Second}}
}

func TestLoopsGetTheLongestWait(t *testing.T) {
	const longest = 4 * time.Second
	rules := testRules("")
	for _, twins := range []int{1, 2, 30} {
		finder, next := newLoopFinder(), make([]time.Duration, twins)
		for i := range next {
			next[i] = time.Duration(i) * 17 * time.Millisecond
		}
		for step := range 60 * twins {
			i := slices.Index(next, slices.Min(next))
			delay, state := finder.delay(rules, firstFailureOf("a"), testNow.Add(next[i]))
			if step >= (5+twins)*twins && (state != looping || delay != longest) {
				t.Fatalf("%d equal loops: failure %d waits %v in state %d", twins, step, delay, state)
			}
			next[i] += delay + 5*time.Millisecond
		}
	}
}

func TestDifferentMessagesWithEqualBodiesAreNoLoop(t *testing.T) {
	rules := testRules("")
	for name, c := range map[string]struct {
		count, mostHeld int
		gap             time.Duration
	}{
		"at once":          {count: 5000},
		"a burst":          {count: 5000, gap: 5 * time.Millisecond},
		"an endless flow":  {count: 5000, gap: 300 * time.Millisecond, mostHeld: 8},
		"one now and then": {count: 100, gap: 5 * time.Minute},
	} {
		finder, held := newLoopFinder(), 0
		for i := range c.count {
			delay, state := finder.delay(rules, firstFailureOf("ping"), testNow.Add(time.Duration(i)*c.gap))
			if state == looping {
				t.Fatalf("%s: failure %d is taken for a loop", name, i)
			}
			if delay != time.Second {
				held++
			}
		}
		if held > c.mostHeld {
			t.Errorf("%s: %d were held", name, held)
		}
	}
}

func TestASlowedRetryIsNeverOverdue(t *testing.T) {
	rules := testRules("")
	queuePolicy, _, _ := rules.Queues.Match("orders")
	queuePolicy.MaxRetries, queuePolicy.MaxAge = 50, time.Minute
	for _, expires := range []time.Time{{}, testNow.Add(10 * time.Second)} {
		d := firstFailureOf("a")
		d.FirstFailure, d.Message.Expires = testNow, expires
		wait := rules.longestWait(d, testNow)
		if reason := rules.Overdue(d, testNow.Add(wait)); reason != "" || wait <= d.Delay {
			t.Errorf("after %v it is %q", wait, reason)
		}
	}
}
