// Package unrendered recognises a template that has been given in place of the file that it renders to.
//
// The marks of a template also occur in valid files, so each reader decides which text to search.
package unrendered

import (
	"regexp"
	"strings"

	"github.com/allot-scheduler/allot/internal/text/diag"
)

var (
	// A mark is both of its delimiters with what is between. Jinja's statements and ERB's tags may span lines.
	mark     = regexp.MustCompile(`(?s)\{\{[-+\sA-Za-z_.$('"].*?\}\}|\{%[-+\sa-z].*?%\}|\{#.*?#\}|<%.*?%>`)
	helmMark = regexp.MustCompile(`^\{\{-?\s*(?:[.$]|(?:include|template)\s+")|\s\.Values\b`)
	// prose is the comments of XML, YAML and key=value text, and the descriptions of Hadoop's properties.
	prose = regexp.MustCompile(`(?m)<!--(?s:.*?)-->|<description>(?s:.*?)</description>|(?:^|[ \t])#(?:[^}\n].*)?$`)
	// proseOrQuoted is one pattern, since a comment may have quotes and a string a #.
	proseOrQuoted = regexp.MustCompile(prose.String() + `|"(?:[^"\\\n]|\\.)*"|'[^'\n]*'`)
)

// mayHaveMark spares nearly all text the slower search.
func mayHaveMark(text string) bool {
	return strings.Contains(text, "{{") || strings.Contains(text, "{%") || strings.Contains(text, "{#") ||
		strings.Contains(text, "<%")
}

// Find returns the first mark of a template in a value, or "".
func Find(value string) string {
	if !mayHaveMark(value) {
		return ""
	}
	return mark.FindString(value)
}

// Refuse reports that a file is a template, and stops the reading: any other problem would only follow from that.
func Refuse(at diag.Place, found string, report *diag.Report) {
	kind := "Jinja"
	if strings.HasPrefix(found, "<%") {
		kind = "ERB"
	} else if helmMark.MatchString(found) {
		kind = "Helm"
	}
	report.Stopf(at, "this file is an unrendered %s template, as %.60q shows: render it, and give allot the result",
		kind, found)
}

// RefuseFile is [Refuse] at the first mark outside comments, from a line of a file's text on. It returns false if there
// is no such mark.
func RefuseFile(from diag.Place, text string, report *diag.Report) (refused bool) {
	if !mayHaveMark(text) {
		return false
	}
	text = blankOut(text, prose)
	line := max(from.Line, 1)
	for range line - 1 {
		_, text, _ = strings.Cut(text, "\n")
	}
	span := mark.FindStringIndex(text)
	if span == nil {
		return false
	}
	line += strings.Count(text[:span[0]], "\n")
	Refuse(diag.Place{File: from.File, Line: line}, text[span[0]:span[1]], report)
	return true
}

// HasUnquotedMark reports whether YAML or JSON has a mark that could be the reason why it cannot be parsed.
func HasUnquotedMark(text string) bool {
	return mayHaveMark(text) && mark.MatchString(blankOut(text, proseOrQuoted))
}

// blankOut removes what matches, but for its line breaks.
func blankOut(text string, pattern *regexp.Regexp) string {
	return pattern.ReplaceAllStringFunc(text, func(match string) string {
		return " " + strings.Repeat("\n", strings.Count(match, "\n"))
	})
}
