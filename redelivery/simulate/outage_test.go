package simulate

import (
	"fmt"
	"testing"
	"time"

	"redeliver/redelivery/policy"
)

func defaultPolicy() Candidate { return Candidate{"default", new(policy.Default())} }

func run(t *testing.T, s Scenario, seed uint64, candidates ...Candidate) []Result {
	t.Helper()
	report, err := Run(t.Context(), s, candidates, seed)
	if err != nil {
		t.Fatal(err)
	}
	return report.Results
}

// bothWays plays a world without outage mode and with it.
func bothWays(t *testing.T, p policy.Policy, newWorld func() world) (plain, held history) {
	t.Helper()
	plain, err := play(t.Context(), newWorld(), &p, 1)
	if err != nil {
		t.Fatal(err)
	}
	p.Outage = true
	if held, err = play(t.Context(), newWorld(), &p, 1); err != nil {
		t.Fatal(err)
	}
	return plain, held
}

func lastEnd(t *testing.T, messages []message) (last time.Duration) {
	t.Helper()
	for _, m := range messages {
		if m.gaveUp != "" {
			t.Fatalf("message %d was given up as %s", m.id, m.gaveUp)
		}
		last = max(last, m.ended)
	}
	return last
}

func TestOutageModeFigures(t *testing.T) {
	for _, spread := range []time.Duration{0, 10 * time.Second, time.Minute, 3 * time.Minute} {
		for seed, lag := range []time.Duration{0, 50 * time.Millisecond, time.Second, 3 * time.Second} {
			t.Run(fmt.Sprintf("spread %v lag %v", spread, lag), func(t *testing.T) {
				r := run(t, Outage{Messages: 10_000, Length: 3 * time.Minute, Spread: spread, Lag: lag}, uint64(seed),
					defaultPolicy())
				plain, held := r[0], r[1]
				t.Logf("%d against %d failed, last after %d ms", held.FailedDeliveries, plain.FailedDeliveries,
					*held.LastMS)
				if held.Delivered != 10_000 || held.FailedDeliveries*3 > plain.FailedDeliveries ||
					*held.LastMS > 30_000 {
					t.Fail()
				}
			})
		}
	}
}

func TestRecoveryIsSeenWheneverItComes(t *testing.T) {
	for length := time.Second; length < 20*time.Minute; length += length/8 + 1300*time.Millisecond {
		held := run(t, Outage{Messages: 1000, Length: length, Lag: 100 * time.Millisecond}, 1, defaultPolicy())[1]
		if held.Delivered != 1000 || *held.LastMS > 30_000 {
			t.Errorf("outage of %v: %d delivered, the last after %d ms", length, held.Delivered, *held.LastMS)
		}
	}
}

func TestLateFailuresAreNotTakenForRecovery(t *testing.T) {
	for _, lag := range []time.Duration{10 * time.Second, 30 * time.Second, time.Minute} {
		for _, spread := range []time.Duration{0, 10 * time.Minute} {
			r := run(t, Outage{Messages: 5000, Length: 20 * time.Minute, Spread: spread, Lag: lag}, 1, defaultPolicy())
			t.Logf("lag %v spread %v: %d against %d failed, last after %d ms against %d", lag, spread,
				r[1].FailedDeliveries, r[0].FailedDeliveries, *r[1].LastMS, *r[0].LastMS)
			if r[1].Delivered != 5000 || r[1].FailedDeliveries*3 > r[0].FailedDeliveries*2 ||
				*r[1].LastMS > *r[0].LastMS {
				t.Fail()
			}
		}
	}
}

// A probe may have just left to fail, and the next must then stay away for one and a half lags.
func TestSlowFailuresDelayRecoveryByABoundedTime(t *testing.T) {
	for _, lag := range []time.Duration{15 * time.Second, 30 * time.Second, time.Minute} {
		for _, spread := range []time.Duration{0, 50 * time.Second} {
			var plain, held int
			for length := 150 * time.Second; length < 10*time.Minute; length += 46 * time.Second {
				r := run(t, Outage{Messages: 1500, Length: length, Spread: spread, Lag: lag}, 1, defaultPolicy())
				plain, held = plain+r[0].FailedDeliveries, held+r[1].FailedDeliveries
				if last := time.Duration(*r[1].LastMS) * time.Millisecond; r[1].Delivered != 1500 ||
					last > lag*5/2+15*time.Second {
					t.Errorf("lag %v, spread %v, outage of %v: %d delivered, the last after %v", lag, spread, length,
						r[1].Delivered, last)
				}
			}
			if held*2 > plain {
				t.Errorf("lag %v, spread %v: %d against %d failed", lag, spread, held, plain)
			}
		}
	}
}

func TestOneSlowConsumer(t *testing.T) {
	const length = 15 * time.Minute
	plain, held := bothWays(t, policy.Default(), func() world {
		var free time.Duration
		return world{messages: 5000, arrival: atStart,
			attempt: func(_ *message, now time.Duration) (bool, time.Duration) {
				free = max(free, now) + 10*time.Millisecond
				return free >= length, free - now
			}}
	})
	t.Log(held.failed, plain.failed, lastEnd(t, held.messages)-length, lastEnd(t, plain.messages)-length)
	if held.failed*2 > plain.failed || lastEnd(t, held.messages) > length+90*time.Second {
		t.Fail()
	}
}

