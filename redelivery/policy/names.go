package policy

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

const maxQueueName = 1000

var destinationPrefix = regexp.MustCompile(`^/(temp-|remote-temp-)?(queue|topic)/|^ID:|://`)

// CheckQueueName refuses a name that a broker would read as anything but one queue.
func CheckQueueName(name string) error {
	if IsWildcard(name) {
		return fmt.Errorf("queue name %q is a wildcard: name one queue", name)
	}
	return CheckPattern(name)
}

// CheckPattern is CheckQueueName, but allows * as a whole word and > as the last.
func CheckPattern(pattern string) error {
	if pattern == "" {
		return errors.New("the queue name is empty")
	}
	if len(pattern) > maxQueueName {
		return fmt.Errorf("queue name %.40q... is longer than %d bytes", pattern, maxQueueName)
	}
	if fault := nameFault(pattern); fault != "" {
		return fmt.Errorf("queue name %q %s", pattern, fault)
	}
	return nil
}

func nameFault(name string) string {
	switch {
	case !utf8.ValidString(name) || strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsGraphic(r) }):
		return "holds a control character or one that cannot be shown"
	case strings.TrimSpace(name) != name:
		return "starts or ends with a space"
	case strings.Contains(name, ","):
		return "holds a comma, which makes it several destinations"
	case strings.Contains(name, "?"):
		return "holds a ?, which starts destination options"
	case destinationPrefix.MatchString(name):
		return "starts with a destination prefix: give the bare name of a queue"
	case strings.Count(name, "::") > 1 || strings.HasPrefix(name, "::") || strings.HasSuffix(name, "::"):
		return "is not of the form address::queue"
	}
	words := strings.Split(strings.Replace(name, "::", ".", 1), ".")
	for i, word := range words {
		switch {
		case word == "#":
			return "holds Artemis's wildcard #: patterns here use >"
		case word == anyRest && i < len(words)-1:
			return "goes on after >, which must come last"
		case IsWildcard(word) && len(word) > 1:
			return "has a wildcard inside a word: * and > stand alone between dots"
		}
	}
	return ""
}
