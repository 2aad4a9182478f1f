package stomp

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"redeliver/broker"
)

var (
	errHidden = errors.New("it has a property named like a STOMP header (" + strings.Join(frameWords, ", ") +
		") or, on Classic, a message group, which STOMP does not show")
	errEmpty     = errors.New("STOMP shows it with no body, as it does a map, object or stream message")
	errForeignID = errors.New("it has the id of its AMQP producer, so Classic cannot acknowledge it over STOMP")
	errFourZeros = errors.New("its body is four zero bytes, as Artemis also shows an empty BytesMessage over STOMP")
	errMangled   = errors.New("a property holds U+FFFD, which is how Classic shows an emoji or NUL in one over STOMP")
	errGarbled   = errors.New("its text may be a map or stream message, which Artemis garbles over STOMP")
)

// frameWords are the names that a STOMP frame uses itself and that a JMS property can have too.
var frameWords = []string{
	"ack", "browser", "expires", "persistent", "priority", "redelivered", "subscription", "timestamp",
	"transformation", "type", "destination", "receipt", "transaction",
}

// hyphenatedFrameWords are no valid JMS names, so a selector cannot ask for them.
var hyphenatedFrameWords = []string{"message-id", "correlation-id", "reply-to", "destination-type", "content-length"}

func anyPresent(names []string) string {
	return strings.Join(names, " IS NOT NULL OR ") + " IS NOT NULL"
}

// javaBytes is what Java prints for a byte array.
var javaBytes = regexp.MustCompile(`^\[B@[0-9a-f]{1,8}$`)

// checkSupported says why a SEND frame would not bring the message across as it is, if it would not.
func checkSupported(v variant, m *broker.Message) error {
	switch {
	case m.Body.Kind != broker.TextBody && m.Body.Kind != broker.BytesBody:
		return fmt.Errorf("STOMP cannot carry a body of type %s", m.Body.Kind)
	case m.Body.Kind == broker.TextBody && bytes.IndexByte(m.Body.Data, 0) >= 0:
		return errNUL
	case m.TooLarge():
		return broker.ErrTooLarge
	case len(m.Extras) > 0:
		return fmt.Errorf("STOMP cannot carry the AMQP field %q", m.Extras[0].Name)
	}
	for _, property := range m.Properties {
		if slices.Contains(frameWords, property.Name) || slices.Contains(hyphenatedFrameWords, property.Name) {
			return fmt.Errorf("its property %q is named like a STOMP header", property.Name)
		}
		if property.Name == "" || strings.ContainsAny(property.Name, ":\\\r\n\x00") {
			return errPropertyName
		}
	}
	for _, property := range v.headers(m) {
		text := property.Value.Text
		if property.Value.Encoded() || strings.Contains(text, "\x00") ||
			strings.HasPrefix(text, "[B@") && javaBytes.MatchString(text) {
			return fmt.Errorf("STOMP cannot carry the value of %q", property.Name)
		}
		if err := v.checkHeader(property); err != nil {
			return err
		}
	}
	return nil
}
