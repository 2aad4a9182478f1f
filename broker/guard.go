package broker

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
)

// ManagementAddress is where Artemis takes questions about itself.
const ManagementAddress = "activemq.management"

const (
	// settingsLifetime is how long an address's settings are trusted.
	settingsLifetime = 5 * time.Second
	// stateLifetime is how long a queue's state after one send stands for its state before the next.
	stateLifetime = 100 * time.Millisecond
	// defaultLastValueKey counts on a last-value queue for a message that lacks the queue's own key.
	defaultLastValueKey = "_AMQ_LVQ_NAME"
)

// Ask sends a question to ManagementAddress, and returns the answer.
type Ask func(ctx context.Context, question *Message) (*Message, error)

// Guard keeps one connection's sends from the places where Artemis would confirm and then drop them.
// A nil Guard, which is Classic's, lets everything through.
type Guard struct {
	ask Ask
	// retypes is set if the protocol turns properties into strings.
	retypes bool
	known   map[string]AddressSettings
	since   time.Time
	// last is the queue of the latest send, as it was at lastSeen.
	last     queueState
	lastSeen time.Time
}

// NewGuard asks a first question, to learn whether the account may.
func NewGuard(ctx context.Context, ask Ask, retypes bool) (*Guard, error) {
	g := &Guard{ask: ask, retypes: retypes}
	if _, err := g.settings(ctx, ManagementAddress); err != nil {
		return nil, err
	}
	return g, nil
}

// IsQualified reports whether a name is Artemis's address::queue.
func IsQualified(queue string) bool { return strings.Contains(queue, "::") }

// Send passes to send the messages that target will keep, with the routing type to use. It refuses the others.
func (g *Guard) Send(
	ctx context.Context, target string, messages []*Message, send func(routing string, kept []*Message) []error,
) []error {
	if g == nil {
		return send("", messages)
	}
	results := make([]error, len(messages))
	queue, err := g.checkQueue(ctx, target)
	if err == nil {
		err = g.checkMessages(ctx, target, queue, messages, results)
	}
	if err != nil || !slices.Contains(results, nil) {
		return FailUnanswered(results, err)
	}
	kept := make([]*Message, 0, len(messages))
	for i, message := range messages {
		if results[i] == nil {
			kept = append(kept, message)
		}
	}
	sent := send(queue.RoutingType, kept)
	if slices.Contains(sent, nil) {
		FailUnanswered(sent, g.checkUnchanged(ctx, queue))
	}
	for i := range results {
		if results[i] == nil {
			results[i], sent = sent[0], sent[1:]
		}
	}
	return results
}

// checkQueue refuses a queue that may drop whatever it is sent. It describes one that the send will create.
func (g *Guard) checkQueue(ctx context.Context, target string) (queueState, error) {
	address, _, qualified := strings.Cut(target, "::")
	settings, err := g.settings(ctx, address)
	queue := g.last
	if err == nil && (queue.Name != BareName(target) || time.Since(g.lastSeen) > stateLifetime) {
		queue, err = g.queue(ctx, target)
	}
	if err != nil {
		return queue, err
	}
	if !qualified {
		queue.RoutingType = "ANYCAST"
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
	case !queue.exists() && (qualified || !settings.AutoCreateQueues):
		// A send would make a subscription's queue anew, with nobody to read it.
		reason = "it does not exist"
	}
	if reason != "" {
		return queue, &RefusedError{Queue: target, Reason: reason}
	}
	return queue, nil
}

// checkMessages puts a refusal in results for each message that the queue would drop, or drop another for.
func (g *Guard) checkMessages(
	ctx context.Context, target string, queue queueState, messages []*Message, results []error,
) error {
	// waiting counts a last-value queue's messages, by the key's name and then its value.
	waiting := map[string]map[string]int{}
	for i, message := range messages {
		if queue.Filter != "" && !surelyMatches(queue.Filter, message.Properties, g.retypes) {
			reason := "it drops what does not match its filter, as this message may not: " + queue.Filter
			results[i] = &RefusedError{Queue: target, Reason: reason}
			continue
		}
		key := queue.lastValueKeyOf(message)
		if key == "" {
			continue
		}
		if waiting[key] == nil {
			var err error
			if waiting[key], err = g.countBy(ctx, queue, key); err != nil {
				return err
			}
		}
		value := message.Properties.Get(key).Text
		if waiting[key][value] > 0 {
			reason := "it is a last-value queue, and this message would replace one that has the same " + key
			results[i] = &RefusedError{Queue: target, Reason: reason}
		}
		waiting[key][value]++
	}
	return nil
}

// checkUnchanged finds a queue that began to drop messages during a send. Some may be stored, so that is no refusal.
func (g *Guard) checkUnchanged(ctx context.Context, before queueState) error {
	after, err := g.queue(ctx, before.Name)
	if err != nil {
		return fmt.Errorf("cannot tell whether %s kept what it was sent: %v", before.Name, err) //nolint:errorlint // no refusal
	}
	g.last, g.lastSeen = after, time.Now()
	if after.whyItDrops() != "" || after.exists() && after.Filter != before.Filter {
		return fmt.Errorf("%s changed during a send, and may have dropped it", before.Name)
	}
	return nil
}

func (g *Guard) settings(ctx context.Context, address string) (AddressSettings, error) {
	if time.Since(g.since) > settingsLifetime {
		g.known, g.since = map[string]AddressSettings{}, time.Now()
	}
	if settings, known := g.known[address]; known {
		return settings, nil
	}
	settings, err := call[AddressSettings](ctx, g, "broker", "getAddressSettingsAsJSON", jsonText(address))
	if err == nil {
		g.known[address] = settings
	}
	return settings, err
}

// operationError is Artemis's answer that it could not do what it was asked.
type operationError struct{ operation, reason string }

func (e *operationError) Error() string {
	return fmt.Sprintf("the broker's management failed at %s: %.300s", e.operation, e.reason)
}

// call runs a management operation whose result is JSON inside a string.
func call[Result any](
	ctx context.Context, g *Guard, resource, operation string, arguments ...string,
) (result Result, err error) {
	text, err := g.text(ctx, resource, operation, arguments...)
	if err != nil {
		return result, err
	}
	if err := json.Unmarshal([]byte(text), &result); err != nil {
		return result, fmt.Errorf("the broker's answer to %s: %w", operation, err)
	}
	return result, nil
}

// text runs a management operation whose result is a string or a number. Each argument is JSON.
func (g *Guard) text(ctx context.Context, resource, operation string, arguments ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, SilenceLimit)
	defer cancel()
	answer, err := g.ask(ctx, &Message{
		Priority: DefaultPriority, Body: Body{TextBody, []byte("[" + strings.Join(arguments, ",") + "]")},
		Properties: Properties{{"_AMQ_ResourceName", StringValue(resource)}, {"_AMQ_OperationName", StringValue(operation)}},
	})
	if err != nil {
		return "", fmt.Errorf("no answer from %s: %w", ManagementAddress, err)
	}
	if answer.Properties.Get("_AMQ_OperationSucceeded").Text != "true" {
		return "", &operationError{operation, string(answer.Body.Data)}
	}
	var results []json.RawMessage
	if json.Unmarshal(answer.Body.Data, &results) != nil || len(results) != 1 || string(results[0]) == "null" {
		return "", fmt.Errorf("the broker's answer to %s is not one result: %.100q", operation, answer.Body.Data)
	}
	var text string
	if json.Unmarshal(results[0], &text) != nil {
		text = string(results[0])
	}
	return text, nil
}

func jsonText(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}
