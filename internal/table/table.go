// Package table reads CSV files as people and spreadsheets save them: with any usual separator, a title above the
// header, empty rows, and numbers and dates in the local spelling. What is ambiguous is an error, never a guess.
package table

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/allot-scheduler/allot/internal/diag"
)

// MaxBytes is the size of the largest file that is accepted.
const MaxBytes = 256 << 20

// The header must be among this many rows at the top.
const mostTitleRows = 20

var (
	separators = []rune{',', ';', '\t', '|'}
	lineEnds   = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	totalLabel = regexp.MustCompile(`(?i)^((grand )?totals?|sum):?$`)
)

// Table is the rows below a header.
type Table struct {
	Rows      []Row
	columns   map[string]int // by the names that were asked for
	separator rune
}

// Row is one row that is not empty.
type Row struct {
	At    diag.Place
	table *Table
	cells []string
}

// Text returns a cell without surrounding blanks. The column must be one that [Read] was given.
func (r Row) Text(column string) string { return r.cells[r.table.columns[column]] }

// Read reads the file whose header has the given columns, in any letter case. It returns nil after an error.
func Read(path string, columns []string, report *diag.Report) *Table {
	data, ok := report.ReadFile(path, MaxBytes)
	if !ok {
		return nil
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil || !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0 {
		report.Errorf(diag.Place{File: path}, "the file is not text in UTF-8: save it as CSV UTF-8")
		return nil
	}
	data = []byte(lineEnds.Replace(string(data)))
	h := findHeader(data, columns)
	if h.cells == nil {
		report.Errorf(diag.Place{File: path}, "the file is empty")
		return nil
	}
	failed := report.Watch()
	t := &Table{separator: h.separator, columns: h.locate(columns, diag.Place{File: path, Line: h.line}, report)}
	if !failed() {
		t.readRows(path, data, h, report)
	}
	if failed() {
		return nil
	}
	if len(t.Rows) == 0 {
		report.Warnf(diag.Place{File: path, Line: h.line}, "there are no rows below the header")
	} else if last := t.Rows[len(t.Rows)-1]; len(t.Rows) > 1 && totalLabel.MatchString(last.cells[0]) {
		report.Errorf(last.At, "this looks like a row of totals: remove it, or give it another name")
		return nil
	}
	return t
}

func newReader(data []byte, separator rune) *csv.Reader {
	r := csv.NewReader(bytes.NewReader(data))
	r.Comma, r.FieldsPerRecord, r.TrimLeadingSpace = separator, -1, separator != '\t'
	return r
}

type header struct {
	cells     []string
	separator rune
	line      int
	found     int // of the wanted columns
}

// findHeader returns the row and separator that give most of the wanted columns, or else the widest row.
func findHeader(data []byte, columns []string) (best header) {
	for _, separator := range separators {
		r := newReader(data, separator)
		for range mostTitleRows {
			cells, err := r.Read()
			if errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				continue
			}
			h := header{cells: cells, separator: separator}
			h.line, _ = r.FieldPos(0)
			for _, column := range columns {
				if slices.ContainsFunc(cells, isNamed(column)) {
					h.found++
				}
			}
			if h.found > best.found || h.found == best.found && len(cells) > len(best.cells) && (h.found < len(columns) || h.line == best.line) {
				best = h
			}
		}
	}
	return best
}

var wordBreaks = strings.NewReplacer("_", " ", "-", " ")

// isNamed lets "Job ID" stand for job_id.
func isNamed(column string) func(cell string) bool {
	words := strings.Fields(wordBreaks.Replace(column))
	return func(cell string) bool {
		return slices.EqualFunc(strings.Fields(wordBreaks.Replace(cell)), words, strings.EqualFold)
	}
}

func (h header) locate(columns []string, at diag.Place, report *diag.Report) map[string]int {
	indexes := map[string]int{}
	for _, column := range columns {
		i := slices.IndexFunc(h.cells, isNamed(column))
		if i < 0 {
			report.Errorf(at, "there is no column %q: the header has %.200s", column, strings.Join(h.cells, ", "))
		} else if slices.ContainsFunc(h.cells[i+1:], isNamed(column)) {
			report.Errorf(at, "two columns are named %q", column)
		}
		indexes[column] = i
	}
	return indexes
}

func (t *Table) readRows(path string, data []byte, h header, report *diag.Report) {
	last := 0
	for _, i := range t.columns {
		last = max(last, i)
	}
	filled := func(cell string) bool { return cell != "" }
	for r := newReader(data, t.separator); ; {
		cells, err := r.Read()
		if parseErr, malformed := errors.AsType[*csv.ParseError](err); malformed {
			if parseErr.StartLine > h.line {
				report.Errorf(diag.Place{File: path, Line: parseErr.StartLine}, "%v", parseErr.Err)
			}
			continue
		} else if err != nil {
			return
		}
		row := Row{At: diag.Place{File: path}, table: t, cells: cells}
		row.At.Line, _ = r.FieldPos(0)
		for i := range cells {
			cells[i] = strings.TrimSpace(cells[i])
		}
		switch {
		// Files that were joined end to end repeat their header.
		case row.At.Line <= h.line, !slices.ContainsFunc(cells, filled), slices.Equal(cells, h.cells):
		case len(cells) <= last, slices.ContainsFunc(cells[min(len(cells), len(h.cells)):], filled):
			report.Errorf(row.At, "this row has %d cells, and the header on line %d has %d", len(cells), h.line, len(h.cells))
		default:
			t.Rows = append(t.Rows, row)
		}
	}
}
