package manifest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// Problem is one error or warning about a file.
type Problem struct {
	File string
	// Line counts from 1. It is 0 for a problem with the whole file or with an option.
	Line int
	// Field is a path in the user's own file, or the name of a flag, or empty.
	Field string
	// Message says what is wrong and then, after a semicolon, the fix.
	Message string
}

// Error gives the problem on one line, as file:line: field: message.
func (p Problem) Error() string {
	line := p.File
	if p.Line > 0 {
		line += fmt.Sprintf(":%d", p.Line)
	}
	if p.Field != "" {
		line += fmt.Sprintf(": %.300s", p.Field)
	}
	// A key from the file must not break the line or steer a terminal.
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return unicode.ReplacementChar
	}, line+": "+p.Message)
}

// Problems are all the errors, or all the warnings, about a file.
type Problems []Problem

// Error gives one line to each problem.
func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.Error()
	}
	return strings.Join(lines, "\n")
}

// tidy puts problems in the order of the file, and drops repeats.
func (ps Problems) tidy() Problems {
	slices.SortFunc(ps, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Field, b.Field), cmp.Compare(a.Message, b.Message))
	})
	return slices.Compact(ps)
}
