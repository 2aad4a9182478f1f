// Package report has the wording that the commands and the console share.
package report

import (
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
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

// Printable escapes whatever in a user's text could move the cursor or break a table.
func Printable(text string) string {
	var escaped strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			escaped.WriteRune(r)
		} else {
			escaped.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return escaped.String()
}

// PrintableLines is Printable for text whose line breaks are meant.
func PrintableLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = Printable(line)
	}
	return strings.Join(lines, "\n")
}

// PrintSentences starts a line for each sentence with the label.
func PrintSentences(w io.Writer, label string, sentences []string) {
	for _, sentence := range sentences {
		fmt.Fprintf(w, "%s: %s\n", label, PrintableLines(sentence))
	}
}

// PrintLeaves writes a line for each reason why messages stay. A tab ends the label.
func PrintLeaves(w io.Writer, label string, leaves map[string]int) {
	for _, why := range slices.Sorted(maps.Keys(leaves)) {
		fmt.Fprintf(w, "%s\t%d %s\n", label, leaves[why], why)
	}
}
