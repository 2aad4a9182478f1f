package broker

import "strings"

// IsQualified reports whether a name is address::queue, which is one of an address's queues.
func IsQualified(name string) bool { return strings.Contains(name, "::") }

// BareName drops the address of an address::queue.
func BareName(name string) string {
	if _, queue, qualified := strings.Cut(name, "::"); qualified {
		return queue
	}
	return name
}

// AddressOf drops the queue of an address::queue.
func AddressOf(name string) string {
	address, _, _ := strings.Cut(name, "::")
	return address
}
