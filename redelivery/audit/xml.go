package audit

import (
	"cmp"
	"encoding/xml"
	"errors"
	"io"
	"strings"

	"redeliver/redelivery/audit/model"
)

func parseXML(text string) ([]*node, error) {
	decoder := xml.NewDecoder(strings.NewReader(text))
	decoder.Entity = xml.HTMLEntity
	// The text is already decoded, whatever its declaration says.
	decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
	root := &node{}
	open := []*node{root}
	var content strings.Builder
	for {
		line, _ := decoder.InputPos()
		offset := decoder.InputOffset()
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return []*node{root}, nil
		}
		if err != nil {
			return nil, xmlError(decoder, err)
		}
		current := open[len(open)-1]
		switch token := token.(type) {
		case xml.StartElement:
			if current.depth >= model.MaxNesting {
				return nil, model.TooDeep(line)
			}
			open = append(open, addElement(current, token, text[offset:decoder.InputOffset()], line))
			content.Reset()
		case xml.CharData:
			content.Write(token)
		case xml.EndElement:
			current.text = cmp.Or(strings.TrimSpace(content.String()), current.value("value"))
			open = open[:len(open)-1]
			content.Reset()
		}
	}
}

func addElement(parent *node, element xml.StartElement, tag string, line int) *node {
	name := element.Name.Local
	for _, attribute := range element.Attr {
		isProperty := name == "property" || name == "prop" || name == "config-property"
		if isProperty && (attribute.Name.Local == "name" || attribute.Name.Local == "key") {
			name = attribute.Value
		}
	}
	// Spring sets nested properties by a dotted name.
	if owner, property, nested := strings.Cut(name, "."); nested && owner == "redeliveryPolicy" {
		parent, name = parent.addPath(owner, line), property
	}
	child := parent.add(name, line)
	for _, attribute := range element.Attr {
		if before, after, found := strings.Cut(tag, attribute.Name.Local); found {
			tag, line = after, line+strings.Count(before, "\n")
		}
		child.add(attribute.Name.Local, line).text = strings.TrimSpace(attribute.Value)
	}
	return child
}

func xmlError(decoder *xml.Decoder, err error) error {
	line, _ := decoder.InputPos()
	message := err.Error()
	if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok {
		message = syntax.Msg
	}
	// This message goes on to quote part of a URL.
	if strings.HasPrefix(message, "invalid character entity") {
		message = "an & that starts no known entity; write &amp;"
	}
	return model.SyntaxError{Line: line, Message: "not valid XML: " + message}
}
