package audit

import (
	"regexp"
	"strings"

	"redeliver/redelivery/audit/model"
)

var (
	brokerElement = regexp.MustCompile(`<((?:\w+:)?(?:redeliveryPlugin|address-setting))(?:\s[^<>]*?)?(/?)>`)
	// templateTag matches the tags of ERB and its like, which XML does not allow.
	templateTag = regexp.MustCompile(`<%(?s:.*?)%>`)
	// unescaper undoes the quoting of a string, and adds no line.
	unescaper = strings.NewReplacer(`\"`, `"`, `\n`, " ", `\r`, " ", `\t`, " ")
)

// findInText reads the broker URLs and the broker XML in a script, a template or any other text.
func findInText(text string, at model.Place) []*model.Declaration {
	found := model.FindURLs(text, at)
	if !brokerElement.MatchString(text) {
		return found
	}
	// The settings of an element that cannot be parsed are reported as not audited.
	inXML, _ := findInMarkup(at.File, xmlFormat, brokerElements(text), at.Line-1)
	return append(found, inXML...)
}

// brokerElements keeps only the well-formed elements that hold a broker's retry settings, each on its own lines.
func brokerElements(text string) string {
	text = templateTag.ReplaceAllStringFunc(unescaper.Replace(model.WithoutComments(text)), func(tag string) string {
		return "{{template}}" + model.LineBreaks(tag)
	})
	var kept strings.Builder
	for {
		match := brokerElement.FindStringSubmatchIndex(text)
		if match == nil {
			return kept.String()
		}
		start, end := match[0], match[1]
		if selfClosing := match[5] > match[4]; !selfClosing {
			endTag := "</" + text[match[2]:match[3]] + ">"
			length := strings.Index(text[end:], endTag)
			if length < 0 {
				return kept.String()
			}
			end += length + len(endTag)
		}
		element := text[start:end]
		if _, err := parseXML(element); err != nil {
			element = model.LineBreaks(element)
		}
		kept.WriteString(model.LineBreaks(text[:start]) + element)
		text = text[end:]
	}
}
