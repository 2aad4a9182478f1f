package broker

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

// ExposedError is a queue that cannot be read over AMQP without risk. Artemis dead-letters a Core message
// that it fails to convert, even for a browser, and deletes it if no queue is bound to take it.
type ExposedError struct {
	Queue string
	Why   error
}

func (e *ExposedError) Error() string {
	return fmt.Sprintf("reading %s over AMQP could make Artemis delete a message that it fails to convert: %v. "+
		"Mend that, or give --management: then it matters only if the queue has such messages", e.Queue, e.Why)
}

// CheckKept returns an ExposedError unless Artemis is known to keep what it dead-letters from queue.
func (c *Client) CheckKept(ctx context.Context, queue string) error {
	err := c.withGuard(ctx, func(g *Guard) error {
		address, _, _ := strings.Cut(queue, "::")
		if !IsQualified(queue) {
			// A queue that does not exist has nothing to lose.
			state, err := g.queue(ctx, queue)
			if err != nil || !state.exists() {
				return err
			}
			address = state.Address
		}
		settings, err := g.settings(ctx, address)
		if err != nil {
			return err
		}
		if settings.DeadLetterAddress == "" {
			return &ExposedError{queue, errors.New("it has no dead-letter-address")}
		}
		bound, err := g.text(ctx, "broker", "listBindingsForAddress", jsonText(settings.DeadLetterAddress))
		if err == nil && bound == "" && !settings.AutoCreateDeadLetterResources {
			return &ExposedError{queue, fmt.Errorf("its dead-letter address %s has no queue", settings.DeadLetterAddress)}
		}
		return err
	})
	if errors.Is(err, ErrNotTold) {
		return &ExposedError{queue, fmt.Errorf("its dead-letter address is unknown, as %w", err)}
	}
	return err
}
