package amqp

import (
	"cmp"
	"encoding/hex"
	"errors"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	goamqp "github.com/Azure/go-amqp"

	"redeliver/broker"
)

// Descriptors of a message's sections.
const (
	sectionHeader = 0x70 + iota
	sectionDeliveryAnnotations
	sectionAnnotations
	sectionProperties
	sectionApplicationProperties
	sectionData
	sectionSequence
	sectionValue
	sectionFooter
)

// Positions in the header section.
const (
	headerPriority      = 1
	headerTTL           = 2
	headerDeliveryCount = 4
)

// Positions in the properties section.
const (
	propertyMessageID = iota
	propertyUserID
	propertyTo
	propertySubject
	propertyReplyTo
	propertyCorrelationID
	propertyContentType
	propertyContentEncoding
	propertyExpiry
	propertyCreation
	propertyGroupID
	propertyGroupSequence
	propertyReplyToGroupID
	propertyCount
)

// extraFields are the fields with no JMS name, by their name in Message.Extras. Any other extra is an
// annotation, the footer, or extraNative.
var extraFields = [propertyCount]string{
	propertyUserID: broker.UserID, propertyContentType: ":content-type",
	propertyContentEncoding: ":content-encoding", propertyReplyToGroupID: ":reply-to-group-id",
}

const (
	extraFooter = ":footer"
	// extraNative marks a message that Classic's native transformer took in.
	extraNative       = ":native"
	annotationType    = "x-opt-jms-msg-type"
	javaObjectType    = "application/x-java-serialized-object"
	annotationTo      = "x-opt-jms-dest"
	annotationReplyTo = "x-opt-jms-reply-to"
)

// deliveryOf reads a message's sections. Body sections are never decoded, so they go back byte for byte.
func deliveryOf(v variant, payload []byte) *broker.Delivery {
	m := &broker.Message{Priority: broker.DefaultPriority}
	delivery := &broker.Delivery{Message: m}
	err := readSections(delivery, payload)
	err = cmp.Or(err, v.read(delivery))
	if len(payload) > broker.MaxMessageBytes || m.TooLarge() {
		err = broker.ErrTooLarge
	}
	delivery.Problem = cmp.Or(err, checkSupported(v, m))
	return delivery
}

func readSections(delivery *broker.Delivery, payload []byte) error {
	m := delivery.Message
	var body []encoded
	var ttl time.Duration
	for len(payload) > 0 {
		section, rest, err := cut(payload)
		if err != nil {
			return err
		}
		payload = rest
		descriptor, content, err := section.described()
		if err != nil {
			return err
		}
		var items []encoded
		if descriptor < sectionData {
			if items, err = content.items(); err != nil {
				return err
			}
		}
		switch descriptor {
		case sectionHeader:
			if priority := field(items, headerPriority); priority.code() != codeNull {
				m.Priority = uint8(priority.unsigned())
			}
			ttl = time.Duration(field(items, headerTTL).unsigned()) * time.Millisecond
			delivery.Redelivered = field(items, headerDeliveryCount).unsigned() > 0
		case sectionDeliveryAnnotations:
			// They are meant for one hop only.
		case sectionAnnotations:
			err = readPairs(&m.Extras, items)
		case sectionProperties:
			readProperties(delivery, items)
		case sectionApplicationProperties:
			err = readPairs(&m.Properties, items)
		case sectionData, sectionSequence, sectionValue:
			body = append(body, section)
		case sectionFooter:
			m.Extras.Set(extraFooter, section.value())
		default:
			err = errMalformed
		}
		if err != nil {
			return err
		}
	}
	if m.Expires.IsZero() && ttl > 0 {
		m.Expires = time.Now().Add(ttl)
	}
	m.Body = bodyOf(body, string(encoded(m.Extras.Get(extraFields[propertyContentType]).Text).content()))
	return nil
}

func readPairs(into *broker.Properties, items []encoded) error {
	if len(items)%2 != 0 {
		return errMalformed
	}
	for i := 0; i < len(items); i += 2 {
		name := items[i].content()
		if len(name) == 0 || name[0] == ':' {
			return errors.New("a property or annotation has a name that is empty, a number, or starts with a colon")
		}
		*into = append(*into, broker.Property{Name: string(name), Value: items[i+1].value()})
	}
	return nil
}

func readProperties(delivery *broker.Delivery, items []encoded) {
	m := delivery.Message
	m.ID = idText(field(items, propertyMessageID))
	delivery.Queue = string(field(items, propertyTo).content())
	m.Type = field(items, propertySubject).optional()
	m.ReplyTo = field(items, propertyReplyTo).optional()
	m.CorrelationID = field(items, propertyCorrelationID).optional()
	m.Expires = broker.TimeOf(int64(field(items, propertyExpiry).unsigned()))
	m.Timestamp = broker.TimeOf(int64(field(items, propertyCreation).unsigned()))
	m.GroupID = field(items, propertyGroupID).optional()
	if sequence := field(items, propertyGroupSequence); sequence.code() != codeNull {
		m.GroupSequence = broker.IntValue(int(int32(sequence.unsigned())))
	}
	for position, name := range extraFields {
		if value := field(items, position); name != "" && value.code() != codeNull {
			m.Extras.Set(name, broker.Value{Kind: broker.Opaque, Text: string(value)})
		}
	}
}

// idText spells a message id of any of AMQP's four types.
func idText(id encoded) string {
	switch {
	case id.code() == codeNull:
		return ""
	case id.is(codeString8, codeString32):
		return strings.ToValidUTF8(string(id.content()), "?")
	case id.is(codeUlong0, codeSmallUlng, codeUlong):
		return strconv.FormatUint(id.unsigned(), 10)
	case id.is(codeUUID):
		return goamqp.UUID(id[1:]).String()
	case id.content() != nil:
		return hex.EncodeToString(id.content())
	}
	return hex.EncodeToString(id[1:])
}

func bodyOf(sections []encoded, contentType string) broker.Body {
	if len(sections) == 0 {
		return broker.Body{Kind: broker.NoBody}
	}
	descriptor, content, _ := sections[0].described()
	single := len(sections) == 1
	kind := broker.OtherBody
	switch {
	case contentType == javaObjectType:
		kind = broker.ObjectBody
	case single && descriptor == sectionData && content.is(codeBinary8, codeBinary32):
		return broker.Body{Kind: broker.BytesBody, Data: content.content()}
	case single && descriptor == sectionValue && content.is(codeString8, codeString32) && utf8.Valid(content.content()):
		return broker.Body{Kind: broker.TextBody, Data: content.content()}
	case content.is(codeMap8, codeMap32):
		kind = broker.MapBody
	case content.is(codeList0, codeList8, codeList32):
		kind = broker.StreamBody
	}
	body := broker.Body{Kind: kind}
	for _, section := range sections {
		body.Data = append(body.Data, section...)
	}
	return body
}
