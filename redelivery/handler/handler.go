// Package handler writes the Java file with which an application sends its failures to their intakes.
package handler

import (
	"bytes"
	"embed"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"text/template"
	"unicode/utf16"

	"redeliver/redelivery/policy"
)

// FileName is the name that Java requires of the file.
const FileName = "RedeliverHandler.java"

// Frameworks are those that have a template.
var Frameworks = []string{"camel", "spring"}

//go:embed *.tmpl
var sources embed.FS

var (
	templates   = template.Must(template.New("").Funcs(template.FuncMap{"quote": quote}).ParseFS(sources, "*.tmpl"))
	javaPackage = regexp.MustCompile(`^[A-Za-z_]\w*(\.[A-Za-z_]\w*)*$`)
)

// File is what a handler is written from.
type File struct {
	Framework, Package string
	// Intake is a template, as in policy.Layout.
	Intake string
	// Queues are names or wildcards.
	Queues []string
}

// Render returns the Java source.
func (f File) Render() ([]byte, error) {
	switch {
	case !slices.Contains(Frameworks, f.Framework):
		return nil, fmt.Errorf("there is no handler for %q: use %s", f.Framework, strings.Join(Frameworks, " or "))
	case !javaPackage.MatchString(f.Package):
		return nil, fmt.Errorf("%q is not a Java package such as com.example.shop", f.Package)
	case !strings.Contains(f.Intake, policy.Placeholder):
		return nil, fmt.Errorf("a handler needs an intake for each queue: replace shared_intake with `intake: %s`",
			policy.DefaultLayout.Intake)
	}
	var source bytes.Buffer
	err := templates.ExecuteTemplate(&source, f.Framework+".java.tmpl", f)
	return source.Bytes(), err
}

// quote makes a Java string in ASCII, which reads the same in any source encoding.
func quote(text string) string {
	var literal strings.Builder
	for _, unit := range utf16.Encode([]rune(text)) {
		switch {
		case unit == '"', unit == '\\':
			fmt.Fprintf(&literal, `\%c`, unit)
		case unit < ' ':
			fmt.Fprintf(&literal, `\%03o`, unit)
		case unit > '~':
			fmt.Fprintf(&literal, `\u%04x`, unit)
		default:
			literal.WriteByte(byte(unit))
		}
	}
	return `"` + literal.String() + `"`
}
