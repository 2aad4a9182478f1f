package broker

import (
	"context"
	"hash/maphash"
	"slices"
	"sync"
)

// spread says over how many connections a send may go, and how few messages are worth one.
type spread struct{ connections, messages int }

var (
	// A broker that syncs once a message serves several connections with each sync.
	spreadSyncs = spread{8, 10}
	// One that syncs once a batch reads each connection with one thread.
	spreadThreads = spread{2, 100}
)

// SendAnyOrder is a faster Send that keeps order only within a message group.
func (c *Client) SendAnyOrder(ctx context.Context, queue string, messages []*Message) []error {
	over := spreadThreads
	if server := c.server.Load(); server != nil && server.SyncsEachSend {
		over = spreadSyncs
	}
	count := uint64(min(over.connections, len(messages)/over.messages))
	grouped := slices.ContainsFunc(messages, func(m *Message) bool { return m.GroupID.Present() })
	if count < 2 {
		return c.send(ctx, queue, messages, grouped, transactionBytes)
	}
	lanes := make([][]int, count)
	seed := maphash.MakeSeed()
	for i, message := range messages {
		lane := uint64(i)
		if message.GroupID.Present() {
			lane = maphash.String(seed, message.GroupID.Text)
		}
		lanes[lane%count] = append(lanes[lane%count], i)
	}
	results := make([]error, len(messages))
	var sending sync.WaitGroup
	for _, lane := range lanes {
		if len(lane) == 0 {
			continue
		}
		sending.Go(func() {
			share := make([]*Message, len(lane))
			for i, index := range lane {
				share[i] = messages[index]
			}
			for i, err := range c.send(ctx, queue, share, grouped, transactionBytes/len(lanes)) {
				results[lane[i]] = err
			}
		})
	}
	sending.Wait()
	return results
}
