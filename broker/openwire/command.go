package openwire

import (
	"cmp"
	"encoding/binary"

	"redeliver/broker/openwire/marshal"
)

// The types of commands, and of the objects in them.
const (
	typeWireFormatInfo    = 1
	typeBrokerInfo        = 2
	typeConnectionInfo    = 3
	typeSessionInfo       = 4
	typeConsumerInfo      = 5
	typeProducerInfo      = 6
	typeTransactionInfo   = 7
	typeDestinationInfo   = 8
	typeKeepAlive         = 10
	typeShutdown          = 11
	typeRemoveInfo        = 12
	typeFlush             = 15
	typeConnectionError   = 16
	typeConsumerControl   = 17
	typePull              = 20
	typeDispatch          = 21
	typeAck               = 22
	typeMessage           = 23
	typeResponse          = 30
	typeExceptionResponse = 31

	typeQueue     = 100
	typeTopic     = 101
	typeTempQueue = 102
	typeTempTopic = 103

	typeMessageID        = 110
	typeLocalTransaction = 111
	typeXATransaction    = 112
	typeConnectionID     = 120
	typeSessionID        = 121
	typeConsumerID       = 122
	typeProducerID       = 123
	typeBrokerID         = 124
)

const (
	sizeBytes = 4
	// A frame is its size, its type, a command id, and whether an answer is wanted.
	commandIDOffset = sizeBytes + 1
)

// object is a nested value as it is written, from its presence byte on. A nil one is null.
type object []byte

// command is a frame that is being written. It keeps its first error.
type command struct {
	bytes []byte
	err   error
}

func newCommand(kind byte) *command { return newCommandOfSize(kind, 128) }

func newCommandOfSize(kind byte, size int) *command {
	c := &command{bytes: make([]byte, 0, size)}
	return c.int(0).byte(kind).int(0).bool(false)
}

func newObject(kind byte) *command { return (&command{}).bool(true).byte(kind) }

// frame returns the command with its size filled in.
func (c *command) frame() []byte {
	binary.BigEndian.PutUint32(c.bytes, uint32(len(c.bytes)-sizeBytes))
	return c.bytes
}

func (c *command) askAnswer(id int) *command {
	binary.BigEndian.PutUint32(c.bytes[commandIDOffset:], uint32(id))
	c.bytes[commandIDOffset+4] = 1
	return c
}

func (c *command) raw(content []byte) *command {
	c.bytes = append(c.bytes, content...)
	return c
}

func (c *command) number(n uint64, width int) *command {
	c.bytes = marshal.AppendUnsigned(c.bytes, n, width)
	return c
}

func (c *command) byte(b byte) *command  { return c.number(uint64(b), 1) }
func (c *command) int(n int) *command    { return c.number(uint64(n), 4) }
func (c *command) long(n int64) *command { return c.number(uint64(n), 8) }

func (c *command) bool(truth bool) *command {
	if truth {
		return c.byte(1)
	}
	return c.byte(0)
}

// unset writes so many fields that are null or false.
func (c *command) unset(fields int) *command { return c.raw(make([]byte, fields)) }

func (c *command) object(value object) *command {
	if value == nil {
		return c.unset(1)
	}
	return c.raw(value)
}

// text writes "" as null.
func (c *command) text(text string) *command { return c.optionalText(text, text != "") }

func (c *command) optionalText(text string, present bool) *command {
	if !present {
		return c.unset(1)
	}
	var err error
	c.bytes, err = marshal.AppendUTF(c.bool(true).bytes, text)
	c.err = cmp.Or(c.err, err)
	return c
}

func (c *command) optionalBytes(content []byte) *command {
	if content == nil {
		return c.unset(1)
	}
	return c.bool(true).int(len(content)).raw(content)
}

func queueNamed(name string) object { return newObject(typeQueue).text(name).bytes }
