// Package broker is what the rest of redeliver knows of a message broker: a Message that no protocol owns, and a
// Client that sends, consumes and browses. A Driver speaks one protocol, and a Dialect knows one broker. Callers
// ask what the pair can do, in Capabilities, and never which pair it is.
//
// A consumed message stays on the broker until it is acknowledged, and nothing here ever rejects one. A Delivery
// with a Problem cannot be acknowledged at all: the broker takes it back, whole, when the consumer closes or the
// process dies.
package broker
