package java

import (
	"slices"
	"strings"

	"redeliver/redelivery/audit/model"
)

// Mentions returns the places where a file sets a retry setting, on whatever object.
func (p *Project) Mentions(file, text string) ([]model.Mention, error) {
	s, err := parse(p, file, text)
	if err != nil {
		return nil, err
	}
	var found []model.Mention
	listens := strings.Contains(text, "JmsListener")
	for i, token := range s.tokens {
		at := model.Place{File: file, Line: token.line}
		mention, named := model.MentionIn(token.text, at)
		switch {
		case named && s.sets(i):
			found = append(found, mention)
		case token.kind == stringLiteral && !isSentence(token.text):
			// A common name that starts a string is a failover option, in a URL that is written in pieces.
			found = append(found, slices.DeleteFunc(model.FindMentions(token.text, at), func(m model.Mention) bool {
				return m.Common && strings.HasPrefix(token.text, m.Name)
			})...)
		case listens && s.usesSpringRetry(i):
			found = append(found, model.Mention{Place: at, Name: token.text})
		}
	}
	return found, nil
}

// isSentence tells a message from a URL or a document.
func isSentence(text string) bool {
	return strings.Contains(text, " ") && !strings.ContainsAny(text, "<\n") && !strings.Contains(text, "://")
}

func (s *sourceFile) usesSpringRetry(i int) bool {
	return s.is(i, "Retryable") && s.is(i-1, "@") || s.is(i, "RetryTemplate") && s.is(i+1, "(", ".")
}

// sets tells a name that is given a value from one that is declared or read.
func (s *sourceFile) sets(i int) bool {
	token := s.tokens[i]
	switch {
	case token.kind == stringLiteral:
		caller := s.tokens[max(token.inside-1, 0)].text
		reads := slices.Contains(lookups, caller) || caller == "ConfigProperty" || caller == "PropertyInject"
		return s.is(i+1, ",") && !reads && !isSentence(token.text)
	case strings.HasPrefix(token.text, "get"):
		return false
	case s.is(i+1, "("):
		declared := s.tokens[i-1].kind == identifier && s.tokens[i-1].line == token.line && !s.is(i-1, "return")
		return !declared && (!s.is(i+2, ")") || strings.HasPrefix(token.text, "use"))
	}
	return s.isAssignment(i+1) && s.variable(i) == nil || s.tokens[i+1].kind == numeral
}
