package broker

import (
	"cmp"
	"slices"
)

// Connection is a client's connection, as management shows it from one queue that it consumes.
type Connection struct {
	ID            string `json:"id"`
	RemoteAddress string `json:"remote_address"`
	Consumers     int    `json:"consumers"`
	// Held counts the queue's messages that were sent to it and are not acknowledged.
	Held int `json:"held"`
	// OtherQueues are the other destinations that it consumes, which closing it would interrupt.
	OtherQueues []string `json:"other_queues"`
	// Handle belongs to the Admin.
	Handle string `json:"-"`
}

// SumConnections serves Admin.Connections. It adds up entries that each tell of one consumer.
func SumConnections(consumers []Connection) []Connection {
	byID := map[string]Connection{}
	for _, one := range consumers {
		sum := byID[one.ID]
		one.Consumers += sum.Consumers
		one.Held += sum.Held
		one.OtherQueues = append(sum.OtherQueues, one.OtherQueues...)
		byID[one.ID] = one
	}
	var connections []Connection
	for _, connection := range byID {
		if connection.Consumers > 0 {
			slices.Sort(connection.OtherQueues)
			connection.OtherQueues = slices.Compact(connection.OtherQueues)
			connections = append(connections, connection)
		}
	}
	slices.SortFunc(connections, func(a, b Connection) int { return cmp.Or(b.Held-a.Held, cmp.Compare(a.ID, b.ID)) })
	return connections
}
