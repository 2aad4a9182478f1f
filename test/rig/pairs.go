package rig

import (
	"slices"
	"testing"
)

// protocols lists each protocol, the brokers that speak it, and its URL. The suites take their pairs from here.
var protocols = []struct {
	name  string
	kinds []Kind
	url   func(*Broker) string
}{
	{"amqp", Kinds, func(b *Broker) string { return b.AMQPURL }},
	{"stomp", Kinds, func(b *Broker) string { return b.STOMPURL }},
	{"openwire", []Kind{Classic6, Classic5}, func(b *Broker) string { return b.JMSURL }},
}

// Protocols are those over which redeliver reaches a kind of broker.
func Protocols(kind Kind) (names []string) {
	for _, protocol := range protocols {
		if slices.Contains(protocol.kinds, kind) {
			names = append(names, protocol.name)
		}
	}
	return names
}

// URL is the broker's address for one of its Protocols.
func (b *Broker) URL(name string) string {
	for _, protocol := range protocols {
		if protocol.name == name {
			return protocol.url(b)
		}
	}
	return ""
}

// Pair is a kind of broker and one of its protocols.
type Pair struct {
	Kind     Kind
	Protocol string
}

// Pairs returns each of the kinds with each of its protocols.
func Pairs(kinds ...Kind) (pairs []Pair) {
	for _, kind := range kinds {
		for _, protocol := range Protocols(kind) {
			pairs = append(pairs, Pair{kind, protocol})
		}
	}
	return pairs
}

// PairsOver returns the pairs of those kinds that have one protocol.
func PairsOver(protocol string, kinds ...Kind) []Pair {
	return slices.DeleteFunc(Pairs(kinds...), func(pair Pair) bool { return pair.Protocol != protocol })
}

// EachPair runs a parallel subtest for each pair, with a name such as "artemis-amqp".
func EachPair(t *testing.T, pairs []Pair, test func(*testing.T, Pair)) {
	for _, pair := range pairs {
		t.Run(string(pair.Kind)+"-"+pair.Protocol, func(t *testing.T) {
			t.Parallel()
			test(t, pair)
		})
	}
}

// EachProtocol runs a parallel subtest for each protocol of a kind of broker, named after the protocol.
func EachProtocol(t *testing.T, kind Kind, test func(t *testing.T, protocol string)) {
	for _, protocol := range Protocols(kind) {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			test(t, protocol)
		})
	}
}
