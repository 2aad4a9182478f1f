package java

import (
	"slices"
	"strings"
)

// span is the tokens from start up to, and without, end.
type span struct{ start, end int }

// link is one step of a chain such as new A().b.c(d, e).
type link struct {
	name      string
	at        int
	call      bool
	arguments []span
}

func joinNames(links []link) string {
	names := make([]string, len(links))
	for i, step := range links {
		names[i] = step.name
	}
	return strings.Join(names, ".")
}

type tokens []token

// is reports whether the token at i is one of these words or signs, and not a string that says so.
func (t tokens) is(i int, words ...string) bool {
	return i >= 0 && i < len(t) && t[i].kind != stringLiteral && slices.Contains(words, t[i].text)
}

func (t tokens) isAssignment(i int) bool { return t.is(i, "=") && !t.is(i+1, "=") }

// after steps over a token, or a whole bracket.
func (t tokens) after(i int) int { return max(i, t[i].partner) + 1 }

func (t tokens) arguments(open int) []span {
	var arguments []span
	start, end := open+1, t[open].partner
	for i := start; i < end; i = t.after(i) {
		if t.is(i, ",") {
			arguments, start = append(arguments, span{start, i}), i+1
		}
	}
	if start < end {
		arguments = append(arguments, span{start, end})
	}
	return arguments
}

// chain reads the links that start at i, and returns the position after them.
func (t tokens) chain(i int) ([]link, int) {
	var links []link
	for t[i].kind == identifier {
		step := link{name: t[i].text, at: i}
		i++
		if t.is(i, "(") {
			step.call, step.arguments, i = true, t.arguments(i), t.after(i)
		}
		links = append(links, step)
		if !t.is(i, ".") {
			break
		}
		i++
	}
	return links, i
}

// expression is the span that starts at i and runs to the end of its statement or argument.
func (t tokens) expression(start int) span {
	i := start
	for !t.is(i, ";", ",", ")", "]", "}", "=") {
		// Kotlin and Groovy end a statement with the line.
		ended := t[i-1].kind != punctuation || t.is(i-1, ")", "}")
		if i > start && ended && t[i].line > t[i-1].line && (t[i].kind == identifier || t.is(i, "@")) {
			break
		}
		i = t.after(i)
	}
	return span{start, i}
}
