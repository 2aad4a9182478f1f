package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	maxExpandedSize = 8 * maxFileSize
	// nodeCost is what a node counts for beside its text.
	nodeCost = 32
)

// document parses the file's one YAML document.
func (r *reader) document(content []byte) (value, bool) {
	var root *yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(content)); ; {
		var next yaml.Node
		err := decoder.Decode(&next)
		switch {
		case errors.Is(err, io.EOF) && root == nil:
			r.report(1, "the file is empty: `redeliver init` writes a starting configuration")
			return value{}, false
		case errors.Is(err, io.EOF):
			return value{reader: r}.child("", root, root.Line), true
		case err != nil:
			r.report(describeSyntaxError(err, content))
			return value{}, false
		case len(next.Content) == 0 || isNull(next.Content[0]):
		case root != nil:
			r.report(next.Line, "a second YAML document starts here: remove the --- or the document")
			return value{}, false
		default:
			root = next.Content[0]
		}
	}
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null" }

var (
	syntaxError   = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)
	unknownAnchor = regexp.MustCompile(`^unknown anchor '(.*)' referenced`)
)

// slips are the usual causes of a syntax error. The parser often blames an earlier line, or none.
var slips = []struct {
	line *regexp.Regexp
	fix  string
}{
	{regexp.MustCompile(`^ *\t\s*[^\s#]`), "indent with spaces, not tabs"},
	{regexp.MustCompile(`^\s*(>|\*(\.\S+)?):`), "put a queue pattern that starts with * or > in quotes"},
	{regexp.MustCompile(`^[^#]*: +[{\[]([^"']*[ ,\[])?\$\{`), `inside { } or [ ], put "${NAME}" in quotes`},
	{regexp.MustCompile(`^[^#]*: +\{queue\}\S`), "put a name that starts with {queue} in quotes"},
	{regexp.MustCompile("^[^#]*: +[@`%]"), "put a value that starts with a symbol in quotes"},
	{regexp.MustCompile(`^\s*\w+:\x{a0}`), "put a plain space after the colon, not a no-break space"},
	{regexp.MustCompile(`^\s*\w+:[^\s:/]`), "put a space after the colon"},
	{regexp.MustCompile("^```"), "remove the Markdown fence"},
	{regexp.MustCompile(`^[\s\x{a0}]*\x{a0}`), "indent with plain spaces, not no-break spaces"},
}

func describeSyntaxError(err error, content []byte) (line int, message string) {
	parts := syntaxError.FindStringSubmatch(err.Error())
	line, _ = strconv.Atoi(parts[1])
	line, message = max(line, 1), "not valid YAML: "+parts[2]
	// The name is not shown: it may be a password that starts with *.
	if anchor := unknownAnchor.FindStringSubmatch(parts[2]); anchor != nil {
		before, _, _ := bytes.Cut(content, []byte("*"+anchor[1]))
		line = bytes.Count(before, []byte("\n")) + 1
		return line, "no anchor is defined for this alias: put a value that starts with * in quotes"
	}
	if strings.Contains(message, "UTF-8") {
		message += ": save the file as UTF-8"
	}
	for i, text := range strings.Split(string(content), "\n") {
		for _, slip := range slips {
			if i+2 >= line && slip.line.MatchString(text) {
				return i + 1, message + ": " + slip.fix
			}
		}
	}
	return line, message
}

// spend accounts for one visit to a node, and says whether reading may go on.
func (r *reader) spend(node *yaml.Node) bool {
	cost := nodeCost + len(node.Value)
	if r.spent+cost > maxExpandedSize {
		r.report(node.Line, fmt.Sprintf("with its aliases written out, the file is larger than the limit of %d MiB",
			maxExpandedSize>>20))
	}
	r.spent += cost
	return r.spent <= maxExpandedSize
}
