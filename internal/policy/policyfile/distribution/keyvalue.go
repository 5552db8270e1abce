package distribution

import (
	"iter"
	"regexp"
	"strings"
	"unicode"

	"github.com/allot-scheduler/allot/internal/policy/policyfile/hadoop"
	"github.com/allot-scheduler/allot/internal/text/diag"
	"github.com/allot-scheduler/allot/internal/text/unrendered"
)

var (
	yarnPair = regexp.MustCompile(`(?m)^[ \t]*yarn\.[^\s=:]+[ \t]*=`)
	// yamlStart matches the first line of YAML or JSON that is not a comment.
	yamlStart = regexp.MustCompile(`^[-{"'%&*?]|^\[\s*([{"]|$)|^[^=]*:(\s|$)`)
	// spaceMatters matches the keys for which one space means none, or a first space that no users are named.
	spaceMatters = regexp.MustCompile(`\.(acl_\w+|acl|accessible-node-labels|default-node-label-expression)$`)
	rootACL      = regexp.MustCompile(`\.root\.acl_(submit_applications|administer_queue)$`)
	// javaEscapes undoes what Java adds when it saves properties. Ambari has no escapes, so other backslashes stay.
	javaEscapes = strings.NewReplacer(`\:`, ":", `\=`, "=", `\ `, " ", `\#`, "#", `\!`, "!")
)

// IsKeyValue reports whether text that is not XML is lines of key=value. Lines end in \n.
func IsKeyValue(text string) bool {
	for _, line := range logicalLines(text) {
		_, isPair := cutPair(line)
		return !yamlStart.MatchString(line) && (isPair || yarnPair.MatchString(text))
	}
	return false
}

// ParseKeyValue returns the <configuration> of lines of key=value, or nil if it has reported an error.
// Name is for messages.
func ParseKeyValue(name, text string, report *diag.Report) *hadoop.Element {
	failed := report.Watch()
	padding := usualPadding(text)
	var root *hadoop.Element
	for number, line := range logicalLines(text) {
		at := diag.Place{File: name, Line: number}
		if root == nil {
			root = newConfiguration(at, report)
		}
		if p, isPair := cutPair(line); isPair {
			root.Children = append(root.Children, p.property(padding, at, report))
		} else if failed() || !unrendered.RefuseFile(diag.Place{File: name}, text, report) {
			report.Errorf(at, "this line is not key=value: %.80q", strings.TrimSpace(line))
		}
		if report.Stopped() {
			break
		}
	}
	if root == nil || failed() || hadoop.RefuseTemplate(root, report) {
		return nil
	}
	return root
}

// logicalLines yields the lines that are neither blank nor comments, with their numbers and without their indentation.
// As in Java's properties, a line that ends in a backslash goes on in the next.
func logicalLines(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		var joined strings.Builder
		number, first := 0, 0
		for line := range strings.Lines(text) {
			number++
			// A byte order mark begins a later line where two files have been joined.
			line = strings.TrimPrefix(strings.TrimSuffix(line, "\n"), "\ufeff")
			line = strings.TrimLeftFunc(line, unicode.IsSpace)
			if joined.Len() == 0 {
				if line == "" || line[0] == '#' || line[0] == '!' {
					continue
				}
				first = number
			}
			line, goesOn := strings.CutSuffix(line, `\`)
			joined.WriteString(line)
			if goesOn {
				continue
			}
			if !yield(first, joined.String()) {
				return
			}
			joined.Reset()
		}
		if joined.Len() > 0 {
			yield(first, joined.String())
		}
	}
}

// pair is one key=value. The value has its blanks.
type pair struct {
	key, value string
	// isSpaced is whether a blank stands before the equals sign.
	isSpaced bool
}

func cutPair(line string) (p pair, ok bool) {
	before, value, found := strings.Cut(strings.ReplaceAll(line, "\u00a0", " "), "=")
	key := strings.TrimSpace(before)
	// Only the name of a user, as in a user's weight, may have a space.
	isKey := key != "" && !strings.ContainsAny(key, "{}<>\"\t") &&
		(!strings.Contains(key, " ") || strings.Contains(key, ".user-settings."))
	return pair{key, value, key != before}, found && isKey
}

func (p pair) leadingBlanks() int { return len(p.value) - len(strings.TrimLeft(p.value, " \t")) }

// usualPadding returns how many blanks follow the equals sign in all the lines where they mean nothing.
func usualPadding(text string) int {
	padding := -1
	for _, line := range logicalLines(text) {
		p, isPair := cutPair(line)
		if !isPair || strings.TrimSpace(p.value) == "" || spaceMatters.MatchString(p.key) {
			continue
		}
		if padding < 0 || p.leadingBlanks() < padding {
			padding = p.leadingBlanks()
		}
		if padding == 0 {
			break
		}
	}
	return max(padding, 0)
}

// property drops the blanks that are only there for the looks.
func (p pair) property(padding int, at diag.Place, report *diag.Report) *hadoop.Element {
	if p.isSpaced {
		padding = max(padding, 1)
	}
	value := javaEscapes.Replace(p.value[min(padding, p.leadingBlanks()):])
	if trimmed := strings.TrimSpace(value); trimmed != value && !spaceMatters.MatchString(p.key) {
		value = trimmed
	}
	if len(value) > 1 && value[0] == '"' && value[len(value)-1] == '"' && hadoop.BearsOnScheduling(p.key) {
		report.WarnOncef("", at, "the quotes count as part of the value of %s, as in Ambari: remove them", p.key)
	}
	if value == "" {
		warnOfEmptyACL(p.key, at, report)
	}
	return hadoop.NewProperty(p.key, value, at, report)
}

// warnOfEmptyACL is for a key without a value. Editors and YAML strip a last space, which here opens every queue.
func warnOfEmptyACL(key string, at diag.Place, report *diag.Report) {
	if rootACL.MatchString(key) {
		report.WarnOncef("", at, "%s is empty, which lets everyone in: its value must be one space for nobody", key)
	}
}
