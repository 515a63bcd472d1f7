package manifest

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var (
	tooDeep = fmt.Sprintf("nests more than %d levels deep; flatten it, and let no alias refer to itself", maxDepth)

	yamlError     = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line ([0-9]+): )?(.*)$`)
	unknownAnchor = regexp.MustCompile(`^unknown anchor '(.*)' referenced$`)
)

// syntaxFixes gives the likely fix for the parser's complaints, by a part of
// their text. The first that fits is taken.
var syntaxFixes = []struct{ complaint, fix string }{
	{"tab character", "indent with spaces, not tabs"},
	{"cannot start any token", "indent with spaces, not tabs, and put a value that starts with @, ` or % in quotes"},
	{"mapping values are not allowed", "check the indentation, and put a value that holds ': ' in quotes"},
	{"could not find expected ':'", "write key: value, with a space after the colon"},
	{"end of stream", "close the quote that opens here"},
	{"expected ',' or", "add the missing comma or closing bracket, here or below"},
	{"escape", `write a backslash as \\, or use single quotes`},
	{"control characters", "save the file as UTF-8 text"},
	{"document start", "put --- between objects, or make them the items of a List"},
	{"", "check the indentation and quotes, here and in the lines below"},
}

// explainSyntax rewords an error of the YAML parser, and finds its line if it can.
func explainSyntax(err error, text []byte) (line int, message string) {
	parts := yamlError.FindStringSubmatch(err.Error())
	line, _ = strconv.Atoi(parts[1])
	complaint := parts[2]

	// The name is not repeated: it may be a password that starts with '*'.
	if anchor := unknownAnchor.FindStringSubmatch(complaint); anchor != nil {
		before, _, _ := bytes.Cut(text, []byte("*"+anchor[1]))
		return bytes.Count(before, []byte("\n")) + 1, "malformed YAML: an alias has no anchor; define the anchor above it, or put a value that starts with '*' in quotes"
	}
	if strings.Contains(complaint, "exceeded max depth") {
		return line, tooDeep
	}
	for _, known := range syntaxFixes {
		if strings.Contains(complaint, known.complaint) {
			message = fmt.Sprintf("malformed YAML: %s; %s", complaint, known.fix)
			break
		}
	}
	return line, message
}
