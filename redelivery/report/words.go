// Package report has the wording that the commands and the console share.
package report

import (
	"fmt"
	"regexp"
	"strings"
)

// Number spells "1 retry" or "2 retries".
func Number(count int, one, many string) string {
	if count == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", count, many)
}

// Messages spells "1 message stays" or "2 messages stay".
func Messages(count int, singular, plural string) string {
	return Number(count, "message "+singular, "messages "+plural)
}

var plainWord = regexp.MustCompile(`^[\w.:/@][\w.:/@-]*$`)

// ShellWord spells a queue's name as an argument in a command that is meant to be pasted.
func ShellWord(name string) string {
	if plainWord.MatchString(name) {
		return name
	}
	quoted := "'" + strings.ReplaceAll(name, "'", `'\''`) + "'"
	if strings.HasPrefix(name, "-") {
		return "-- " + quoted
	}
	return quoted
}

// MessageCount spells "1 message" or "2 messages".
func MessageCount(count int) string { return Number(count, "message", "messages") }

// Estimate spells a number of messages that may be unknown, or a lower bound.
func Estimate(count *int, atLeast bool) string {
	switch {
	case count == nil:
		return "an unknown number of messages"
	case atLeast:
		return "at least " + MessageCount(*count)
	}
	return MessageCount(*count)
}
