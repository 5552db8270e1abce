package cli

import (
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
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

// columns lays out rows of cells. An empty cell shows as a dash.
func columns(rows [][]string) string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	oneLine := strings.NewReplacer("\t", " ", "\n", " ")
	for _, row := range rows {
		for i, cell := range row {
			if row[i] = printable(oneLine.Replace(cell)); cell == "" {
				row[i] = "-"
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

// roughTime shows a length of time in its two largest units.
func roughTime(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d < time.Second:
		return d.Round(time.Millisecond).String()
	case d < time.Hour:
		return d.Round(time.Second).String()
	case d < day:
		return fmt.Sprintf("%dh%dm", d/time.Hour, d%time.Hour/time.Minute)
	default:
		return fmt.Sprintf("%dd%dh", d/day, d%day/time.Hour)
	}
}

// roughDelay returns "" for no delay.
func roughDelay(d time.Duration) string {
	switch d {
	case policy.Never:
		return "for ever"
	case 0:
		return ""
	}
	return roughTime(d)
}

// roughAmount shows cores, bytes or pieces to one decimal.
func roughAmount(name string, amount float64) string {
	suffix := ""
	for _, larger := range []string{"Ki", "Mi", "Gi", "Ti", "Pi", "Ei"} {
		if resource.IsBytes(name) && amount >= 1024 {
			amount, suffix = amount/1024, larger
		}
	}
	if amount > 0 && amount < 0.05 {
		return "<0.1"
	}
	return strings.TrimSuffix(strconv.FormatFloat(amount, 'f', 1, 64), ".0") + suffix
}

func plural(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}
