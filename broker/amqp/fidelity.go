package amqp

import (
	"errors"

	"redeliver/broker"
)

// JMS message types, as annotationType gives them.
const (
	jmsMessage = "0"
	jmsBytes   = "3"
	jmsText    = "5"
)

var errTypedID = errors.New("its correlation id starts like one of AMQP's typed ids, so the broker would respell it")

func hasContentType(m *broker.Message) bool {
	return m.Extras.Get(extraFields[propertyContentType]).Present()
}

// checkSupported lets through what Classic's native transformer took in, which goes back as its producer's bytes.
func checkSupported(v variant, m *broker.Message) error {
	if m.Extras.Get(extraNative).Present() {
		return nil
	}
	return v.checkSupported(m)
}

// adapted returns the message that a broker turns back into m.
func adapted(v variant, m *broker.Message) *broker.Message {
	m = m.Clone()
	v.adapt(m)
	if m.Body.Kind == broker.ObjectBody && isEmptyData(m.Body.Data) {
		// That is how a null object is shown, but it would be read as a damaged one.
		m.Body.Data = nil
	}
	untyped := !hasContentType(m)
	plainMessage := m.Body.Kind == broker.NoBody && m.Extras.Get(annotationType).Text == jmsMessage
	if plainMessage && untyped {
		// With no content type, it would become a BytesMessage.
		m.Extras.Set(extraFields[propertyContentType], variable(codeSymbol32, "application/x-jms-message").value())
	}
	if plainMessage || m.Body.Kind == broker.BytesBody && untyped {
		hideEncoding(m)
	}
	return m
}

// hideEncoding notes the body's encoding as unknown. The broker would note the true one, a route would copy the note
// to the message that it sends on, and the broker would then show that one's text as bytes, or not at all.
func hideEncoding(m *broker.Message) {
	m.Properties.Set(broker.OriginalEncoding, broker.Value{Kind: broker.Short, Text: "0"})
}

func isEmptyData(sections encoded) bool {
	descriptor, content, err := sections.described()
	return err == nil && descriptor == sectionData &&
		content.is(codeBinary8, codeBinary32) && len(content.content()) == 0
}
