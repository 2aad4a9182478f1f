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
	filterToken = regexp.MustCompile(`'(?:[^']|'')*'|"(?:[^"]|"")*"|<>|<=|>=|-?[\w$.]+|\S`)
	filterName  = regexp.MustCompile(`^(?:[A-Za-z_$][\w$]*|".+")$`)
	// A leading zero would make a number octal.
	filterNumber = regexp.MustCompile(`^-?(?:0|[1-9]\d{0,14})(?:\.\d+)?$`)
	// brokersName matches the names that Artemis reads from a message's headers, or sets as the message arrives.
	brokersName = regexp.MustCompile(`^(?:AMQ|JMS|_AMQ|__|NATIVE_|m\.|x-opt-)|^(?i:true|false|null)$`)
	// frameName matches the headers of a STOMP frame that Artemis stores as properties.
	frameName = regexp.MustCompile(`^(?:destination|destination-type|transaction|receipt|content-length|content-type)$`)
	// orderings lists the results of cmp.Compare under which each operator holds.
	orderings = map[string][]int{"=": {0}, "<": {-1}, "<=": {-1, 0}, ">": {1}, ">=": {0, 1}}
)

// truth says whether a condition is certain to be true, or to be false. It is neither if it is SQL's NULL or cannot
// be known, since AND, OR and NOT treat those alike. It can be both when it stands for all messages at once.
type truth struct{ holds, fails bool }

func certain(holds bool) truth    { return truth{holds, !holds} }
func (t truth) not() truth        { return truth{t.fails, t.holds} }
func (t truth) and(u truth) truth { return truth{t.holds && u.holds, t.fails || u.fails} }
func (t truth) or(u truth) truth  { return truth{t.holds || u.holds, t.fails && u.fails} }

// surelyMatches reports whether a queue's filter is certain to pass a message, whose properties the protocol may turn
// into strings. A filter with syntax that is not read here, such as arithmetic, matches nothing.
func surelyMatches(filter string, message *broker.Message, asStrings bool) bool {
	r := filterReader{tokens: filterToken.FindAllString(filter, -1), message: message, asStrings: asStrings}
	return r.anyOf().holds && !r.unread && len(r.tokens) == 0
}

// canMatch is false only if surelyMatches is false for every message.
func canMatch(filter string, asStrings bool) bool { return surelyMatches(filter, nil, asStrings) }

