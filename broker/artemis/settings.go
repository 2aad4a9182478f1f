package artemis

import (
	"cmp"
	"encoding/json"
	"slices"
)

// AddressSettings are what Artemis applies to an address.
type AddressSettings struct {
	DeadLetterAddress             string
	AutoCreateDeadLetterResources bool
	MaxDeliveryAttempts           int
	ExpiryDelay                   int
	MaxExpiryDelay                int
	AddressFullMessagePolicy      string
	PageFullMessagePolicy         string
	DiskFullMessagePolicy         string
	AutoCreateQueues              bool
	DefaultPurgeOnNoConsumers     bool
	DefaultLastValueQueue         bool
	DefaultLastValueKey           string
	ManagementBrowsePageSize      int
}

// UnmarshalJSON reads Artemis's JSON, which leaves out what was never set.
func (s *AddressSettings) UnmarshalJSON(data []byte) error {
	type fields AddressSettings
	read := struct {
		fields
		// These are the names before Artemis 2.32.
		DLA            string
		LastValueQueue bool
	}{fields: fields{
		MaxDeliveryAttempts: 10, ExpiryDelay: -1, MaxExpiryDelay: -1, AutoCreateQueues: true, ManagementBrowsePageSize: 200,
	}}
	err := json.Unmarshal(data, &read)
	*s = AddressSettings(read.fields)
	s.DeadLetterAddress = cmp.Or(s.DeadLetterAddress, read.DLA)
	s.DefaultLastValueQueue = s.DefaultLastValueQueue || read.LastValueQueue
	return err
}

// Drops reports whether the address, once it or the disk is full, confirms a send and keeps nothing.
func (s AddressSettings) Drops() bool {
	return slices.Contains([]string{s.AddressFullMessagePolicy, s.PageFullMessagePolicy, s.DiskFullMessagePolicy}, "DROP")
}
