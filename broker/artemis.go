package broker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// BareName drops the address of an Artemis address::queue.
func BareName(name string) string {
	if _, queue, qualified := strings.Cut(name, "::"); qualified {
		return queue
	}
	return name
}

// Figures are what Artemis says of a queue. They are zero for a missing one.
type Figures struct {
	// Depth includes InFlight.
	Depth, InFlight int
	Consumers       int
	// Killed counts what the broker has taken out for the dead-letter address.
	Killed int
}

// queueState is a row of Artemis's list of queues. A missing queue has only a Name.
type queueState struct {
	Name, Address, RoutingType, Filter, LastValueKey string
	// Enabled is empty where the broker is too old to list it.
	Enabled                                                      string
	PurgeOnNoConsumers, LastValue                                bool `json:",string"`
	MessageCount, DeliveringCount, ConsumerCount, MessagesKilled int  `json:",string"`
}

func (q queueState) exists() bool { return q.Address != "" }

// whyItDrops is "" for a queue that takes messages at present.
func (q queueState) whyItDrops() string {
	switch {
	case q.Enabled == "false":
		return "it is disabled, and drops what it is sent"
	case q.PurgeOnNoConsumers && q.ConsumerCount == 0:
		return "it has purge-on-no-consumers and no consumer, so it drops what it is sent"
	}
	return ""
}

// lastValueKeyOf names the property by which a message would replace another in the queue, or is "".
func (q queueState) lastValueKeyOf(m *Message) string {
	switch {
	case !q.LastValue && q.LastValueKey == "":
		return ""
	case m.Properties.Get(q.LastValueKey).Present():
		return q.LastValueKey
	case m.Properties.Get(defaultLastValueKey).Present():
		return defaultLastValueKey
	}
	return ""
}

// queue asks for a list, since a question to the queue itself fails alike whether it is missing or the broker is unwell.
func (g *Guard) queue(ctx context.Context, name string) (queueState, error) {
	name = BareName(name)
	search := `{"field":"name","operation":"EQUALS","value":` + jsonText(name) + `}`
	const page, pageSize = "1", "100"
	list, err := call[struct{ Data []queueState }](ctx, g, "broker", "listQueues", jsonText(search), page, pageSize)
	if err != nil {
		return queueState{}, err
	}
	if list.Data != nil && len(list.Data) == 0 {
		return queueState{Name: name}, nil
	}
	for _, queue := range list.Data {
		if queue.Name != name || !queue.exists() {
			continue
		}
		if queue.Enabled == "" {
			queue.Enabled, err = g.text(ctx, "queue."+name, "isEnabled")
		}
		return queue, err
	}
	return queueState{}, fmt.Errorf("the broker's list of queues does not say whether %s exists", name)
}

// countBy counts the messages that wait in a queue, by the value of a property. Artemis reads only one page.
func (g *Guard) countBy(ctx context.Context, queue queueState, property string) (map[string]int, error) {
	if !queue.exists() {
		return map[string]int{}, nil
	}
	settings, err := g.settings(ctx, queue.Address)
	if err != nil {
		return nil, err
	}
	counts, err := call[map[string]int](ctx, g, "queue."+queue.Name, "countMessages", jsonText(""), jsonText(property))
	total := 0
	for _, count := range counts {
		total += count
	}
	if total >= settings.ManagementBrowsePageSize {
		reason := "it is a last-value queue, too long to be searched for newer values; raise management-browse-page-size"
		return nil, &RefusedError{Queue: queue.Name, Reason: reason}
	}
	return counts, err
}

// Figures asks Artemis about a queue, with no need for Jolokia.
func (c *Client) Figures(ctx context.Context, queue string) (figures Figures, err error) {
	err = c.withGuard(ctx, func(g *Guard) error {
		q, err := g.queue(ctx, queue)
		figures = Figures{Depth: q.MessageCount, InFlight: q.DeliveringCount, Consumers: q.ConsumerCount, Killed: q.MessagesKilled}
		return err
	})
	return figures, err
}

// SetAside returns a queue's dead-letter address if that holds messages, and Artemis has moved some of the queue's there.
func (c *Client) SetAside(ctx context.Context, queue string) (where string, err error) {
	err = c.withGuard(ctx, func(g *Guard) error {
		settings, err := g.settings(ctx, queue)
		if err != nil || settings.DeadLetterAddress == "" {
			return err
		}
		spare, err := g.queue(ctx, settings.DeadLetterAddress)
		if err != nil || spare.MessageCount == 0 {
			return err
		}
		// The counter starts afresh with the broker, and the search covers only the first page.
		source, err := g.queue(ctx, queue)
		killed := source.MessagesKilled
		if killed == 0 && err == nil {
			killed, err = call[int](ctx, g, "queue."+spare.Name, "countMessages", jsonText("_AMQ_ORIG_QUEUE = "+Quote(queue)))
		}
		if killed > 0 {
			where = spare.Name
		}
		return err
	})
	return where, err
}

// notFinite finds Java's complaints about a number that JSON cannot hold.
var notFinite = regexp.MustCompile(`(?i)\bNaN\b|isNaN|infinit|Character [NI] `)

// typesInDelivery returns Artemis's type of each Core message that a queue's consumers hold, by Message.Number.
// It is empty while one has a property that is NaN or infinite: Artemis cannot list them until that one is taken.
func (g *Guard) typesInDelivery(ctx context.Context, queue string) (map[string]string, error) {
	// Not a struct, whose fields would also match a user's property called Type.
	type consumer struct{ Elements []map[string]json.RawMessage }
	consumers, err := call[[]consumer](ctx, g, "queue."+BareName(queue), "listDeliveringMessagesAsJSON")
	if failed, is := errors.AsType[*operationError](err); is && notFinite.MatchString(failed.reason) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	types := map[string]string{}
	for _, consumer := range consumers {
		for _, message := range consumer.Elements {
			types[string(message["messageID"])] = string(message["type"])
		}
	}
	return types, nil
}
