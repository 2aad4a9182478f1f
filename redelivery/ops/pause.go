package ops

import (
	"context"
	"fmt"

	"redeliver/redelivery/policy"
	"redeliver/redelivery/schedule"
)

// PauseState is a queue after SetPaused.
type PauseState struct {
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

// SetPaused holds or releases a queue's retries on all sidecars.
func SetPaused(ctx context.Context, waiting *schedule.Schedule, policies *policy.Set, queue string, paused bool) (PauseState, error) {
	stats, err := waiting.Stats(ctx, queue)
	if err != nil {
		return PauseState{}, err
	}
	before := stats[0]
	if _, _, covered := policies.Match(queue); !covered && !before.Paused && before.Records() == 0 {
		return PauseState{}, &UnknownQueueError{queue}
	}
	change := waiting.Resume
	if paused {
		change = waiting.Pause
	}
	return PauseState{Queue: queue, Paused: paused, Changed: paused != before.Paused, Waiting: before.Records()}, change(ctx, queue)
}
