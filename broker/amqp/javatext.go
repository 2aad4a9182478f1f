package amqp

import (
	"errors"
	"unicode/utf8"

	"redeliver/broker"
	"redeliver/broker/openwire/marshal"
)

var errBrokenText = errors.New("a string in it is not valid Unicode")

// mendStrings rewrites the strings of a message's properties and map. Classic writes them as it stores them, in
// Java's modified UTF-8, but cannot read that back: it would take such a message in as a BytesMessage.
func mendStrings(m *broker.Message) error {
	for _, list := range []broker.Properties{m.Properties, m.Extras} {
		for i, property := range list {
			if property.Value.Kind != broker.Opaque || property.Name[0] == ':' {
				continue
			}
			mended, err := mend(encoded(property.Value.Text), 0)
			if err != nil {
				return err
			}
			list[i].Value = mended.value()
		}
	}
	if m.Body.Kind != broker.MapBody {
		return nil
	}
	_, entries, err := encoded(m.Body.Data).described()
	if err == nil {
		entries, err = mend(entries, 0)
	}
	if err == nil {
		m.Body.Data = append(appendDescriptor(nil, sectionValue), entries...)
	}
	return err
}

func mend(value encoded, depth int) (encoded, error) {
	const maxDepth = 32
	if value.is(codeString8, codeString32) && !utf8.Valid(value.content()) {
		text := marshal.FromJava(value.content())
		if !utf8.Valid(text) {
			return nil, errBrokenText
		}
		return variable(codeString32, string(text)), nil
	}
	if !value.is(codeList8, codeList32, codeMap8, codeMap32) {
		return value, nil
	}
	if depth == maxDepth {
		return nil, errors.New("its maps or lists are nested over 32 deep")
	}
	items, err := value.items()
	for i := 0; i < len(items) && err == nil; i++ {
		items[i], err = mend(items[i], depth+1)
	}
	const wide = codeList32 - codeList8
	return appendItems(nil, value.code()|wide, items), err
}
