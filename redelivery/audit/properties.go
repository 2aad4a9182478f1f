package audit

import (
	"regexp"
	"strings"
)

var (
	propertyLine   = regexp.MustCompile(`^(?:export\s+)?((?:\\.|[^\s=:\\])+)\s*[=:]?\s*(.*)$`)
	propertyEscape = regexp.MustCompile(`\\(.)`)
)

// parseProperties is our own because the libraries keep no line numbers.
func parseProperties(text string) []*node {
	roots := []*node{{}}
	var logical strings.Builder
	start := 0
	for i, line := range strings.Split(text+"\n", "\n") {
		line = strings.TrimSpace(line)
		if logical.Len() == 0 {
			start = i + 1
			if line == "#---" || line == "!---" {
				roots = append(roots, &node{})
			}
			if line == "" || line[0] == '#' || line[0] == '!' {
				continue
			}
		}
		if backslashes := len(line) - len(strings.TrimRight(line, `\`)); backslashes%2 == 1 {
			logical.WriteString(line[:len(line)-1])
			continue
		}
		logical.WriteString(line)
		if match := propertyLine.FindStringSubmatch(logical.String()); match != nil {
			property := roots[len(roots)-1].addPath(propertyEscape.ReplaceAllString(match[1], "$1"), start)
			property.text = propertyEscape.ReplaceAllString(match[2], "$1")
		}
		logical.Reset()
	}
	return roots
}
