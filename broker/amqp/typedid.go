package amqp

import (
	"encoding/hex"
	"errors"
	"strconv"
	"strings"

	"redeliver/broker"
)

// typedIDText spells an id that is no string as Classic does.
func typedIDText(id encoded) (broker.Value, error) {
	switch {
	case id.is(codeUlong0, codeSmallUlng, codeUlong):
		return broker.StringValue("AMQP_ULONG:" + idText(id)), nil
	case id.is(codeUUID):
		return broker.StringValue("AMQP_UUID:" + idText(id)), nil
	case id.is(codeBinary8, codeBinary32):
		return broker.StringValue("AMQP_BINARY:" + strings.ToUpper(idText(id))), nil
	}
	return broker.Value{}, errors.New("its correlation id has a type that OpenWire lacks")
}

// withTypedID lets a correlation id that Classic showed over another protocol go back over AMQP.
func withTypedID(v variant, m *broker.Message) *broker.Message {
	id := typedID(m.CorrelationID)
	if _, isClassic := v.(classicVariant); isClassic && id != nil {
		m = m.Clone()
		m.CorrelationID = id.value()
	}
	return m
}

// typedID returns the id that Classic spells as text, or nil if there is none.
func typedID(text broker.Value) encoded {
	kind, digits, _ := strings.Cut(text.Plain(), ":")
	var id encoded
	switch kind {
	case "AMQP_ULONG":
		number, _ := strconv.ParseUint(digits, 10, 64)
		id = fixed(codeUlong, number, 8)
	case "AMQP_UUID":
		var uuid [16]byte
		content, _ := hex.DecodeString(strings.ReplaceAll(digits, "-", ""))
		copy(uuid[:], content)
		id = append(encoded{codeUUID}, uuid[:]...)
	case "AMQP_BINARY":
		content, _ := hex.DecodeString(digits)
		id = variable(codeBinary32, string(content))
	default:
		return nil
	}
	if spelled, _ := typedIDText(id); spelled != text {
		return nil
	}
	return id
}
