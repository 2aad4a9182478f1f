package model

import (
	"go/constant"
	"go/token"
	"go/types"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// OpaqueMark encloses the name of something whose value only the running program knows.
const OpaqueMark = "\x00"

// Opaque marks a name as such a value.
func Opaque(name string) string { return OpaqueMark + name + OpaqueMark }

// Placeholder matches the innermost of ${key:default} and {{key:default}}.
var Placeholder = regexp.MustCompile(`\$\{([^{}]*)\}|\{\{([^{}]*)\}\}`)

var (
	decimal = regexp.MustCompile(`^[+-]?\d+(\.\d*)?$`)
	sum     = regexp.MustCompile(`^(?:[\d\s.+*/%()_-]|0x[[:xdigit:]]+|\d[eE]\d\d?\b)+$`)
)

// Arithmetic works out constant expressions, in which Go and Java agree, integer division included.
func Arithmetic(text string) (float64, bool) {
	if decimal.MatchString(text) {
		number, err := strconv.ParseFloat(text, 64)
		return number, err == nil
	}
	if len(text) > MaxNesting || !sum.MatchString(text) {
		return 0, false
	}
	result, err := types.Eval(token.NewFileSet(), nil, token.NoPos, strings.ReplaceAll(text, "--", "- -"))
	if err != nil || result.Value == nil {
		return 0, false
	}
	number, _ := constant.Float64Val(result.Value)
	return number, !math.IsInf(number, 0)
}

// FormatNumber writes a number in full, with no exponent.
func FormatNumber(number float64) string { return strconv.FormatFloat(number, 'f', -1, 64) }
