package artemis

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"redeliver/broker"
	"redeliver/broker/jolokia"
)

type admin struct {
	jolokia *jolokia.Client
	// bean is the broker's object name, which starts those of its parts.
	bean string
}

// FindAdmins returns the management of each Artemis broker behind a URL, and nil for one that is a standby.
func FindAdmins(ctx context.Context, client *jolokia.Client) (admins []broker.Admin, err error) {
	found, err := jolokia.Search[struct{ Active bool }](ctx, client, "*:broker=*", "Active")
	for bean, state := range found {
		var active broker.Admin
		if state.Active {
			active = admin{client, bean}
		}
		admins = append(admins, active)
	}
	return admins, err
}

func adminOf(ctx context.Context, client *broker.Client) (admin, error) {
	found := client.Admin(ctx)
	dialect, err := found.Dialect()
	ours, isOurs := found.(admin)
	if err == nil && !isOurs {
		err = errors.New("management belongs to another broker, which is " + dialect.Name())
	}
	return ours, err
}

func (admin) Dialect() (broker.Dialect, error) { return Dialect{}, nil }

type queueAttributes struct {
	Name, Address, RoutingType, Filter                  string
	MessageCount, DeliveringCount, ConsumerCount        int
	MessagesAdded, MessagesAcknowledged, MessagesKilled int
	Paused, Enabled, PurgeOnNoConsumers                 bool
}

func (a queueAttributes) stats() broker.QueueStats {
	return broker.QueueStats{
		Name: a.Name, Depth: a.MessageCount, InFlight: a.DeliveringCount, Consumers: a.ConsumerCount,
		Enqueued: a.MessagesAdded, Dequeued: a.MessagesAcknowledged + a.MessagesKilled, Killed: a.MessagesKilled,
		Paused: a.Paused, Address: a.Address, Multicast: a.RoutingType == "MULTICAST", Filter: a.Filter,
		Disabled: !a.Enabled, PurgeOnNoConsumers: a.PurgeOnNoConsumers,
	}
}

func (a admin) search(ctx context.Context, name string) (map[string]queueAttributes, error) {
	pattern := a.bean + ",component=addresses,address=*,subcomponent=queues,routing-type=*,queue=" + name
	return jolokia.Search[queueAttributes](ctx, a.jolokia, pattern,
		"Name", "Address", "RoutingType", "Filter", "Paused", "Enabled", "PurgeOnNoConsumers",
		"MessageCount", "DeliveringCount", "ConsumerCount", "MessagesAdded", "MessagesAcknowledged", "MessagesKilled")
}

var inObjectName = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "*", `\*`, "?", `\?`, "\n", `\n`)

func (a admin) find(ctx context.Context, name string) (bean string, stats broker.QueueStats, err error) {
	name = broker.BareName(name)
	found, err := a.search(ctx, `"`+inObjectName.Replace(name)+`"`)
	for bean, attributes := range found {
		return bean, attributes.stats(), nil
	}
	if err == nil {
		err = fmt.Errorf("%w: %s", broker.ErrNoQueue, name)
	}
	return "", stats, err
}

func (a admin) Queue(ctx context.Context, name string) (broker.QueueStats, error) {
	_, stats, err := a.find(ctx, name)
	return stats, err
}

func (a admin) Queues(ctx context.Context) (map[string]broker.QueueStats, error) {
	found, err := a.search(ctx, "*")
	queues := make(map[string]broker.QueueStats, len(found))
	for _, attributes := range found {
		queues[attributes.Name] = attributes.stats()
	}
	return queues, err
}

