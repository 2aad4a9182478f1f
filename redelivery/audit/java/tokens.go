package java

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"redeliver/redelivery/audit/model"
)

type tokenKind int

const (
	punctuation tokenKind = iota
	identifier
	numeral
	stringLiteral
)

type token struct {
	kind tokenKind
	text string
	line int
	// inside is the bracket that encloses this token. A bracket's partner is its other half.
	inside, partner int
}

// tokenize drops comments and pairs brackets. It wraps the file in a block, so every token has neighbours.
func tokenize(text string) ([]token, error) {
	tokens := []token{{text: "{", inside: -1}}
	open := []int{0}
	line := 1
	for text != "" {
		kind, length := nextToken(text)
		if length < 0 {
			return nil, model.SyntaxError{Line: line, Message: "a comment or string is never closed"}
		}
		word := text[:length]
		text = text[length:]
		token := token{kind: kind, text: word, line: line, inside: open[len(open)-1]}
		line += strings.Count(word, "\n")
		switch {
		case kind == stringLiteral:
			token.text = strings.Trim(word, word[:1])
		case kind != punctuation:
		case strings.TrimSpace(word) == "", strings.HasPrefix(word, "//"), strings.HasPrefix(word, "/*"):
			continue
		case strings.Contains("([{", word):
			open = append(open, len(tokens))
			if len(open) > model.MaxNesting {
				return nil, model.TooDeep(line)
			}
		case strings.Contains(")]}", word):
			if len(open) == 1 {
				return nil, model.SyntaxError{Line: line, Message: "this " + word + " closes nothing"}
			}
			token.partner, tokens[token.inside].partner = token.inside, len(tokens)
			open = open[:len(open)-1]
		}
		tokens = append(tokens, token)
	}
	if last := tokens[open[len(open)-1]]; len(open) > 1 {
		return nil, model.SyntaxError{Line: last.line, Message: "this " + last.text + " is never closed"}
	}
	tokens[0].partner = len(tokens)
	return append(tokens, token{text: "}", line: line}), nil
}

// nextToken measures the token, comment or space that starts text. The length is -1 if it never ends.
func nextToken(text string) (tokenKind, int) {
	first, size := utf8.DecodeRuneInString(text)
	switch {
	case strings.HasPrefix(text, "//"):
		return punctuation, lengthWhile(text, func(r rune) bool { return r != '\n' })
	case strings.HasPrefix(text, "/*"):
		return punctuation, lengthThrough(text, "*/")
	case strings.HasPrefix(text, `"""`), strings.HasPrefix(text, "'''"):
		return stringLiteral, lengthThrough(text, text[:3])
	case first == '"' || first == '\'':
		for i := 1; i < len(text) && text[i] != '\n'; i++ {
			switch text[i] {
			case '\\':
				i++
			case text[0]:
				return stringLiteral, i + 1
			}
		}
	case unicode.IsSpace(first):
		return punctuation, lengthWhile(text, unicode.IsSpace)
	case unicode.IsDigit(first):
		return numeral, lengthWhile(text, func(r rune) bool { return isWordRune(r) || r == '.' })
	case isWordRune(first):
		return identifier, lengthWhile(text, isWordRune)
	}
	return punctuation, size
}

func isWordRune(r rune) bool {
	return r == '_' || r == '$' || unicode.IsLetter(r) || unicode.IsDigit(r)
}

func lengthWhile(text string, belongs func(rune) bool) int {
	return len(text) - len(strings.TrimLeftFunc(text, belongs))
}

// lengthThrough measures up to the end of closer, past an opener of the same length.
func lengthThrough(text, closer string) int {
	if i := strings.Index(text[len(closer):], closer); i >= 0 {
		return i + 2*len(closer)
	}
	return -1
}
