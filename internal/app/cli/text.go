package cli

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/allot-scheduler/allot/internal/observe/rough"
	"github.com/allot-scheduler/allot/internal/policy"
)

// printable keeps the text of a user's file from steering the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && unicode.IsControl(r) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

var spaces = strings.NewReplacer("\t", " ", "\n", " ")

func oneLine(text string) string { return printable(spaces.Replace(text)) }

// maxCellBytes bounds a column, since its widest cell pads every row.
const maxCellBytes = 1000

// columns lays out rows of cells. An empty cell shows as a dash.
func columns(rows [][]string) string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = cmp.Or(oneLine(cell), "-")
			if i < len(row)-1 && len(row[i]) > maxCellBytes {
				row[i] = strings.ToValidUTF8(row[i][:maxCellBytes], "") + "…"
			}
		}
		_, _ = fmt.Fprintln(w, strings.Join(row, "\t")) // writes to memory
	}
	_ = w.Flush()
	return text.String()
}

// indented shows a queue as a line of a tree.
func indented(path string) string {
	_, name := policy.SplitPath(path)
	return strings.Repeat("  ", strings.Count(path, ".")) + name
}

// lines gathers the sentences that apply.
type lines []string

func (l *lines) addf(applies bool, format string, args ...any) {
	if applies {
		*l = append(*l, fmt.Sprintf(format, args...))
	}
}

func number(x float64) string { return strconv.FormatFloat(x, 'g', 6, 64) }

func percent(fraction float64) string { return number(100*fraction) + "%" }

// firstRows lays out a table up to some rows, and counts the rest by a noun.
func firstRows(header []string, rows [][]string, maxRows int, noun string) string {
	text := columns(append([][]string{header}, rows[:min(len(rows), maxRows)]...))
	if rest := len(rows) - maxRows; rest > 0 {
		text += fmt.Sprintf("--output json has these and %s.\n", rough.Count(rest, "more "+noun))
	}
	return text
}
