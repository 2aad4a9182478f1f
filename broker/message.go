package broker

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Limits on a message. One past them is left on the broker.
const (
	MaxMessageBytes = 64 << 20
	MaxProperties   = 900
)

// DefaultPriority is the priority of a message that states none.
const DefaultPriority = 4

// UserID names the one of Message.Extras that is JMSXUserID.
const UserID = ":user-id"

// Message is a JMS message, apart from the protocol that carried it.
type Message struct {
	// ID and Timestamp are those of the delivery; every send gets new ones.
	ID        string
	Timestamp time.Time
	// Number is Artemis's own for the delivered message, which only STOMP shows. It is not stored.
	Number string
	// FormerNumber is the one that it had before Artemis dead-lettered it. It is not stored.
	FormerNumber string
	// Expires is zero for a message that never does.
	Expires       time.Time
	Priority      uint8
	CorrelationID Value
	// ReplyTo is spelled queue://name, topic://name, or as its sender left it.
	ReplyTo       Value
	Type          Value
	GroupID       Value
	GroupSequence Value
	Properties    Properties
	// Extras are the AMQP fields and annotations that have no JMS name.
	Extras Properties
	Body   Body
}

// PlainID strips what brokers put in front of an AMQP producer's id, which differs with who is shown it.
func PlainID(id string) string {
	id = strings.TrimPrefix(id, "ID:")
	for _, prefix := range []string{"AMQP_NO_PREFIX:", "AMQP_UUID:", "AMQP_ULONG:"} {
		id = strings.TrimPrefix(id, prefix)
	}
	return id
}

var uuid = regexp.MustCompile(`^[[:xdigit:]]{8}(-?[[:xdigit:]]{4}){3}-?[[:xdigit:]]{12}$`)

// SameID reports whether two texts spell one id. A UUID may lack its dashes, and be in either case.
func SameID(a, b string) bool {
	a, b = PlainID(a), PlainID(b)
	if a == b {
		return a != ""
	}
	return strings.EqualFold(strings.ReplaceAll(a, "-", ""), strings.ReplaceAll(b, "-", "")) &&
		uuid.MatchString(a) && uuid.MatchString(b)
}

// BodyKind is a JMS message type. The numbers are stored.
type BodyKind uint8

// A BlobBody says where its content lies. Only OpenWire carries one.
const (
	TextBody BodyKind = iota + 1
	BytesBody
	MapBody
	StreamBody
	ObjectBody
	NoBody
	OtherBody
	BlobBody
)

func (k BodyKind) String() string {
	return nameOf(k, "unknown", "text", "bytes", "map", "stream", "object", "none", "amqp", "blob")
}

// Body is a message's content.
type Body struct {
	Kind     BodyKind
	Data     []byte
	Encoding Encoding
}

// Encoding says how a body's Data is written. The numbers are stored.
type Encoding uint8

const (
	// PlainEncoding is the content itself for text and bytes, and AMQP body sections for the other kinds.
	PlainEncoding Encoding = iota
	// These are the content of an OpenWire message as it came. An empty one is null.
	OpenWireEncoding
	OpenWireCompressed
)

// ValueKind is a JMS property type. The numbers are stored.
type ValueKind uint8

// An Opaque value has no JMS type; its Text holds its AMQP encoding. An OpenWireValue is the same for OpenWire.
const (
	Absent ValueKind = iota
	String
	Boolean
	Byte
	Short
	Int
	Long
	Float
	Double
	Null
	Opaque
	OpenWireValue
)

func (k ValueKind) String() string {
	return nameOf(k, "absent", "string", "boolean", "byte", "short", "int", "long", "float", "double", "null", "amqp",
		"openwire")
}

func nameOf[Kind ~uint8](kind Kind, names ...string) string {
	if int(kind) >= len(names) {
		return strconv.Itoa(int(kind))
	}
	return names[kind]
}

// Value is a typed header value, spelled so that it parses back exactly.
type Value struct {
	Kind ValueKind
	Text string
}

// StringValue returns text as a string header.
func StringValue(text string) Value { return Value{String, text} }

// IntValue returns n as an int header.
func IntValue(n int) Value { return Value{Int, strconv.Itoa(n)} }

// TimeValue returns t as a long header of milliseconds since 1970, as JMS writes times.
func TimeValue(t time.Time) Value { return Value{Long, strconv.FormatInt(t.UnixMilli(), 10)} }

// Present reports whether the message has this header.
func (v Value) Present() bool { return v.Kind != Absent }

// Encoded reports whether Text is a protocol's bytes.
func (v Value) Encoded() bool { return v.Kind == Opaque || v.Kind == OpenWireValue }

// Plain returns the value as readable text, or "" when it has none.
func (v Value) Plain() string {
	if v.Encoded() {
		return ""
	}
	return v.Text
}

// Time reads milliseconds since 1970. Zero, and what is not a number, give the zero time.
func (v Value) Time() time.Time {
	millis, err := strconv.ParseInt(v.Plain(), 10, 64)
	if err != nil {
		return time.Time{}
	}
	return TimeOf(millis)
}

// TimeOf converts a JMS time, in which 0 means none.
func TimeOf(millis int64) time.Time {
	if millis == 0 {
		return time.Time{}
	}
	return time.UnixMilli(millis)
}

// Millis is the inverse of TimeOf.
func Millis(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}

// Property is a named header.
type Property struct {
	Name  string
	Value Value
}

// Properties keeps headers in the order they came.
type Properties []Property

// Get returns the named value, or an absent one.
func (p Properties) Get(name string) Value {
	for _, property := range p {
		if property.Name == name {
			return property.Value
		}
	}
	return Value{}
}

// Set adds or replaces a value.
func (p *Properties) Set(name string, value Value) {
	p.Delete(name)
	*p = append(*p, Property{name, value})
}

// Delete removes the named values.
func (p *Properties) Delete(names ...string) {
	*p = slices.DeleteFunc(*p, func(property Property) bool { return slices.Contains(names, property.Name) })
}

// Take removes the named value and returns it.
func (p *Properties) Take(name string) Value {
	value := p.Get(name)
	if value.Present() {
		p.Delete(name)
	}
	return value
}

// Clone returns a copy whose headers can be changed. It shares the body.
func (m *Message) Clone() *Message {
	clone := *m
	clone.Properties = slices.Clone(m.Properties)
	clone.Extras = slices.Clone(m.Extras)
	return &clone
}

// HasOpenWire reports whether a part of the message is in OpenWire's encoding.
func (m *Message) HasOpenWire() bool {
	return m.Body.Encoding != PlainEncoding ||
		slices.ContainsFunc(m.Properties, func(p Property) bool { return p.Value.Kind == OpenWireValue })
}

// TooLarge reports whether the message is past a limit. Our own headers do not count, so that a
// message which was taken can also be sent.
func (m *Message) TooLarge() bool {
	count := len(m.Properties)
	for _, name := range ownHeaders {
		if count > MaxProperties && m.Properties.Get(name).Present() {
			count--
		}
	}
	return count > MaxProperties || len(m.Body.Data) > MaxMessageBytes
}

// Size is roughly the memory that the message takes.
func (m *Message) Size() int {
	const perMessage, perProperty = 400, 40
	size := perMessage + len(m.Body.Data)
	for _, list := range []Properties{m.Properties, m.Extras} {
		for _, property := range list {
			size += perProperty + len(property.Name) + len(property.Value.Text)
		}
	}
	return size
}