// Consumers take 30 s to fail a backlog, and a probe waits behind it all that time.
func TestAProbeBehindAFailingBacklogIsNotTakenForRecovery(t *testing.T) {
	const messages, length = 10_000, 3 * time.Minute
	_, held := bothWays(t, policy.Default(), func() world {
		var free time.Duration
		return world{messages: messages, arrival: atStart,
			attempt: func(_ *message, now time.Duration) (bool, time.Duration) {
				if free = max(free, now); free < length {
					free += 3 * time.Millisecond
				}
				return free >= length, free - now
			}}
	})
	// Each fails once at first, and once in the sweep.
	if last := lastEnd(t, held.messages) - length; held.failed > 2*messages+500 || last > 30*time.Second {
		t.Errorf("%d failed, done %v after the recovery", held.failed, last)
	}
}

func TestLongOutageCostsNoMessages(t *testing.T) {
	r := run(t, Outage{Messages: 2000, Length: 20 * time.Hour, Spread: time.Hour}, 1, defaultPolicy())
	if r[0].GivenUp != 2000 || r[1].GivenUp != 0 {
		t.Errorf("given up: %d without outage mode, %d with it", r[0].GivenUp, r[1].GivenUp)
	}
}

func TestMaxAgeAppliesWhileHeld(t *testing.T) {
	c := defaultPolicy()
	c.Policy.MaxAge = time.Minute
	if held := run(t, Outage{Messages: 500, Length: 100 * time.Second}, 1, c)[1]; held.GivenUp != 500 {
		t.Errorf("%d given up", held.GivenUp)
	}
}

func TestRecoveryReleasesWhatIsNotDue(t *testing.T) {
	slow := policy.Default()
	slow.Delays = []time.Duration{time.Second, time.Hour}
	slow.MaxDelay = 0
	// Half the messages are swept into their long wait before the recovery.
	plain, held := bothWays(t, slow, Outage{Messages: 2000, Length: 230 * time.Second, Spread: 229 * time.Second}.world)
	if lastEnd(t, held.messages) > 260*time.Second || lastEnd(t, plain.messages) < 30*time.Minute {
		t.Errorf("done at %v, and at %v without outage mode", lastEnd(t, held.messages), lastEnd(t, plain.messages))
	}
}

func TestRelapseHoldsAgain(t *testing.T) {
	const back, awayAgain, end = 30 * time.Second, 40 * time.Second, 110 * time.Second
	_, held := bothWays(t, policy.Default(), func() world {
		return world{messages: 10_000, arrival: atStart,
			attempt: func(_ *message, now time.Duration) (bool, time.Duration) {
				return now >= back && now < awayAgain || now >= end, 20 * time.Millisecond
			}}
	})
	if held.failed > 13_000 || lastEnd(t, held.messages) > end+30*time.Second {
		t.Errorf("%d failed, done at %v", held.failed, lastEnd(t, held.messages))
	}
}

func TestSomePoisonDoesNotSlowRecovery(t *testing.T) {
	for _, every := range []int{1000, 100, 10} {
		_, held := bothWays(t, policy.Default(), func() world {
			return world{messages: 10_000, arrival: atStart,
				attempt: func(m *message, now time.Duration) (bool, time.Duration) {
					return now >= 3*time.Minute && m.id%every != 0, 50 * time.Millisecond
				}}
		})
		for _, m := range held.messages {
			if m.id%every != 0 && m.ended > 3*time.Minute+30*time.Second {
				t.Fatalf("one in %d is poison: a healthy one ended at %v", every, m.ended)
			}
		}
	}
}

func TestPoisonHeap(t *testing.T) {
	const healthy = 100
	for _, heap := range []int{30, 2000} {
		for _, lag := range []time.Duration{0, 8 * time.Second} {
			for _, from := range []time.Duration{5 * time.Second, 20 * time.Minute} {
				t.Run(fmt.Sprintf("heap %d lag %v healthy from %v", heap, lag, from), func(t *testing.T) {
					plain, held := bothWays(t, policy.Default(), func() world {
						return world{
							messages: heap + healthy,
							arrival: func(id int) time.Duration {
								if id < heap {
									return 0
								}
								return from + time.Duration(id-heap)*20*time.Second
							},
							attempt: func(m *message, _ time.Duration) (bool, time.Duration) {
								return m.id >= heap && m.retries > 0, lag
							},
						}
					})
					delayed, longest := 0, time.Duration(0)
					for _, m := range held.messages[heap:] {
						wait := m.ended - m.firstFailure - lag
						if longest = max(longest, wait); wait > 5*time.Second {
							delayed++
						}
					}
					t.Logf("%d healthy messages delayed, by up to %v", delayed, longest)
					if longest > 150*time.Second || delayed > healthy/5 {
						t.Fail()
					}
					with, without := meanEnd(held.messages[:heap]), meanEnd(plain.messages[:heap])
					if with < without*99/100 {
						t.Errorf("poison lasted %v, and %v without outage mode", with, without)
					}
				})
			}
		}
	}
}

func meanEnd(messages []message) (mean time.Duration) {
	for _, m := range messages {
		mean += m.ended / time.Duration(len(messages))
	}
	return mean
}

func TestBusyHealthyQueueIsHeldOnlyAtFirst(t *testing.T) {
	_, held := bothWays(t, policy.Default(), func() world {
		return world{
			messages: 60_000,
			arrival:  func(id int) time.Duration { return time.Duration(id) * 5 * time.Millisecond },
			attempt:  func(m *message, _ time.Duration) (bool, time.Duration) { return m.retries > 0, 0 },
		}
	})
	for _, m := range held.messages {
		if wait := m.ended - m.arrived; wait > 20*time.Second || m.arrived > 30*time.Second && wait > time.Second {
			t.Fatalf("the message of %v waited %v", m.arrived, wait)
		}
	}
}
