package broker

import (
	"context"
	"errors"
	"slices"
	"time"
)

// Classic counts a transaction's messages against their queue's memory limit before any can be consumed,
// so one that is larger than the limit waits for ever.
const (
	// transactionBytes fits under the common limit of 1 MB, with Classic's overhead on each message.
	transactionBytes = 640 << 10
	messageOverhead  = 1400
	// FitTimeout is how long several messages may wait for room before they are withdrawn.
	FitTimeout = 5 * time.Second
	// narrowFor is how long a queue then gets its messages one by one.
	narrowFor = time.Minute
	// WorthATransaction is the fewest messages that make up for a transaction's two round trips over AMQP.
	WorthATransaction = 10
)

// ErrNoRoom is a transaction that was withdrawn before its commit. Nothing of it was stored.
var ErrNoRoom = errors.New("the queue has no room for this many messages at once")

// Send stores messages in queue, in order. It returns one result a message; see Sender.Send.
func (c *Client) Send(ctx context.Context, queue string, messages []*Message) []error {
	return c.send(ctx, queue, messages, true, transactionBytes)
}

// send goes in steps of at most room bytes, and stops at one that fails.
func (c *Client) send(ctx context.Context, queue string, messages []*Message, inOrder bool, room int) []error {
	results := make([]error, len(messages))
	for done := 0; done < len(messages); {
		if c.isNarrow(queue) {
			room = 0
		}
		if c.sizeLimit.refuses(messages[done]) {
			results[done] = &UncarriableError{Why: errOversize}
			done++
			continue
		}
		batch := c.fitting(messages[done:], room)
		step := c.sendOnce(ctx, queue, batch, inOrder)
		failure := FirstFailure(step)
		if isHangUp(failure) {
			// The broker read no further, so the rest go again.
			step = step[:slices.Index(step, failure)]
			failure = c.learnSizeLimit(ctx, failure, batch[len(step):])
		}
		if errors.Is(failure, ErrNoRoom) {
			c.narrow.Store(queue, time.Now())
			continue
		}
		if done += copy(results[done:], step); failure != nil {
			FailUnanswered(results[done:], failure)
			break
		}
	}
	return results
}

func (c *Client) isNarrow(queue string) bool {
	since, narrow := c.narrow.Load(queue)
	return narrow && (time.Since(since.(time.Time)) < narrowFor || !c.narrow.CompareAndDelete(queue, since))
}

// fitting returns the leading messages that fit in room and under the size limit, and at least one.
func (c *Client) fitting(messages []*Message, room int) []*Message {
	for i, message := range messages {
		room -= len(message.Body.Data) + messageOverhead
		if i > 0 && (room < 0 || c.sizeLimit.refuses(message)) {
			return messages[:i]
		}
	}
	return messages
}

func (c *Client) sendOnce(ctx context.Context, queue string, messages []*Message, inOrder bool) []error {
	sender, err := c.borrow(ctx)
	if err != nil {
		return FailUnanswered(make([]error, len(messages)), err)
	}
	defer c.giveBack(sender)
	return sender.Send(ctx, queue, messages, inOrder)
}
