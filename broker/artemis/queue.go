package artemis

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"

	"redeliver/broker"
)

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
func (q queueState) lastValueKeyOf(message *broker.Message) string {
	switch {
	case !q.LastValue && q.LastValueKey == "":
		return ""
	case message.Properties.Get(q.LastValueKey).Present():
		return q.LastValueKey
	case message.Properties.Get(defaultLastValueKey).Present():
		return defaultLastValueKey
	}
	return ""
}

// queue asks for a list, since a question to the queue itself fails alike whether it is missing or the broker is
// unwell.
func (m *Management) queue(ctx context.Context, name string) (queueState, error) {
	name = broker.BareName(name)
	search := `{"field":"name","operation":"EQUALS","value":` + jsonText(name) + `}`
	const page, pageSize = "1", "100"
	list, err := call[struct{ Data []queueState }](ctx, m, "broker", "listQueues", jsonText(search), page, pageSize)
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
			queue.Enabled, err = m.text(ctx, "queue."+name, "isEnabled")
		}
		return queue, err
	}
	return queueState{}, fmt.Errorf("the broker's list of queues does not say whether %s exists", name)
}

// countBy counts the messages that wait in a queue, by the value of a property. Artemis reads only one page.
func (m *Management) countBy(ctx context.Context, queue queueState, property string) (map[string]int, error) {
	if !queue.exists() {
		return map[string]int{}, nil
	}
	settings, err := m.settings(ctx, queue.Address)
	if err != nil {
		return nil, err
	}
	counts, err := call[map[string]int](ctx, m, "queue."+queue.Name, "countMessages", jsonText(""), jsonText(property))
	total := 0
	for _, count := range counts {
		total += count
	}
	if total >= settings.ManagementBrowsePageSize {
		reason := "it is a last-value queue, too long to be searched for newer values; " +
			"raise management-browse-page-size"
		return nil, &broker.RefusedError{Queue: queue.Name, Reason: reason}
	}
	return counts, err
}

func (Dialect) QueueStats(ctx context.Context, client *broker.Client, name string) (broker.QueueStats, error) {
	var q queueState
	err := Manage(ctx, client, func(m *Management) (err error) {
		q, err = m.queue(ctx, name)
		return err
	})
	return broker.QueueStats{
		Name: q.Name, Depth: q.MessageCount, InFlight: q.DeliveringCount, Consumers: q.ConsumerCount,
		Killed: q.MessagesKilled,
	}, err
}

// SetAsideQueue returns a queue's dead-letter address if that holds messages, and Artemis has moved some of the
// queue's there.
func (d Dialect) SetAsideQueue(ctx context.Context, client *broker.Client, queue string) (where string, err error) {
	err = Manage(ctx, client, func(m *Management) error {
		settings, err := m.settings(ctx, queue)
		if err != nil || settings.DeadLetterAddress == "" {
			return err
		}
		spare, err := m.queue(ctx, settings.DeadLetterAddress)
		if err != nil || spare.MessageCount == 0 {
			return err
		}
		// The counter starts afresh with the broker, and the search covers only the first page.
		source, err := m.queue(ctx, queue)
		killed := source.MessagesKilled
		if killed == 0 && err == nil {
			killed, err = call[int](ctx, m, "queue."+spare.Name, "countMessages", jsonText(d.FailedIn(queue)))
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

// TypesInDelivery returns Artemis's type of each Core message that a queue's consumers hold, by Message.Number.
// It is empty while one has a property that is NaN or infinite: Artemis cannot list them until that one is taken.
func (m *Management) TypesInDelivery(ctx context.Context, queue string) (map[string]string, error) {
	// Not a struct, whose fields would also match a user's property called Type.
	type consumer struct{ Elements []map[string]json.RawMessage }
	consumers, err := call[[]consumer](ctx, m, "queue."+broker.BareName(queue), "listDeliveringMessagesAsJSON")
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

// CheckDeadLetterQueue makes sure that Artemis keeps what it dead-letters. It deletes a message that it fails to
// convert if no queue is bound to take it.
func (Dialect) CheckDeadLetterQueue(ctx context.Context, client *broker.Client, queue string) error {
	err := Manage(ctx, client, func(m *Management) error {
		address := broker.AddressOf(queue)
		if !broker.IsQualified(queue) {
			// A queue that does not exist has nothing to lose.
			state, err := m.queue(ctx, queue)
			if err != nil || !state.exists() {
				return err
			}
			address = state.Address
		}
		settings, err := m.settings(ctx, address)
		if err != nil {
			return err
		}
		if settings.DeadLetterAddress == "" {
			return &broker.ExposedError{Queue: queue, Why: errors.New("it has no dead-letter-address")}
		}
		bound, err := m.text(ctx, "broker", "listBindingsForAddress", jsonText(settings.DeadLetterAddress))
		if err == nil && bound == "" && !settings.AutoCreateDeadLetterResources {
			why := fmt.Errorf("its dead-letter address %s has no queue", settings.DeadLetterAddress)
			return &broker.ExposedError{Queue: queue, Why: why}
		}
		return err
	})
	if errors.Is(err, ErrManagementDenied) {
		return &broker.ExposedError{Queue: queue, Why: fmt.Errorf("its dead-letter address is unknown, as %w", err)}
	}
	return err
}
