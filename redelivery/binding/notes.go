package binding

import (
	"cmp"
	"context"
	"errors"
	"time"

	"redeliver/broker"
)

const (
	// noteGap is the silence that ends the reading of a queue's notes.
	noteGap     = 50 * time.Millisecond
	notesAtOnce = 100
	sendTimeout = 5 * time.Second
)

// notes reads a queue of small text messages. It consumes them, since not every connection can browse, and a browser
// sees nothing of a network's other brokers. It then replaces them with new ones, since a message that is handed back
// runs into limits on its deliveries, its age and its hops.
type notes struct {
	client   *broker.Client
	queue    string
	consumer broker.Consumer
	taken    []*broker.Delivery
}

func openNotes(ctx context.Context, client *broker.Client, queue string) (*notes, error) {
	consumer, err := client.Consume(ctx, broker.Subscription{Queues: []string{queue}})
	return &notes{client: client, queue: queue, consumer: consumer}, err
}

// take waits up to timeout for a first note, and takes those behind it too.
func (n *notes) take(ctx context.Context, timeout time.Duration) error {
	for ; ; timeout = noteGap {
		waiting, cancel := context.WithTimeout(ctx, timeout)
		deliveries, err := n.consumer.Next(waiting, notesAtOnce)
		cancel()
		if errors.Is(err, context.DeadlineExceeded) {
			return ctx.Err()
		}
		if err != nil {
			return err
		}
		n.taken = append(n.taken, deliveries...)
	}
}

// replace removes only what was taken before its send, so readers that work side by side never remove the last note.
func (n *notes) replace(ctx context.Context, texts ...string) error {
	if err := sendNotes(ctx, n.client, n.queue, texts...); err != nil {
		return err
	}
	return n.consumer.Ack(ctx, n.taken)
}

func (n *notes) close() { n.consumer.Close() }

func sendNotes(ctx context.Context, client *broker.Client, queue string, texts ...string) error {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	var messages []*broker.Message
	for _, text := range texts {
		body := broker.Body{Kind: broker.TextBody, Data: []byte(text)}
		messages = append(messages, &broker.Message{Priority: broker.DefaultPriority, Body: body})
	}
	if err := cmp.Or(client.Send(ctx, queue, messages)...); err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	return nil
}
