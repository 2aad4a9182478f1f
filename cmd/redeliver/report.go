package main

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"text/tabwriter"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/spf13/cobra"
)

func addJSONFlag(cmd *cobra.Command) {
	cmd.Flags().Bool("json", false, "print the report as JSON")
}

func wantsJSON(cmd *cobra.Command) bool { return flagIsOn(cmd, "json") }

// printReport writes one struct as JSON or as text.
func printReport[Report any](cmd *cobra.Command, report Report, text func(io.Writer, Report)) error {
	if wantsJSON(cmd) {
		encoder := json.NewEncoder(printableJSON(cmd.OutOrStdout()))
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(report)
	}
	return printColumns(cmd.OutOrStdout(), func(w io.Writer) { text(w, report) })
}

// printColumns aligns the columns that text separates with tabs.
func printColumns(w io.Writer, text func(io.Writer)) error {
	page := bufio.NewWriter(w) // It remembers a failed write, which text does not look for.
	columns := tabwriter.NewWriter(page, 0, 0, 2, ' ', 0)
	text(columns)
	return cmp.Or(columns.Flush(), page.Flush())
}

// printableJSON passes JSON on with the same value. JSON's encoders leave alone what a terminal may act on beyond
// ASCII's controls, such as U+009B or a change of direction. That can stand only in a string,
// so it is written as \uXXXX.
func printableJSON(w io.Writer) io.Writer { return &jsonEscaper{out: w} }

type jsonEscaper struct {
	out io.Writer
	// partial is the start of a character that the next write ends.
	partial []byte
}

func (e *jsonEscaper) Write(p []byte) (int, error) {
	const del = 0x7f
	text, escaped := append(e.partial, p...), make([]byte, 0, len(p))
	for {
		ascii := 0
		for ascii < len(text) && text[ascii] < del {
			ascii++
		}
		escaped, text = append(escaped, text[:ascii]...), text[ascii:]
		if !utf8.FullRune(text) {
			break
		}
		r, size := utf8.DecodeRune(text)
		if unicode.IsGraphic(r) {
			escaped = append(escaped, text[:size]...)
		} else {
			for _, unit := range utf16.AppendRune(nil, r) {
				escaped = fmt.Appendf(escaped, `\u%04x`, unit)
			}
		}
		text = text[size:]
	}
	e.partial = bytes.Clone(text)
	if _, err := e.out.Write(escaped); err != nil {
		return 0, err
	}
	return len(p), nil
}
