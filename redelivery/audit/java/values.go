package java

import (
	"cmp"
	"slices"
	"strings"

	"redeliver/redelivery/audit/model"
)

// maxSteps ends constants that refer to each other.
const maxSteps = 500

var (
	knownConstants = map[string]string{
		"Integer.MAX_VALUE": "2147483647", "Long.MAX_VALUE": "9223372036854775807",
		"Boolean.TRUE": "true", "Boolean.FALSE": "false", "true": "true", "false": "false",
	}
	// unitMillis is keyed by the units of TimeUnit, Duration.ofX and toX in lower case.
	unitMillis = map[string]string{
		"millis": "1", "milliseconds": "1", "seconds": "1000",
		"minutes": "60000", "hours": "3600000", "days": "86400000",
	}
	conversions = []string{
		"parseInt", "parseLong", "parseDouble", "parseBoolean", "valueOf", "toString", "toIntExact",
		"resolvePropertyPlaceholders",
	}
	lookups    = []string{"getProperty", "getRequiredProperty", "getInteger", "getLong", "getenv"}
	unwrappers = []string{"toMillis", "intValue", "longValue", "doubleValue", "toString", "trim"}
)

// value is an expression rewritten as text: literals, arithmetic, placeholders and opaque parts.
type value struct {
	text     string
	isString bool
}

type evaluator struct{ steps int }

func (s *sourceFile) text(expression span) string { return new(evaluator).evaluate(s, expression).text }

func unknown(name string) value {
	return value{text: model.Opaque(name + ", which is known only at run time")}
}

func (e *evaluator) evaluate(s *sourceFile, expression span) value {
	var parts []value
	for i := expression.start; i < expression.end; {
		e.steps++
		if e.steps > maxSteps {
			return unknown("an expression")
		}
		token := s.tokens[i]
		switch {
		case token.kind == stringLiteral:
			parts = append(parts, value{token.text, true})
		case token.kind == numeral:
			parts = append(parts, value{text: plainNumeral(token.text)})
		case token.kind == identifier:
			var links []link
			links, i = s.chain(i)
			parts = append(parts, e.chain(s, links))
			continue
		case s.is(i, "(") && s.is(i+1, "int", "long", "short", "double", "float") && s.is(i+2, ")"):
		case s.is(i, "("):
			parts = append(parts, grouped(e.evaluate(s, span{i + 1, token.partner})))
		case s.is(i, "+", "-", "*", "/", "%"):
			parts = append(parts, value{text: token.text})
		default:
			return unknown("an expression")
		}
		i = s.after(i)
	}
	if len(parts) == 1 {
		return parts[0]
	}
	isString := slices.ContainsFunc(parts, func(part value) bool { return part.isString })
	var text strings.Builder
	for _, part := range parts {
		if !isString || part != (value{text: "+"}) {
			text.WriteString(part.text)
		}
	}
	return value{text.String(), isString}
}

func plainNumeral(literal string) string {
	suffixes := "lLdDfF"
	if strings.HasPrefix(literal, "0x") {
		suffixes = "lL"
	}
	return strings.TrimRight(strings.ReplaceAll(literal, "_", ""), suffixes)
}

// grouped keeps a value whole inside a larger sum, or works it out so that it can stand in a URL.
func grouped(v value) value {
	if v.isString {
		return v
	}
	if number, ok := model.Arithmetic(v.text); ok {
		return value{text: model.FormatNumber(number)}
	}
	hasOperator := strings.ContainsAny(model.Placeholder.ReplaceAllString(v.text, ""), "+-*/%")
	if hasOperator && !strings.Contains(v.text, model.OpaqueMark) {
		v.text = "(" + v.text + ")"
	}
	return v
}

func (e *evaluator) chain(s *sourceFile, links []link) value {
	if len(links) > 1 && links[0].name == "this" {
		links = links[1:]
	}
	last, name := links[len(links)-1], joinNames(links)
	argument := func(i int) string { return grouped(e.evaluate(s, last.arguments[i])).text }
	if text, known := knownConstants[name]; known {
		return value{text: text}
	}
	var owner string
	if len(links) > 1 {
		owner = links[len(links)-2].name
	}
	unit := unitMillis[strings.ToLower(owner)]
	durationUnit := unitMillis[strings.ToLower(strings.TrimPrefix(last.name, "of"))]
	switch arity := len(last.arguments); {
	case last.name == "NO_MAXIMUM_REDELIVERIES":
		return value{text: "-1"}
	case last.name == "DEFAULT_MAXIMUM_REDELIVERIES" && owner == "RedeliveryPolicy":
		return value{text: model.FormatNumber(model.ClassicRetries)}
	case arity == 1 && last.name == "toMillis" && unit != "":
		return grouped(value{text: argument(0) + "*" + unit})
	case arity == 1 && owner == "Duration" && durationUnit != "":
		return grouped(value{text: argument(0) + "*" + durationUnit})
	case arity == 1 && slices.Contains(conversions, last.name):
		return value{text: argument(0)}
	case arity == 0 && last.call && owner != "" && slices.Contains(unwrappers, last.name):
		return e.chain(s, links[:len(links)-1])
	case arity > 0 && slices.Contains(lookups, last.name):
		if arity > 1 && !s.is(last.arguments[arity-1].end-1, "class") {
			return value{text: "${" + argument(0) + ":" + argument(arity-1) + "}"}
		}
		return value{text: "${" + argument(0) + "}"}
	case arity == 0 && len(links) <= 2:
		if source, v := s.member(links); v != nil {
			return e.variable(source, v)
		}
	}
	return unknown(name)
}

func (e *evaluator) variable(s *sourceFile, v *variable) value {
	if s.is(v.annotation, "Value") {
		return value{text: strings.ReplaceAll(e.element(s, v.annotation, "value"), `\$`, "$")}
	}
	if v.annotation != 0 {
		return propertyValue(e.element(s, v.annotation, "name", "value"), e.element(s, v.annotation, "defaultValue"))
	}
	if s.bound != 0 && !v.constant && s.members[v.name] == v {
		var initial string
		if s.is(v.at+1, "=") {
			initial = grouped(e.evaluate(s, s.expression(v.at+2))).text
		}
		return propertyValue(e.element(s, s.bound, "prefix", "value")+"."+v.name, initial)
	}
	if len(v.assignments) != 1 || v.assignments[0] == (span{}) {
		return unknown(v.name)
	}
	return grouped(e.evaluate(s, v.assignments[0]))
}

func propertyValue(key, fallback string) value {
	key = strings.Trim(key, "{}")
	if fallback != "" {
		key += ":" + fallback
	}
	return value{text: "${" + cmp.Or(key, "?") + "}"}
}

// element returns one of these elements of the annotation whose name is at i.
func (e *evaluator) element(s *sourceFile, i int, names ...string) string {
	for _, argument := range s.arguments(i + 1) {
		if named := s.is(argument.start+1, "="); !named && slices.Contains(names, "value") {
			return e.evaluate(s, argument).text
		} else if named && s.is(argument.start, names...) {
			return e.evaluate(s, span{argument.start + 2, argument.end}).text
		}
	}
	return ""
}
