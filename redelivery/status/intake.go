package status

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"redeliver/broker"
	"redeliver/redelivery/binding"
	"redeliver/redelivery/policy"
	"redeliver/redelivery/report"
	"redeliver/redelivery/schedule"
	"redeliver/redelivery/wait"
)

// findSharers calls out the queues whose failures another schedule takes too.
func (m *Monitor) findSharers(ctx context.Context, timeout time.Duration, status *Report) {
	// Without these figures there is no Redis, or it is a Problem already.
	if len(status.Queues) == 0 || status.Queues[0].Waiting == nil {
		return
	}
	sharers, err := begin(ctx, timeout, func(ctx context.Context) (binding.Sharers, error) {
		return binding.ReadSharers(ctx, m.Schedule)
	})()
	status.failed("Redis", err)
	for _, q := range status.Queues {
		if text := sharers.Problem(m.Layout.IntakeOf(q.Queue)); text != "" {
			status.Problems = append(status.Problems, Problem{TwoSchedules, q.Queue, text, binding.SharedFix})
		}
	}
}

// findUnshown calls out the failures that a broker fails to show a sidecar, and that only its own figures tell of.
// What cannot be read here is a Problem already, or is one for doctor.
func (m *Monitor) findUnshown(ctx context.Context, server broker.Server, status *Report) {
	// A shared intake is told of under the first of its queues.
	queueOf := map[string]string{}
	for _, q := range slices.Backward(status.Queues) {
		if q.Policy != "" && q.Left != nil {
			queueOf[m.Layout.IntakeOf(q.Queue)] = q.Queue
		}
	}
	intakes := slices.Sorted(maps.Keys(queueOf))
	unexplained := slices.DeleteFunc(slices.Clone(intakes), func(intake string) bool {
		return slices.ContainsFunc(status.Problems, func(p Problem) bool {
			explains := p.Kind == Unseen || p.Kind == StalledIntake || p.Kind == Unsent
			return explains && m.Layout.IntakeOf(p.Queue) == intake
		})
	})
	unseen := m.watchIntakes(ctx, unexplained)
	for _, intake := range intakes {
		if count := unseen[intake]; count > 0 {
			status.Problems = append(status.Problems, m.unseen(queueOf[intake], count))
		}
	}
	var err error
	for i := 0; i < len(intakes) && err == nil; i++ {
		var where string
		if where, err = server.SetAsideQueue(ctx, m.Reader.Broker, intakes[i]); where != "" {
			status.Problems = append(status.Problems, Problem{SetAside, queueOf[intakes[i]],
				fmt.Sprintf("%s has moved failures from %s to %s, as it does those that it cannot convert to %s",
					server.Name(), intakes[i], where, m.Reader.Broker.Driver().Name),
				"they are whole: move them in the broker's console"})
		}
	}
}

func (m *Monitor) unseen(queue string, count int) Problem {
	return Problem{Unseen, queue,
		fmt.Sprintf("%s lain in %s for %s, neither taken nor reported by a sidecar",
			report.Messages(count, "has", "have"), m.Layout.IntakeOf(queue), policy.FormatDuration(m.stallAfter())),
		"if the sidecars' logs show no fault, the broker fails to show them, as it does some " +
			"StreamMessages. They are whole: stop the sidecars, and move them in the broker's console"}
}

// intakeProblems finds an intake that nothing reads, or from which its readers take nothing.
func (m *Monitor) intakeProblems(q QueueStatus, r *reading) []Problem {
	intake := m.Layout.IntakeOf(q.Queue)
	figures, left := r.onBroker[intake], r.left[intake]
	if q.Policy == "" || r.onBroker == nil {
		return nil
	}
	behind := figures.Depth - left
	// A dead letter that cannot be sent stays in the intake, and is a Problem already.
	pending := q.Left != nil && figures.Consumers > 0 && behind > 0 && r.inRedis[q.Queue].Unsent.Target == ""
	stalled := isSet(m.stalled(r, watch{StalledIntake, intake}, pending, figures.Dequeued))
	switch {
	case figures.Depth > 0 && figures.Consumers == 0:
		text := fmt.Sprintf("%d failures wait in %s, and no sidecar reads it", figures.Depth, intake)
		return []Problem{{NoSidecar, q.Queue, text, "redeliver run"}}
	case stalled && left > 0:
		text := fmt.Sprintf("%s in %s behind %d that are left there, and none was taken in %s",
			report.Number(behind, "failure waits", "failures wait"), intake, left,
			policy.FormatDuration(m.stallAfter()))
		return []Problem{{StalledIntake, q.Queue, text, "clear those that are left: " + m.wayOut(q.Queue)}}
	case stalled:
		return []Problem{m.unseen(q.Queue, behind)}
	}
	return nil
}

func (m *Monitor) leftByIntake(inRedis map[string]schedule.QueueStats) map[string]int {
	left := map[string]int{}
	for queue, stats := range inRedis {
		left[m.Layout.IntakeOf(queue)] += stats.Left.Count
	}
	return left
}

// watchIntakes returns how many messages lie still in each intake. Others may come and go above them,
// so the sign is a lowest figure that most samples show.
func (m *Monitor) watchIntakes(ctx context.Context, intakes []string) map[string]int {
	lowest, atLowest := map[string]int{}, map[string]int{}
	taken, allowedAbove := 0, int(m.stallAfter()/wait.PollEvery)/2
	intakes = slices.Clone(intakes)
	if len(intakes) == 0 {
		return nil
	}
	err := wait.Poll(ctx, m.stallAfter(), func() (bool, error) {
		now, err := m.unreported(ctx, intakes)
		taken++
		intakes = slices.DeleteFunc(intakes, func(intake string) bool {
			if taken == 1 || now[intake] < lowest[intake] {
				lowest[intake], atLowest[intake] = now[intake], 0
			}
			if now[intake] == lowest[intake] {
				atLowest[intake]++
			}
			cleared := lowest[intake] <= 0 || taken-atLowest[intake] > allowedAbove
			if cleared {
				delete(lowest, intake)
			}
			return cleared
		})
		return len(intakes) == 0, err
	})
	if err != nil {
		return nil
	}
	return lowest
}

// unreported is the depth of each intake that a sidecar reads, less what the sidecars say they have left there.
func (m *Monitor) unreported(ctx context.Context, intakes []string) (map[string]int, error) {
	managed, err := begin(ctx, answerWithin, m.readBroker)()
	if err != nil {
		return nil, err
	}
	counts := map[string]int{}
	for _, intake := range intakes {
		figures := managed.onBroker[intake]
		if managed.onBroker == nil {
			if figures, err = m.Reader.Broker.QueueStats(ctx, intake); err != nil {
				return nil, err
			}
		}
		if figures.Consumers > 0 {
			counts[intake] = figures.Depth
		}
	}
	inRedis, err := begin(ctx, answerWithin, m.readSchedule)()
	for intake, left := range m.leftByIntake(inRedis) {
		counts[intake] -= left
	}
	return counts, err
}
