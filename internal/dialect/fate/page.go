package fate

import (
	"fmt"
	"strings"
)

var sections = []struct {
	fate             Fate
	heading, columns string
}{
	{Honoured, "Honoured\n\nThese keys are translated.", "Key | Becomes"},
	{NoEffect, "No effect\n\nThese keys are accepted with a warning.", "Key | Why | No warning when"},
	{Refused, "Refused\n\nThese keys are errors, since going on without them would do harm.", "Key | Why, and what to do | Accepted when"},
}

// Page returns a dialect's page for docs/compatibility, in Markdown: intro, which
// starts with the title, and then the table by fate.
func (t Table) Page(intro string) string {
	var page strings.Builder
	page.WriteString("<!-- Generated from the dialect's table of fates by `go generate ./...`. DO NOT EDIT. -->\n\n")
	page.WriteString(strings.TrimSpace(intro))
	page.WriteString("\n\nA key's fate covers all that lies under it. An empty, zero or false value is accepted in\n" +
		"silence whatever its key's fate. A key that is not on this page is an error.\n")
	for _, section := range sections {
		width := strings.Count(section.columns, "|") + 1
		fmt.Fprintf(&page, "\n## %s\n\n| %s |\n%s|\n", section.heading, section.columns, strings.Repeat("|---", width))
		for _, row := range t {
			if row.Fate != section.fate {
				continue
			}
			for _, cell := range []string{"`" + row.Path + "`", row.Note, row.Unless.Text}[:width] {
				fmt.Fprintf(&page, "| %s ", strings.ReplaceAll(cell, "|", `\|`))
			}
			page.WriteString("|\n")
		}
	}
	return page.String()
}
