package openwire

import (
	"strconv"
	"strings"

	"redeliver/broker"
	"redeliver/broker/openwire/marshal"
)

// destinationPrefixes spell a destination, by its type from typeQueue on.
var destinationPrefixes = [...]string{"queue://", "topic://", "temp-queue://", "temp-topic://"}

// fields reads the fields of an arriving frame.
type fields struct{ marshal.Reader }

// open reads the start of a nested object, which must be null or of a type in the range.
func (f *fields) open(lowest, highest byte) (kind byte, present bool) {
	if !f.Bool() {
		return 0, false
	}
	kind = f.Byte()
	if kind < lowest || kind > highest {
		f.Fail(marshal.ErrMalformed)
	}
	return kind, f.Err == nil
}

func (f *fields) text() string {
	text, _ := f.OptionalText()
	return text
}

func (f *fields) header() broker.Value {
	if text, present := f.OptionalText(); present {
		return broker.StringValue(text)
	}
	return broker.Value{}
}

func (f *fields) skipText() {
	if f.Bool() {
		f.UTF()
	}
}

// destination returns kind 0 for null.
func (f *fields) destination() (kind byte, name string) {
	if kind, present := f.open(typeQueue, typeTempTopic); present {
		return kind, f.text()
	}
	return 0, ""
}

// consumerID returns the number that we gave the consumer.
func (f *fields) consumerID() int64 {
	if _, present := f.open(typeConsumerID, typeConsumerID); !present {
		return 0
	}
	f.skipText()
	f.Long()
	return f.Long()
}

func (f *fields) producerID() (connection []byte, session, number int64) {
	if _, present := f.open(typeProducerID, typeProducerID); !present {
		return nil, 0, 0
	}
	if f.Bool() {
		connection = f.UTF()
	}
	number = f.Long()
	return connection, f.Long(), number
}

// messageID returns the id as JMS spells it, and as an ack must repeat it.
func (f *fields) messageID() (string, object) {
	start := f.Rest
	if _, present := f.open(typeMessageID, typeMessageID); !present {
		f.Fail(marshal.ErrMalformed)
	}
	text, hasText := f.OptionalText()
	connection, session, producer := f.producerID()
	sequence := f.Long()
	f.Long()
	// A copy, since the frame may be large and the id outlives it.
	id := append(object{}, f.Since(start)...)
	if hasText {
		return broker.JMSID(text), id
	}
	parts := []string{string(marshal.FromJava(connection)), "", "", ""}
	for i, number := range []int64{session, producer, sequence} {
		parts[i+1] = strconv.FormatInt(number, 10)
	}
	return strings.Join(parts, ":"), id
}

func (f *fields) skipTransactionID() {
	switch kind, _ := f.open(typeLocalTransaction, typeXATransaction); kind {
	case typeLocalTransaction:
		f.Long()
		f.name(typeConnectionID)
	case typeXATransaction:
		f.Int()
		f.OptionalBytes()
		f.OptionalBytes()
	}
}

// name reads an object that is one string.
func (f *fields) name(kind byte) string {
	if _, present := f.open(kind, kind); present {
		return f.text()
	}
	return ""
}

func (f *fields) skipBrokerIDs() {
	if !f.Bool() {
		return
	}
	for count := f.Unsigned(2); count > 0 && f.Err == nil; count-- {
		f.name(typeBrokerID)
	}
}

// brokerError is a Java exception. Its class is only text to us.
type brokerError struct{ class, message string }

func (e *brokerError) Error() string {
	if e.message == "" {
		return e.class
	}
	return e.message
}

func (f *fields) exception() *brokerError {
	if !f.Bool() {
		return &brokerError{message: "the broker sent an error with no cause"}
	}
	return &brokerError{class: f.text(), message: f.text()}
}
