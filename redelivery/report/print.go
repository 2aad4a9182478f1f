package report

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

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
