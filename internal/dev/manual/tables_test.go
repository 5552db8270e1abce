package manual

import (
	"regexp"
	"strings"
)

// markdownTable lays out a header and some rows.
func markdownTable(header []string, rows [][]string) string {
	line := func(cells []string) string {
		var text strings.Builder
		for _, cell := range cells {
			text.WriteString("| " + strings.ReplaceAll(cell, "|", `\|`) + " ")
		}
		return text.String() + "|\n"
	}
	var text strings.Builder
	text.WriteString(line(header) + strings.Repeat("|---", len(header)) + "|\n")
	for _, row := range rows {
		text.WriteString(line(row))
	}
	return text.String()
}

// codeList writes names as code, with commas between them.
func codeList(names ...string) string {
	if len(names) == 0 {
		return ""
	}
	return "`" + strings.Join(names, "`, `") + "`"
}

// codeInProse matches a flag, or a list of YAML maps.
var codeInProse = regexp.MustCompile(`--[a-z][a-z-]*(=\w+)?|\[\{.*\}\]`)

// markCode turns a help text or a comment into Markdown.
func markCode(text string) string { return codeInProse.ReplaceAllString(text, "`$0`") }
