package broker

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"
)

// A broker may count a transaction's messages against their queue's memory limit before any can be consumed,
// so that one that is larger than the limit waits for ever.
const (
	// transactionBytes fits under the common limit of 1 MB, with the broker's overhead on each message.
	transactionBytes = 640 << 10
	messageOverhead  = 1400
	// FitTimeout is how long several messages may wait for room before they are withdrawn.
	FitTimeout = 5 * time.Second
	// smallBatchesFor is how long a queue then gets smaller batches.
	smallBatchesFor = time.Minute
)

// ErrNoRoom is a transaction that was withdrawn before its commit. Nothing of it was stored.
var ErrNoRoom = errors.New("the queue has no room for this many messages at once")

var errNotSent = errors.New("not sent, since an earlier message was refused")

// Send stores messages in queue, in order. It returns one result a message; see Sender.Send.
func (c *Client) Send(ctx context.Context, queue string, messages []*Message) []error {
	return c.send(ctx, queue, messages, true, transactionBytes)
}

// send goes in steps of at most maxBytes, and stops at one that has a stepFailure.
func (c *Client) send(ctx context.Context, queue string, messages []*Message, inOrder bool, maxBytes int) []error {
	results := make([]error, len(messages))
	for done := 0; done < len(messages); {
		if c.sizeLimit.refuses(messages[done]) {
			results[done] = &UnsupportedError{Why: ErrOversize}
			done++
			continue
		}
		step := c.fitting(messages[done:], maxBytes)
		step = step[:min(len(step), c.BatchLimit(queue))]
		var stepResults []error
		err := c.WithSender(ctx, func(sender Sender) error {
			if inOrder && len(step) < sender.Server().MinOrderedBatch {
				step = step[:1]
			}
			stepResults = sender.Send(ctx, queue, step, inOrder)
			return stepFailure(stepResults)
		})
		if isHangUp(err) && stepResults != nil {
			// The broker read no further, so the rest go again.
			stepResults = stepResults[:slices.Index(stepResults, err)]
			err = c.learnSizeLimit(ctx, err, step[len(stepResults):])
		}
		if c.noteNoRoom(queue, len(step), err) {
			continue
		}
		done += copy(results[done:], stepResults)
		if err != nil {
			if errors.As(err, new(*RefusedError)) && slices.Contains(stepResults, nil) {
				err = errNotSent
			}
			FailUnanswered(results[done:], err)
			break
		}
	}
	return results
}

// stepFailure is the first result that may concern more than its own message.
func stepFailure(results []error) error {
	for _, err := range results {
		refusal, refused := errors.AsType[*RefusedError](err)
		if err != nil && !IsUnsupported(err) && (!refused || !refusal.OneMessage) {
			return err
		}
	}
	return nil
}

type batchLimit struct {
	messages int
	until    time.Time
}

// BatchLimit is the most messages to send to a queue at once. There is one if the queue has lately had no room.
func (c *Client) BatchLimit(queue string) int {
	if stored, found := c.batchLimits.Load(queue); found {
		if limit := stored.(batchLimit); time.Now().Before(limit.until) {
			return limit.messages
		}
		c.batchLimits.CompareAndDelete(queue, stored)
	}
	return math.MaxInt
}

func (c *Client) noteNoRoom(queue string, messages int, err error) bool {
	noRoom := errors.Is(err, ErrNoRoom)
	if noRoom {
		c.batchLimits.Store(queue, batchLimit{max(messages/8, 1), time.Now().Add(smallBatchesFor)})
	}
	return noRoom
}

// fitting returns the leading messages that fit in maxBytes and under the size limit, and at least one.
func (c *Client) fitting(messages []*Message, maxBytes int) []*Message {
	for i, message := range messages {
		maxBytes -= len(message.Body.Data) + messageOverhead
		if i > 0 && (maxBytes < 0 || c.sizeLimit.refuses(message)) {
			return messages[:i]
		}
	}
	return messages
}
