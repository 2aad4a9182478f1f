package model

import (
	"regexp"
	"strings"
)

var (
	urlOption = regexp.MustCompile(`(?i)(?:^|[?&="']|&amp;|\\u0026|&\\?\s+)` +
		`jms\.(?:redeliveryPolicy\.(\w+)|nonBlockingRedelivery)=` +
		`((?:\$\{[^{}\n]*\}|\{\{[^{}\n]*\}\}|\x00[^\x00]*\x00|[^&\s"'\x60(),;<>{}\\^\]])*)`)
	// qpidOption matches the text before a value if the URL or the option is one that only Qpid JMS has.
	qpidOption = regexp.MustCompile(`(?i)(?:\bamqp\w*://[^\s"']*|\.maxRedeliveries=)$`)
	// A comment starts a line or follows a space, which leaves the // of a URL alone. Strings are matched to be kept.
	commentOrString = regexp.MustCompile(`(?m)"(?:[^"\\\n]|\\.)*"|(?:^|[ \t])(?:#(?:[^{\n].*)?$|/\*[\s*](?s:.*?)\*/)|` +
		`(?:^|[\s;)])//.*|<!--(?s:.*?)-->|^[ \t]*(?:(?i:@?rem)\s|::|;|-- ).*`)
)

// LineBreaks returns only the line breaks of a text.
func LineBreaks(text string) string { return strings.Repeat("\n", strings.Count(text, "\n")) }

// WithoutComments blanks the comments of scripts and configuration languages, keeping line numbers.
func WithoutComments(text string) string {
	return commentOrString.ReplaceAllStringFunc(text, func(match string) string {
		if match[0] == '"' {
			return match
		}
		return LineBreaks(match)
	})
}

// FindURLs returns the settings in the broker URLs of a text, outside its comments.
func FindURLs(text string, at Place) []*Declaration {
	// Most text has no URL, and this test costs far less than the patterns.
	if !strings.Contains(strings.ToLower(text), "jms.redeliverypolicy.") {
		return nil
	}
	var urls URLScanner
	urls.Scan(WithoutComments(text), at)
	return urls.Found
}

// URLScanner finds the options of ActiveMQ Classic and Qpid JMS in URLs. One URL may come in several pieces.
type URLScanner struct {
	Found   []*Declaration
	current *Declaration
	// open counts the parentheses of a failover list not yet closed.
	open int
}

// Scan reads one piece of text.
func (s *URLScanner) Scan(text string, at Place) {
	end := 0
	s.open = 0
	for _, match := range urlOption.FindAllStringSubmatchIndex(text, -1) {
		gap := text[end:match[4]]
		end = match[1]
		at.Line += strings.Count(gap, "\n")
		s.follow(gap)
		if s.current == nil || s.current.InsideFailover != (s.open > 0) {
			s.current = NewDeclaration(ClassicClient, at)
			if qpidOption.MatchString(gap) {
				s.current.Product = Qpid
			}
			s.current.InsideFailover = s.open > 0
			s.Found = append(s.Found, s.current)
		}
		value := text[match[4]:match[5]]
		if match[2] < 0 {
			s.current.NonBlocking = strings.EqualFold(value, "true")
		} else {
			s.current.Set(text[match[2]:match[3]], value, at)
		}
	}
}

// follow reads the text before an option, to see whether a new URL has begun and where in it we are.
func (s *URLScanner) follow(gap string) {
	if strings.Contains(gap, "://") || strings.Contains(gap, "?") {
		s.current = nil
	}
	if i := strings.LastIndex(gap, "failover:"); i >= 0 {
		gap = strings.TrimLeft(gap[i+len("failover:"):], "/")
		s.open = 0
		if strings.HasPrefix(gap, "(") {
			gap, s.open = gap[1:], 1
		}
	}
	for _, r := range gap {
		if s.open > 0 && r == '(' {
			s.open++
		} else if s.open > 0 && r == ')' {
			s.open--
		}
	}
}
