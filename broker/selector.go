package broker

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// MaxSelectorList is how many bytes of ids or reasons fit a selector, which over STOMP is one header line.
const MaxSelectorList = 7000

// Selector has the broker choose what a consumer gets, so that the rest is not touched.
// The zero value chooses everything.
type Selector struct {
	// Nothing chooses no message at all.
	Nothing bool
	// SentFrom and SentBy leave out messages with an earlier or a later timestamp.
	SentFrom, SentBy time.Time
	// WaitingSince chooses messages that are known to have been in the queue by then.
	WaitingSince   time.Time
	IDs, ExceptIDs []string
	// ExceptReasons leaves out dead letters with one of these reasons.
	ExceptReasons []string
	// Conditions are further ones, in the broker's own words.
	Conditions []string
}

// SelectorSyntax is what differs between brokers in a selector.
type SelectorSyntax struct {
	// Timestamp names the time that a message was sent.
	Timestamp string
	// ArrivedBy returns the conditions under which a message that was sent by a time has also waited since.
	ArrivedBy func(millis int64) []string
	// ExceptIDs is a format for the list of ids to leave out.
	ExceptIDs string
}

// And returns the selector with more conditions.
func (s Selector) And(conditions ...string) Selector {
	s.Conditions = slices.Concat(s.Conditions, conditions)
	return s
}

// Text spells the selector. It is "" if there is no condition.
func (s Selector) Text(syntax SelectorSyntax) string {
	if s.Nothing {
		return "FALSE"
	}
	var terms []string
	if !s.SentFrom.IsZero() {
		terms = append(terms, fmt.Sprintf("%s >= %d", syntax.Timestamp, s.SentFrom.UnixMilli()))
	}
	if !s.SentBy.IsZero() {
		terms = append(terms, fmt.Sprintf("%s <= %d", syntax.Timestamp, s.SentBy.UnixMilli()))
	}
	if since := Millis(s.WaitingSince); since != 0 {
		terms = append(terms, fmt.Sprintf("%s BETWEEN 1 AND %d", syntax.Timestamp, since))
		terms = append(terms, syntax.ArrivedBy(since)...)
	}
	if len(s.IDs) > 0 {
		terms = append(terms, "JMSMessageID IN "+QuoteList(s.IDs...))
	}
	if len(s.ExceptIDs) > 0 {
		terms = append(terms, fmt.Sprintf(syntax.ExceptIDs, QuoteList(s.ExceptIDs...)))
	}
	if len(s.ExceptReasons) > 0 {
		reasons := QuoteList(s.ExceptReasons...)
		terms = append(terms, fmt.Sprintf("%s IS NULL OR %[1]s NOT IN %s", DeadLetterReason, reasons))
	}
	terms = slices.DeleteFunc(append(terms, s.Conditions...), func(term string) bool { return term == "" })
	if len(terms) == 0 {
		return ""
	}
	return "(" + strings.Join(terms, ") AND (") + ")"
}

// Quote writes text as a string in a selector.
func Quote(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// QuoteList quotes texts as a selector's list: ('a','b').
func QuoteList(texts ...string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = Quote(text)
	}
	return "(" + strings.Join(quoted, ",") + ")"
}

// ListBytes is the most that one text takes of MaxSelectorList, once quoted and escaped.
func ListBytes(text string) int {
	size := len(text) + len("'',")
	for _, doubled := range []string{"'", ":", `\`, "\n", "\r"} {
		size += strings.Count(text, doubled)
	}
	return size
}
