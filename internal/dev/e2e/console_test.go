package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// step is a command in a console block of the manual, with the output that the page shows for it.
type step struct {
	place, command string
	shown          []string
	// varying are words. The numbers of a line that has one of them differ from run to run.
	varying []string
}

var numbersVary = regexp.MustCompile(`^<!-- numbers vary on lines with: (.+) -->$`)

// readConsoleBlocks returns the steps of each console block of a page. A comment that matches [numbersVary] applies to
// the next block.
func readConsoleBlocks(t *testing.T, page string) (blocks [][]step) {
	source, err := os.ReadFile(filepath.Join(repository, page))
	must(t, err)
	var block []step
	var varying []string
	isInBlock := false
	for i, line := range strings.Split(string(source), "\n") {
		line = strings.TrimSpace(line)
		place := fmt.Sprint(page, ":", i+1)
		switch {
		case numbersVary.MatchString(line):
			varying = strings.Fields(numbersVary.FindStringSubmatch(line)[1])
		case !isInBlock:
			isInBlock = line == "```console"
		case line == "```":
			blocks = append(blocks, block)
			block, varying, isInBlock = nil, nil, false
		case strings.HasPrefix(line, "$ "):
			block = append(block, step{place: place, command: line[2:], varying: varying})
		case len(block) == 0:
			t.Fatalf("%s: a console block must begin with a command", place)
		default:
			block[len(block)-1].addLine(line)
		}
	}
	if isInBlock || len(blocks) == 0 {
		t.Fatalf("%s has no console block, or one that does not end", page)
	}
	return blocks
}

func (s *step) addLine(line string) {
	if start, continues := strings.CutSuffix(s.command, `\`); continues {
		s.command = start + line
	} else {
		s.shown = append(s.shown, line)
	}
}

// Any text that matches one of these stands for any other text that does.
const (
	anyTime     = `\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\dZ)?`
	anyDuration = `\b(?:\d+[hms])+\b`
	// The suffix of a generated name has no vowels.
	anySuffix = `-[bcdfghjklmnpqrstvwxz2456789]{5}\b`
	anyNumber = `<?\d+(?:\.\d+)?`
	ellipsis  = "…"
)

// compare returns what is wrong with a command's output. Blank lines and the widths of spaces do not count.
func (s *step) compare(printed string) string {
	pattern := ""
	for _, line := range tidy(s.shown) {
		pattern += s.patternOf(line)
	}
	lines := ""
	for _, line := range tidy(strings.Split(printed, "\n")) {
		lines += line + "\n"
	}
	return unless(regexp.MustCompile("^"+pattern+"$").MatchString(lines),
		"%s: the page shows\n$ %s\n%s\n\nbut the command prints\n%s",
		s.place, s.command, strings.Join(s.shown, "\n"), printed)
}

func tidy(lines []string) (tidied []string) {
	for _, line := range lines {
		if words := strings.Fields(line); len(words) > 0 {
			tidied = append(tidied, strings.Join(words, " "))
		}
	}
	return tidied
}

// patternOf turns a shown line into a regular expression. An ellipsis stands for any part of its line or, if it is
// alone there, for any number of lines.
func (s *step) patternOf(line string) string {
	if line == ellipsis {
		return `(?:.*\n)*`
	}
	wildcards := []string{anyTime, anyDuration, anySuffix}
	if slices.ContainsFunc(s.varying, func(word string) bool { return strings.Contains(line, word) }) {
		wildcards = append(wildcards, anyNumber)
	}
	groups := regexp.MustCompile("(" + strings.Join(wildcards, ")|(") + ")")
	pattern, end := "", 0
	for _, found := range groups.FindAllStringSubmatchIndex(line, -1) {
		// Only the group that has matched has a position.
		group := slices.Index(found[2:], found[0]) / 2
		pattern += regexp.QuoteMeta(line[end:found[0]]) + wildcards[group]
		end = found[1]
	}
	pattern += regexp.QuoteMeta(line[end:])
	return strings.ReplaceAll(pattern, ellipsis, ".*") + `\n`
}

func TestManualOutputMayDifferOnlyInTimesSuffixesAndOmissions(t *testing.T) {
	for _, c := range []struct {
		shown, printed string
		matches        bool
	}{
		{"a  1\n\nb  2", "a 1\nb    2\n", true},
		{"a 1", "a 2", false},
		{"a 1", "a 1\nb 2", false},
		{"a 1\nb 2", "b 2\na 1", false},
		{"", "a warning", false},
		{"a.c", "abc", false},
		{"etl-7d6xq in 5s, at 2026-03-31T12:30:55Z", "etl-cvsjh in 1m2s, at 2027-01-02T04:59:23Z", true},
		{"etl-7d6xq", "train-7d6xq", false},
		{"in 5s", "in 5", false},
		{"cpu 500", "cpu 5", false},
		{"a\n…\nd …", "a\nb\nc\nd and more", true},
		{"a …", "a b\nc", false},
		{"total 0.5\nused 8", "total 12\nused 8", true},
		{"total 0.5\nused 8", "total 12\nused 9", false},
	} {
		s := step{shown: strings.Split(c.shown, "\n"), varying: []string{"total"}}
		if matches := s.compare(c.printed) == ""; matches != c.matches {
			t.Errorf("%q against %q: matches is %v", c.shown, c.printed, matches)
		}
	}
}