type filterReader struct {
	tokens []string
	// message is nil to ask what any message could make of each term.
	message   *broker.Message
	asStrings bool
	// unread is set by syntax that the reader does not know.
	unread bool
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

func (r *filterReader) require(met bool) { r.unread = r.unread || !met }

// text reads a string literal.
func (r *filterReader) text() string {
	text, quoted := unquote(r.next(), "'")
	r.require(quoted)
	return text
}

func unquote(token, quote string) (text string, quoted bool) {
	if len(token) < 2 || token[:1] != quote {
		return token, false
	}
	return strings.ReplaceAll(token[1:len(token)-1], quote+quote, quote), true
}

func (r *filterReader) anyOf() truth {
	result := r.allOf()
	for r.accept("OR") {
		result = result.or(r.allOf())
	}
	return result
}

func (r *filterReader) allOf() truth {
	result := r.term(false)
	for r.accept("AND") {
		result = result.and(r.term(false))
	}
	return result
}

// term reads no operator after NOT, which Artemis binds more tightly than SQL does: NOT a = 1 is (NOT a) = 1.
func (r *filterReader) term(afterNot bool) truth {
	if r.accept("NOT") {
		return r.term(true).not()
	}
	if r.accept("(") {
		result := r.anyOf()
		r.require(r.accept(")"))
		return result
	}
	left := r.operand()
	switch {
	case afterNot:
	case r.accept("IS"):
		negated := r.accept("NOT")
		r.require(r.accept("NULL"))
		return negate(left.isNull(), negated)
	case r.accept("<>"):
		return left.compare("=", r.next()).not()
	case len(r.tokens) > 0 && orderings[r.tokens[0]] != nil:
		operator := r.next()
		// Ordering bytes throws an exception, which fails the whole filter.
		r.require(operator == "=" || left.Kind != broker.Opaque)
		return left.compare(operator, r.next())
	default:
		return r.predicate(left)
	}
	return left.compare("=", "TRUE")
}

// predicate reads BETWEEN, IN, LIKE, or nothing after a boolean.
func (r *filterReader) predicate(left operand) truth {
	negated := r.accept("NOT")
	switch {
	case r.accept("BETWEEN"):
		low := r.next()
		r.require(r.accept("AND") && left.Kind != broker.Opaque)
		high := r.next()
		if negated {
			// A value that is no number is neither between them nor outside them.
			return left.compare("<", low).or(left.compare(">", high))
		}
		return left.compare(">=", low).and(left.compare("<=", high))
	case r.accept("IN"):
		r.require(r.accept("("))
		list := []string{r.text()}
		for r.accept(",") {
			list = append(list, r.text())
		}
		r.require(r.accept(")"))
		if left.Kind != broker.String && !left.free {
			return truth{}
		}
		return negate(left.test(slices.Contains(list, left.Text)), negated)
	case r.accept("LIKE"):
		pattern, escape := r.text(), ""
		if r.accept("ESCAPE") {
			escape = r.text()
		}
		matches, err := regexp.MatchString(likeExpression(pattern, escape), left.Text)
		r.require(err == nil)
		return negate(left.test(matches && left.Kind == broker.String), negated)
	}
	r.require(!negated)
	return left.compare("=", "TRUE")
}

func negate(t truth, negated bool) truth {
	if negated {
		return t.not()
	}
	return t
}

func likeExpression(pattern, escape string) string {
	pairs := []string{"%", ".*", "_", "."}
	if e := regexp.QuoteMeta(escape); e != "" {
		pairs = append([]string{e + "%", "%", e + "_", "_", e + e, e}, pairs...)
	}
	return `(?s)^` + strings.NewReplacer(pairs...).Replace(regexp.QuoteMeta(pattern)) + `$`
}

// operand is what a name in a filter stands for.
type operand struct {
	broker.Value
	// unknown means that only the broker knows the value.
	unknown bool
	// free means that it stands for every value: of its Kind, if it has one.
	free bool
}

func (r *filterReader) operand() operand {
	token := r.next()
	r.require(filterName.MatchString(token))
	name, _ := unquote(token, `"`)
	var o operand
	switch {
	case name == "AMQDurable":
		return operand{Value: broker.StringValue("DURABLE")}
	case name == "AMQPriority" && r.message == nil:
		return operand{free: true}
	case name == "AMQPriority":
		return operand{Value: broker.IntValue(int(r.message.Priority)), unknown: r.message.Priority > 9}
	case brokersName.MatchString(name), r.asStrings && frameName.MatchString(name):
		return operand{unknown: true}
	case r.message == nil:
		o.free = true
	default:
		o.Value = r.message.Properties.Get(name)
	}
	o.unknown = o.Kind == broker.Opaque || r.asStrings && o.Kind == broker.Null
	if r.asStrings && !o.unknown && (o.free || o.Present()) {
		o.Kind = broker.String
	}
	return o
}

func (o operand) isNull() truth {
	if o.unknown || o.free {
		return truth{o.free, o.free}
	}
	return certain(o.Kind == broker.Absent || o.Kind == broker.Null)
}

// test gives the outcome of a test that is NULL for a missing value.
func (o operand) test(holds bool) truth {
	if o.free || o.isNull() != certain(false) {
		return truth{o.free, o.free}
	}
	return certain(holds)
}

// compare follows Artemis, for which a comparison of unlike types is false, not NULL.
func (o operand) compare(operator, literal string) truth {
	if text, quoted := unquote(literal, "'"); quoted && operator == "=" {
		return o.test(o.Kind == broker.String && o.Text == text)
	}
	isBoolean := strings.EqualFold(literal, "TRUE") || strings.EqualFold(literal, "FALSE")
	switch {
	case !filterNumber.MatchString(literal) && (!isBoolean || operator != "="):
		return truth{}
	case o.Kind == broker.String:
		return certain(false)
	case isBoolean || o.Kind < broker.Byte || o.Kind > broker.Double:
		return o.test(o.Kind == broker.Boolean && strings.EqualFold(o.Text, literal))
	}
	bits, limitBits := 64, 64
	if o.Kind == broker.Float {
		bits = 32
	}
	if !strings.Contains(literal, ".") {
		// A whole number is converted to the property's type.
		limitBits = bits
	}
	number, err := strconv.ParseFloat(o.Text, bits)
	limit, _ := strconv.ParseFloat(literal, limitBits)
	// Java orders NaN and -0 in a way of its own.
	if err != nil || math.IsNaN(number) || number == limit && math.Signbit(number) != math.Signbit(limit) {
		return truth{}
	}
	return o.test(slices.Contains(orderings[operator], cmp.Compare(number, limit)))
}
