package model

import (
	"cmp"
	"fmt"
)

// Place is a line of a file. Line is 0 for the file as a whole.
type Place struct {
	File string `json:"file"`
	Line int    `json:"line,omitempty"`
}

// Compare orders places by file and then by line.
func (p Place) Compare(other Place) int {
	return cmp.Or(cmp.Compare(p.File, other.File), cmp.Compare(p.Line, other.Line))
}

// MaxNesting bounds the depth of brackets and elements.
const MaxNesting = 500

// SyntaxError never quotes the file, which may hold passwords.
type SyntaxError struct {
	Line    int
	Message string
}

func (e SyntaxError) Error() string { return e.Message }

// TooDeep is the error for a file that passes MaxNesting.
func TooDeep(line int) error {
	return SyntaxError{Line: line, Message: fmt.Sprintf("nested more than %d levels deep", MaxNesting)}
}
