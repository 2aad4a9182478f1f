package artemis

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"redeliver/broker"
)

// Send keeps messages from the places where Artemis would confirm and then drop them. It passes to send those that
// target will keep, with the routing type to use, and refuses the others.
func (m *Management) Send(
	ctx context.Context, target string, messages []*broker.Message,
	send func(routing string, kept []*broker.Message) []error,
) []error {
	results := make([]error, len(messages))
	queue, err := m.checkQueue(ctx, target)
	if err == nil {
		err = m.checkMessages(ctx, target, queue, messages, results)
	}
	if err != nil || !slices.Contains(results, nil) {
		return broker.FailUnanswered(results, err)
	}
	kept := make([]*broker.Message, 0, len(messages))
	for i, message := range messages {
		if results[i] == nil {
			kept = append(kept, message)
		}
	}
	sent := send(queue.RoutingType, kept)
	if slices.Contains(sent, nil) {
		broker.FailUnanswered(sent, m.checkUnchanged(ctx, queue))
	}
	for i := range results {
		if results[i] == nil {
			results[i], sent = sent[0], sent[1:]
		}
	}
	return results
}

// checkQueue refuses a queue that may drop whatever it is sent. It describes one that the send will create.
func (m *Management) checkQueue(ctx context.Context, target string) (queueState, error) {
	address, _, qualified := strings.Cut(target, "::")
	settings, err := m.settings(ctx, address)
	queue := m.last
	if err == nil && (queue.Name != broker.BareName(target) || time.Since(m.lastSeen) > stateLifetime) {
		queue, err = m.queue(ctx, target)
	}
	if err != nil {
		return queue, err
	}
	if !queue.exists() {
		queue.PurgeOnNoConsumers = settings.DefaultPurgeOnNoConsumers
		queue.LastValue, queue.LastValueKey = settings.DefaultLastValueQueue, settings.DefaultLastValueKey
	}
	reason := queue.whyItDrops()
	switch {
	case settings.Drops():
		reason = "when full it drops messages without a word; change its full policy from DROP to PAGE, BLOCK or FAIL"
	case queue.exists() && queue.Address != address:
		reason = fmt.Sprintf("it is bound to the address %s, so it must be named %[1]s::%s", queue.Address, queue.Name)
	case !qualified && queue.RoutingType == "MULTICAST":
		reason = fmt.Sprintf("it is a multicast queue, so it must be named %s::%s", queue.Address, queue.Name)
	case !queue.exists() && (qualified || !settings.AutoCreateQueues):
		// A send would make a subscription's queue anew, with nobody to read it.
		reason = "it does not exist"
	}
	if reason != "" {
		return queue, &broker.RefusedError{Queue: target, Reason: reason}
	}
	if !qualified {
		queue.RoutingType = "ANYCAST"
	}
	return queue, nil
}

// checkMessages puts a refusal in results for each message that the queue would drop, or drop another for.
func (m *Management) checkMessages(
	ctx context.Context, target string, queue queueState, messages []*broker.Message, results []error,
) error {
	// waiting counts a last-value queue's messages, by the key's name and then its value.
	waiting := map[string]map[string]int{}
	for i, message := range messages {
		if queue.Filter != "" && !surelyMatches(queue.Filter, message, m.retypes) {
			reason := "it drops what does not match its filter, as this message may not: " + queue.Filter
			results[i] = &broker.RefusedError{Queue: target, Reason: reason, OneMessage: true}
			continue
		}
		key := queue.lastValueKeyOf(message)
		if key == "" {
			continue
		}
		if waiting[key] == nil {
			var err error
			if waiting[key], err = m.countBy(ctx, queue, key); err != nil {
				return err
			}
		}
		value := message.Properties.Get(key).Text
		if waiting[key][value] > 0 {
			reason := "it is a last-value queue, and this message would replace one that has the same " + key
			results[i] = &broker.RefusedError{Queue: target, Reason: reason, OneMessage: true}
		}
		waiting[key][value]++
	}
	return nil
}

// checkUnchanged finds a queue that began to drop messages during a send. Some may be stored, so that is no refusal.
func (m *Management) checkUnchanged(ctx context.Context, before queueState) error {
	after, err := m.queue(ctx, before.Name)
	if err != nil {
		//nolint:errorlint // The cause must not pass for a refusal.
		return fmt.Errorf("cannot tell whether %s kept what it was sent: %v", before.Name, err)
	}
	m.last, m.lastSeen = after, time.Now()
	if after.whyItDrops() != "" || after.exists() && after.Filter != before.Filter {
		return fmt.Errorf("%s changed during a send, and may have dropped it", before.Name)
	}
	return nil
}