func (a admin) Move(ctx context.Context, seenBy broker.Capabilities, from, to string, ids ...string) ([]string, error) {
	bean, _, err := a.find(ctx, from)
	if err == nil {
		err = a.ensureQueue(ctx, to)
	}
	if err != nil {
		return nil, err
	}
	return broker.MoveEach(ids, func(id string) (bool, error) {
		if _, err := strconv.ParseUint(id, 10, 64); err == nil && seenBy.ShowsNumbers {
			return jolokia.Exec[bool](ctx, a.jolokia, bean, "moveMessage(long,java.lang.String)", id, to)
		}
		const operation = "moveMessages(int,java.lang.String,java.lang.String,boolean,int)"
		const flushEvery, rejectDuplicates, most = "1", "false", "1"
		userIDs := broker.QuoteList(broker.JMSID(id), broker.JMSID(broker.PlainID(id)))
		filter := fmt.Sprintf("AMQUserID IN %s OR %s = %s", userIDs, NativeID, broker.Quote(id))
		moved, err := jolokia.Exec[int](ctx, a.jolokia, bean, operation, flushEvery, filter, to, rejectDuplicates, most)
		return moved > 0, err
	})
}

func (a admin) ensureQueue(ctx context.Context, name string) error {
	if _, err := a.Queue(ctx, name); !errors.Is(err, broker.ErrNoQueue) {
		return err
	}
	settings, _ := json.Marshal(map[string]string{
		"name": name, "address": name, "routing-type": "ANYCAST", "durable": "true", "auto-create-address": "true",
	})
	_, err := jolokia.Exec[string](ctx, a.jolokia, a.bean,
		"createQueue(java.lang.String,boolean)", string(settings), "true")
	return err
}

// Connections names each by its connection id.
func (a admin) Connections(ctx context.Context, queue string) ([]broker.Connection, error) {
	found, err := a.Queue(ctx, queue)
	if err != nil {
		return nil, err
	}
	consumers, err := execJSON[[]struct {
		ConnectionID, QueueName string
		BrowseOnly              bool
		DeliveringCount         int
	}](ctx, a, "listAllConsumersAsJSON()")
	if err != nil {
		return nil, err
	}
	clients, err := execJSON[[]struct{ ConnectionID, ClientAddress string }](ctx, a, "listConnectionsAsJSON()")
	addresses := map[string]string{}
	for _, client := range clients {
		addresses[client.ConnectionID] = client.ClientAddress
	}
	var entries []broker.Connection
	for _, consumer := range consumers {
		entry := broker.Connection{ID: consumer.ConnectionID, RemoteAddress: addresses[consumer.ConnectionID]}
		switch {
		case consumer.BrowseOnly:
		case consumer.QueueName == found.Name:
			entry.Consumers, entry.Held = 1, consumer.DeliveringCount
		default:
			entry.OtherQueues = []string{consumer.QueueName}
		}
		entries = append(entries, entry)
	}
	return broker.SumConnections(entries), err
}

func (a admin) Disconnect(ctx context.Context, connection broker.Connection) error {
	_, err := jolokia.Exec[bool](ctx, a.jolokia, a.bean, "closeConnectionWithID(java.lang.String)", connection.ID)
	return err
}

// settingsOf asks management for the settings of an address, which need not exist.
func settingsOf(ctx context.Context, client *broker.Client, address string) (AddressSettings, error) {
	a, err := adminOf(ctx, client)
	if err != nil {
		return AddressSettings{}, err
	}
	return execJSON[AddressSettings](ctx, a, "getAddressSettingsAsJSON(java.lang.String)", address)
}

func (Dialect) CheckHandBack(ctx context.Context, client *broker.Client, queue string) error {
	settings, err := settingsOf(ctx, client, queue)
	if err == nil && settings.MaxDeliveryAttempts > 0 {
		err = fmt.Errorf("%s needs max-delivery-attempts -1; see redeliver doctor", queue)
	}
	return err
}

// execJSON calls an operation that answers with JSON inside a string.
func execJSON[Result any](ctx context.Context, a admin, operation string, arguments ...string) (Result, error) {
	var result Result
	text, err := jolokia.Exec[string](ctx, a.jolokia, a.bean, operation, arguments...)
	if err == nil {
		err = json.Unmarshal([]byte(text), &result)
	}
	return result, err
}
