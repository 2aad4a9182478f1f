package artemis

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"redeliver/broker"
)

var (
	filterToken = regexp.MustCompile(`'(?:[^']|'')*'|<>|<=|>=|-?[\w$.]+|\S`)
	filterName  = regexp.MustCompile(`^[A-Za-z][\w$]*$`)
	// A leading zero would make a number octal.
	filterNumber = regexp.MustCompile(`^-?(?:0|[1-9]\d{0,14})(?:\.\d+)?$`)
	// orderings lists the results of cmp.Compare under which each operator holds.
	orderings = map[string][]int{"=": {0}, "<>": {-1, 1}, "<": {-1}, "<=": {-1, 0}, ">": {1}, ">=": {0, 1}}
)

// surelyMatches reports whether an Artemis queue's filter is certain to pass a message with these properties, which
// the protocol may turn into strings. It reads comparisons of a property with a literal, IN and IS NOT NULL, joined by
// AND and OR. It reads no NOT, so a term in doubt can safely count as false. Any other filter matches nothing.
func surelyMatches(filter string, properties broker.Properties, asStrings bool) bool {
	r := filterReader{tokens: filterToken.FindAllString(filter, -1), properties: properties, asStrings: asStrings}
	return r.anyOf() && !r.unknown && len(r.tokens) == 0
}

type filterReader struct {
	tokens     []string
	properties broker.Properties
	asStrings  bool
	// unknown is set by syntax that the reader does not know.
	unknown bool
}

func (r *filterReader) next() (token string) {
	if len(r.tokens) > 0 {
		token, r.tokens = r.tokens[0], r.tokens[1:]
	}
	return token
}

func (r *filterReader) accept(word string) bool {
	return len(r.tokens) > 0 && strings.EqualFold(r.tokens[0], word) && r.next() != ""
}

func (r *filterReader) expect(word string) { r.unknown = !r.accept(word) || r.unknown }

func (r *filterReader) anyOf() bool {
	holds := r.allOf()
	for r.accept("OR") {
		holds = r.allOf() || holds
	}
	return holds
}

func (r *filterReader) allOf() bool {
	holds := r.term()
	for r.accept("AND") {
		holds = r.term() && holds
	}
	return holds
}

func (r *filterReader) term() (holds bool) {
	if r.accept("(") {
		defer r.expect(")")
		return r.anyOf()
	}
	value := r.property(r.next())
	switch {
	case r.accept("IS"):
		r.expect("NOT")
		r.expect("NULL")
		return value.Present() && value.Kind != broker.Null && value.Kind != broker.Opaque
	case r.accept("IN"):
		r.expect("(")
		defer r.expect(")")
		for more := true; more; more = r.accept(",") {
			holds = compares(value, "=", r.next()) || holds
		}
		return holds
	}
	operator := r.next()
	r.unknown = r.unknown || orderings[operator] == nil
	return compares(value, operator, r.next())
}

// property is absent for the names under which Artemis reads a message's headers.
func (r *filterReader) property(name string) broker.Value {
	r.unknown = r.unknown || !filterName.MatchString(name)
	value := r.properties.Get(name)
	if strings.HasPrefix(name, "AMQ") || strings.HasPrefix(name, "JMS") {
		return broker.Value{}
	}
	if r.asStrings && value.Present() {
		value.Kind = broker.String
	}
	return value
}

func compares(value broker.Value, operator, literal string) bool {
	equality := operator == "=" || operator == "<>"
	var order int
	switch {
	case value.Kind == broker.String && equality && strings.HasPrefix(literal, "'"):
		order = cmp.Compare("'"+strings.ReplaceAll(value.Text, "'", "''")+"'", literal)
	case value.Kind == broker.Boolean && operator == "=":
		order = cmp.Compare(value.Text, strings.ToLower(literal))
	case slices.Contains([]broker.ValueKind{broker.Byte, broker.Short, broker.Int, broker.Long, broker.Double}, value.Kind) && filterNumber.MatchString(literal):
		number, err := strconv.ParseFloat(value.Text, 64)
		if err != nil || math.IsNaN(number) {
			return false
		}
		limit, _ := strconv.ParseFloat(literal, 64)
		order = cmp.Compare(number, limit)
	default:
		return false
	}
	return slices.Contains(orderings[operator], order)
}
