package rig

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Body is a JMS message type.
type Body string

const (
	TextBody   Body = "text"
	BytesBody  Body = "bytes"
	MapBody    Body = "map"
	StreamBody Body = "stream"
	ObjectBody Body = "object"
	NoBody     Body = "none"
	// BlobBody is Classic's alone. Text is its URL.
	BlobBody Body = "blob"
)

// Message is a message as a JMS client sends or sees it. The zero value is an empty, persistent TextMessage.
// Destinations are a queue's name, or "topic://name".
type Message struct {
	Body     Body             `json:"body"`
	Text     string           `json:"text,omitempty"`
	NullText bool             `json:"nullText,omitempty"`
	Bytes    []byte           `json:"bytes,omitempty"`
	Map      map[string]Value `json:"map,omitempty"`
	Stream   []Value          `json:"stream,omitempty"`
	Object   Value            `json:"object,omitzero"`

	Properties    map[string]Value `json:"properties,omitempty"`
	Priority      *int             `json:"priority"` // nil is sent as 4
	NonPersistent bool             `json:"nonPersistent,omitempty"`
	Group         string           `json:"group,omitempty"`
	GroupSeq      int              `json:"groupSeq,omitempty"`
	ReplyTo       string           `json:"replyTo,omitempty"`
	CorrelationID string           `json:"correlationId,omitempty"`
	Type          string           `json:"type,omitempty"`

	// For sending only.
	TTL         time.Duration `json:"ttlNanos,omitempty"`
	NoTimestamp bool          `json:"noTimestamp,omitempty"`
	// Compressed applies to all messages of one Send. Artemis compresses only those over 100 KiB.
	Compressed bool `json:"compressed,omitempty"`

	// Set by the client or the broker. Times are Unix milliseconds.
	ID              string `json:"id,omitempty"`
	Destination     string `json:"destination,omitempty"`
	Timestamp       int64  `json:"timestamp,omitempty"`
	Expiration      int64  `json:"expiration,omitempty"`
	Redelivered     bool   `json:"redelivered,omitempty"`
	DeliveryCount   int    `json:"deliveryCount,omitempty"`
	StillCompressed bool   `json:"stillCompressed,omitempty"` // Classic only
	Unreadable      string `json:"unreadable,omitempty"`      // why the client could not read the body
}

// Text is a TextMessage.
func Text(text string) Message { return Message{Body: TextBody, Text: text} }

// With returns a copy that has one more property.
func (m Message) With(name string, value Value) Message {
	properties := map[string]Value{}
	maps.Copy(properties, m.Properties)
	properties[name] = value
	m.Properties = properties
	return m
}

// Failing returns a copy that the judge's consumers fail n times, or Always, whatever their own FailFirst.
func (m Message) Failing(n int) Message { return m.With("failFirst", Int(int32(n))) }

// Property is a property's value as text, or "" if there is none.
func (m Message) Property(name string) string { return m.Properties[name].Text }

func (m Message) withDefaults() Message {
	if m.Body == "" {
		m.Body = TextBody
	}
	if m.Priority == nil {
		m.Priority = new(4)
	}
	return m
}

// Diff lists how got differs from want, one line each, in all that a retry must keep. It leaves out
// the named properties, and what is new with every send: id, timestamp, destination and redelivery headers.
func Diff(want, got Message, ignoredProperties ...string) []string {
	want, got = want.withDefaults(), got.withDefaults()
	var lines []string
	differ := func(name string, same bool, want, got any) {
		if !same {
			lines = append(lines, fmt.Sprintf("%s: want %.200s, got %.200s", name, fmt.Sprint(want), fmt.Sprint(got)))
		}
	}
	compare := func(name string, want, got any) { differ(name, want == got, want, got) }
	compareAll := func(kind string, want, got map[string]Value, ignored []string) {
		names := slices.AppendSeq(slices.Collect(maps.Keys(want)), maps.Keys(got))
		slices.Sort(names)
		for _, name := range slices.Compact(names) {
			if !slices.Contains(ignored, name) {
				compare(kind+" "+name, want[name], got[name])
			}
		}
	}
	compare("body", want.Body, got.Body)
	compare("unreadable", want.Unreadable, got.Unreadable)
	compare("text", want.Text, got.Text)
	compare("null text", want.NullText, got.NullText)
	differ("bytes", bytes.Equal(want.Bytes, got.Bytes), want.Bytes, got.Bytes)
	compareAll("map entry", want.Map, got.Map, nil)
	differ("stream", slices.Equal(want.Stream, got.Stream), want.Stream, got.Stream)
	compare("object", want.Object, got.Object)
	compareAll("property", want.Properties, got.Properties, ignoredProperties)
	compare("priority", *want.Priority, *got.Priority)
	compare("non-persistent", want.NonPersistent, got.NonPersistent)
	compare("group", want.Group, got.Group)
	compare("group sequence", want.GroupSeq, got.GroupSeq)
	compare("reply-to", want.ReplyTo, got.ReplyTo)
	compare("correlation id", want.CorrelationID, got.CorrelationID)
	compare("type", want.Type, got.Type)
	compare("expiration", want.Expiration, got.Expiration)
	return lines
}

// Value is a Java value with its type. Values compare with ==.
type Value struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

func String(v string) Value  { return Value{"string", v} }
func Bool(v bool) Value      { return Value{"boolean", strconv.FormatBool(v)} }
func Byte(v int8) Value      { return Value{"byte", fmt.Sprint(v)} }
func Short(v int16) Value    { return Value{"short", fmt.Sprint(v)} }
func Int(v int32) Value      { return Value{"int", fmt.Sprint(v)} }
func Long(v int64) Value     { return Value{"long", fmt.Sprint(v)} }
func Float(v float32) Value  { return Value{"float", fmt.Sprint(v)} }
func Double(v float64) Value { return Value{"double", fmt.Sprint(v)} }
func Char(v rune) Value      { return Value{"char", string(v)} }
func Bytes(v []byte) Value   { return Value{"bytes", base64.StdEncoding.EncodeToString(v)} }
func Null() Value            { return Value{Type: "null"} }

// Nested is a map that holds a list, which only Classic takes as a property.
func Nested() Value { return Value{Type: "nested"} }

// UUID is a java.util.UUID, for an ObjectMessage whose content is more than a primitive.
func UUID(v string) Value { return Value{"java.util.UUID", strings.ToLower(v)} }

func (v Value) String() string {
	if v.Type == "" {
		return "nothing"
	}
	return fmt.Sprintf("%s %q", v.Type, v.Text)
}

// UnmarshalJSON respells Java's floating-point numbers the way Float and Double do.
func (v *Value) UnmarshalJSON(data []byte) error {
	type plain Value
	if err := json.Unmarshal(data, (*plain)(v)); err != nil {
		return err
	}
	bits, floating := map[string]int{"float": 32, "double": 64}[v.Type]
	if !floating {
		return nil
	}
	number, err := strconv.ParseFloat(v.Text, bits)
	v.Text = strconv.FormatFloat(number, 'g', -1, bits)
	return err
}
