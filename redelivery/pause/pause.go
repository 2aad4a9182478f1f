// Package pause holds and releases a queue's retries.
package pause

import (
	"context"
	"fmt"

	"redeliver/redelivery/policy"
	"redeliver/redelivery/schedule"
)

// State is a queue after Set.
type State struct {
	Queue   string `json:"queue"`
	Paused  bool   `json:"paused"`
	Changed bool   `json:"changed"`
	Waiting int    `json:"waiting"`
	// Problem says why the change reaches only some of the retries.
	Problem string `json:"problem,omitempty"`
}

// UnknownQueueError is a name that neither a policy nor Redis knows.
type UnknownQueueError struct{ Queue string }

func (e *UnknownQueueError) Error() string {
	return fmt.Sprintf("no policy covers %q, and it has no retries; `redeliver status` lists the queues", e.Queue)
}

// Set holds or releases a queue's retries on all sidecars.
func Set(
	ctx context.Context, waiting *schedule.Schedule, policies *policy.Set, queue string, paused bool,
) (State, error) {
	stats, err := waiting.Stats(ctx, queue)
	if err != nil {
		return State{}, err
	}
	before := stats[0]
	if _, _, covered := policies.Match(queue); !covered && !before.Paused && before.Records() == 0 {
		return State{}, &UnknownQueueError{queue}
	}
	change := waiting.Resume
	if paused {
		change = waiting.Pause
	}
	state := State{Queue: queue, Paused: paused, Changed: paused != before.Paused, Waiting: before.Records()}
	return state, change(ctx, queue)
}
