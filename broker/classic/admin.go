package classic

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"redeliver/broker"
	"redeliver/broker/jolokia"
)

type admin struct {
	jolokia *jolokia.Client
	// parts starts a pattern for the broker's parts. Its name is a wildcard, since only a pattern's answer is keyed
	// by object name.
	parts string
}

// FindAdmins returns the management of each Classic broker behind a URL, and nil for one that is a standby.
func FindAdmins(ctx context.Context, client *jolokia.Client) (admins []broker.Admin, err error) {
	found, err := jolokia.Search[struct{ Slave bool }](ctx, client, "*:type=Broker,brokerName=*", "Slave")
	for bean, state := range found {
		var active broker.Admin
		if !state.Slave {
			domain, _, _ := strings.Cut(bean, ":")
			active = admin{client, domain + ":type=Broker,brokerName=*,"}
		}
		admins = append(admins, active)
	}
	return admins, err
}

func (admin) Dialect() (broker.Dialect, error) { return Dialect{}, nil }

type queueAttributes struct {
	Name                                                                string
	QueueSize, InFlightCount, EnqueueCount, DequeueCount, ConsumerCount int
	MaxBrowsePageSize                                                   int
	Paused, UseCache                                                    bool
}

func (a queueAttributes) stats() broker.QueueStats {
	return broker.QueueStats{
		Name: a.Name, Depth: a.QueueSize, InFlight: a.InFlightCount, Enqueued: a.EnqueueCount, Dequeued: a.DequeueCount,
		Consumers: a.ConsumerCount, Paused: a.Paused, BrowseLimit: a.MaxBrowsePageSize, Cached: a.UseCache,
	}
}

func (a admin) search(ctx context.Context, name string) (map[string]queueAttributes, error) {
	return jolokia.Search[queueAttributes](ctx, a.jolokia, a.parts+"destinationType=Queue,destinationName="+name,
		"Name", "QueueSize", "InFlightCount", "EnqueueCount", "DequeueCount", "ConsumerCount", "MaxBrowsePageSize",
		"Paused", "UseCache")
}

var inObjectName = strings.NewReplacer(
	":", "_", ",", "_", "'", "_", `"`, "_", "\n", "_", "?", "&qe;", "=", "&amp;", "*", "&ast;")

func (a admin) find(ctx context.Context, name string) (bean string, stats broker.QueueStats, err error) {
	found, err := a.search(ctx, inObjectName.Replace(name))
	for bean, attributes := range found {
		if attributes.Name == name {
			return bean, attributes.stats(), nil
		}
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

func (a admin) Move(ctx context.Context, _ broker.Capabilities, from, to string, ids ...string) ([]string, error) {
	bean, _, err := a.find(ctx, from)
	if err != nil {
		return nil, err
	}
	return broker.MoveEach(ids, func(id string) (bool, error) {
		const operation = "moveMessageTo(java.lang.String,java.lang.String)"
		return jolokia.Exec[bool](ctx, a.jolokia, bean, operation, broker.JMSID(id), "queue://"+to)
	})
}

// Connections names each by its client id.
func (a admin) Connections(ctx context.Context, queue string) ([]broker.Connection, error) {
	ofQueue, err := a.subscriptions(ctx, queue)
	if err != nil {
		return nil, err
	}
	consumers, err := jolokia.Search[struct {
		ClientID, DestinationName string
		// Pending messages are assigned to the consumer, and not yet sent.
		DispatchedQueueSize, PendingQueueSize int
	}](ctx, a.jolokia, a.parts+"endpoint=Consumer,*",
		"ClientId", "DestinationName", "DispatchedQueueSize", "PendingQueueSize")
	if err != nil {
		return nil, err
	}
	clients, err := jolokia.Search[struct{ ClientID, RemoteAddress string }](ctx, a.jolokia,
		a.parts+"connectionViewType=clientId,*", "ClientId", "RemoteAddress")
	byID := map[string]broker.Connection{}
	for bean, client := range clients {
		byID[client.ClientID] = broker.Connection{RemoteAddress: client.RemoteAddress, Handle: bean}
	}
	var entries []broker.Connection
	for bean, consumer := range consumers {
		entry := byID[consumer.ClientID]
		entry.ID = consumer.ClientID
		if ofQueue[sortedKeys(bean)] {
			entry.Consumers, entry.Held = 1, consumer.DispatchedQueueSize+consumer.PendingQueueSize
		} else if !strings.HasPrefix(consumer.DestinationName, "ActiveMQ.Advisory.") {
			entry.OtherQueues = []string{consumer.DestinationName}
		}
		entries = append(entries, entry)
	}
	return broker.SumConnections(entries), err
}

// subscriptions returns the beans of a queue's consumers, those that read it through a wildcard included.
func (a admin) subscriptions(ctx context.Context, queue string) (map[string]bool, error) {
	bean, _, err := a.find(ctx, queue)
	if err != nil {
		return nil, err
	}
	type attributes struct{ Subscriptions []jolokia.ObjectName }
	found, err := jolokia.Read[attributes](ctx, a.jolokia, bean, "Subscriptions", "Name")
	beans := map[string]bool{}
	for _, subscription := range found.Subscriptions {
		beans[sortedKeys(string(subscription))] = true
	}
	return beans, err
}

// sortedKeys spells an object name in one way. Jolokia's order depends on how it was asked.
func sortedKeys(bean string) string {
	_, keys, _ := strings.Cut(bean, ":")
	return strings.Join(slices.Sorted(strings.SplitSeq(keys, ",")), ",")
}

func (a admin) Disconnect(ctx context.Context, connection broker.Connection) error {
	if connection.Handle == "" {
		return errors.New("the broker has no MBean for the connection of " + connection.ID)
	}
	_, err := jolokia.Exec[bool](ctx, a.jolokia, connection.Handle, "stop()")
	if errors.Is(err, jolokia.ErrNoBean) {
		return nil
	}
	return err
}
