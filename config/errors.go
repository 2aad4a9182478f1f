package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

const maxProblemsShown = 100

// Error lists what is wrong with a file, in the order of its lines.
type Error struct {
	Path     string
	Problems []Problem
}

// Problem is one fault.
type Problem struct {
	Line    int    `json:"line"`
	Message string `json:"message"`
}

func (e *Error) Error() string {
	var lines []string
	for _, p := range e.Problems[:min(len(e.Problems), maxProblemsShown)] {
		lines = append(lines, fmt.Sprintf("%s:%d: %s", e.Path, p.Line, p.Message))
	}
	if hidden := len(e.Problems) - len(lines); hidden > 0 {
		lines = append(lines, fmt.Sprintf("%s: and %d more", e.Path, hidden))
	}
	return strings.Join(lines, "\n")
}

// reader collects the problems of one file.
type reader struct {
	path     string
	problems []Problem
	// spent measures the content visited, which aliases can make far larger than the file.
	spent int
}

func (r *reader) report(line int, message string) {
	if r.spent <= maxExpandedSize {
		r.problems = append(r.problems, Problem{Line: line, Message: message})
	}
}

// nearest returns the choice that word is most like, if it is like any.
func nearest(word string, choices []string) (string, bool) {
	word = strings.ToLower(word[:min(len(word), 64)])
	distance := func(choice string) int {
		if len(word) >= 3 && (strings.Contains(choice, word) || strings.Contains(word, choice)) {
			return min(2, levenshtein.ComputeDistance(word, choice))
		}
		return levenshtein.ComputeDistance(word, choice)
	}
	best := slices.MinFunc(choices, func(a, b string) int { return cmp.Compare(distance(a), distance(b)) })
	return best, distance(best) <= max(2, len(word)/2)
}

func suggest(word string, choices []string) string {
	if choice, ok := nearest(word, choices); ok {
		return fmt.Sprintf("did you mean %q?", choice)
	}
	return "use one of " + strings.Join(choices, ", ")
}
