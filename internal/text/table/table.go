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

	"github.com/allot-scheduler/allot/internal/text/diag"
)

// These bound one reading, with all its tables.
const (
	MaxBytes = 128 << 20
	// MaxRows counts empty rows too.
	MaxRows = 2_000_000
	// maxCells counts only the cells of the columns that are read.
	maxCells = 20_000_000
)

// These bound one row, and one cell that is read.
const (
	maxRowBytes  = 1 << 20
	maxCellBytes = 4 << 10
)

var (
	byteLimit = diag.Limit{Max: MaxBytes, InMiB: true, Refusal: "the tables have more than %d MiB"}
	rowLimit  = diag.Limit{Max: MaxRows, Refusal: "the tables have more than %d rows"}
	cellLimit = diag.Limit{Max: maxCells, Refusal: "the tables have more than %d cells in the columns that are read"}

	rowLengthLimit = diag.Limit{
		Max: maxRowBytes, InMiB: true, Refusal: "this row is longer than %d MiB, or has a quote that is not closed",
	}
	cellLengthLimit = diag.Limit{Max: maxCellBytes, Refusal: "this row has a cell of more than %d bytes"}
)

// maxTitleRows is how many rows at the top are searched for the header.
const maxTitleRows = 20

var (
	separators = []rune{',', ';', '\t', '|'}
	totalLabel = regexp.MustCompile(`(?i)^((grand )?totals?|sum):?$`)
)

// Table is the rows below a header. It keeps only the columns that were asked for.
type Table struct {
	path      string
	columns   map[string]int // their order within a row, by the names that were asked for
	separator rune
	lines     []int32 // by row
	// text is all cells end to end, and starts has where each begins.
	text   strings.Builder
	starts []int32
}

// Len returns the number of rows.
func (t *Table) Len() int { return len(t.lines) }

// Row returns a row by its index.
func (t *Table) Row(i int) Row {
	return Row{At: diag.Place{File: t.path, Line: int(t.lines[i])}, table: t, index: i}
}

// Row is one row that is not empty.
type Row struct {
	At    diag.Place
	table *Table
	index int
}

// Text returns a cell without surrounding blanks. The column must be one that [Read] was given.
func (r Row) Text(column string) string {
	t := r.table
	cell := r.index*len(t.columns) + t.columns[column]
	return t.text.String()[t.starts[cell]:t.starts[cell+1]]
}

// Read reads the file whose header has the given columns, in any letter case. The caller must give at least one column,
// and none twice. It returns nil after an error.
func Read(path string, columns []string, report *diag.Report) *Table {
	data, ok := readText(path, report)
	if !ok {
		return nil
	}
	h := findHeader(data, columns)
	if h.found < len(columns) && h.tooLongAt > 0 {
		report.Refuse(rowLengthLimit, diag.Place{File: path, Line: h.tooLongAt})
		return nil
	}
	if h.cells == nil {
		report.Errorf(diag.Place{File: path}, "the file is empty")
		return nil
	}
	failed := report.Watch()
	t := &Table{path: path, separator: h.separator, columns: map[string]int{}, starts: []int32{0}}
	indexes := h.locate(columns, diag.Place{File: path, Line: h.line}, report)
	for i, column := range columns {
		t.columns[column] = i
	}
	if !failed() {
		t.readRows(data, h, indexes, report)
	}
	if failed() {
		return nil
	}
	if t.Len() == 0 {
		report.Warnf(diag.Place{File: path, Line: h.line}, "there are no rows below the header")
	}
	return t
}

// readText returns a file in UTF-8, with a line feed at the end of each line.
func readText(path string, report *diag.Report) (data []byte, ok bool) {
	whole := diag.Place{File: path}
	data, ok = report.ReadFile(path, MaxBytes)
	report.Spend(byteLimit, len(data), whole)
	if !ok || report.Stopped() {
		return nil, false
	}
	var err error
	if !utf8.Valid(data) {
		data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	}
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	if err != nil || !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0 {
		report.Errorf(whole, "the file is not text in UTF-8: save it as CSV UTF-8")
		return nil, false
	}
	for i, c := range data {
		if c == '\r' && (i+1 == len(data) || data[i+1] != '\n') {
			data[i] = '\n'
		}
	}
	report.Spend(rowLimit, bytes.Count(data, []byte("\n")), whole)
	return data, !report.Stopped()
}

type header struct {
	cells     []string
	separator rune
	line      int
	found     int // of the wanted columns
	// tooLongAt is the line of a row that has ended the search, or 0.
	tooLongAt int
}

// findHeader returns the row and separator that give most of the wanted columns, or else the widest row.
func findHeader(data []byte, columns []string) (best header) {
	tooLongAt := 0
	for _, separator := range separators {
		r := newReader(data, separator)
		for range maxTitleRows {
			cells, err := r.next()
			if errors.Is(err, errTooLong) {
				tooLongAt = r.nextLine()
			}
			if errors.Is(err, io.EOF) || errors.Is(err, errTooLong) {
				break
			}
			if err != nil {
				continue
			}
			h := header{cells: cells, separator: separator}
			h.line, _ = r.FieldPos(0)
			named := indexNames(cells)
			for _, column := range columns {
				if len(named[foldName(column)]) > 0 {
					h.found++
				}
			}
			// Once a row has all the columns, only another reading of the same row can replace it.
			isWider := len(cells) > len(best.cells) && (h.found < len(columns) || h.line == best.line)
			if h.found > best.found || h.found == best.found && isWider {
				best = h
				best.cells = slices.Clone(cells)
			}
		}
	}
	best.tooLongAt = tooLongAt
	return best
}

var wordBreaks = strings.NewReplacer("_", " ", "-", " ")

// foldName lets "Job ID" stand for job_id.
func foldName(name string) string {
	return strings.ToLower(strings.Join(strings.Fields(wordBreaks.Replace(name)), " "))
}

// indexNames returns where each name stands in a header.
func indexNames(cells []string) map[string][]int {
	named := map[string][]int{}
	for i, cell := range cells {
		if cell != "" && len(cell) <= maxCellBytes {
			name := foldName(cell)
			named[name] = append(named[name], i)
		}
	}
	return named
}

// locate returns the index of each column.
func (h header) locate(columns []string, at diag.Place, report *diag.Report) (indexes []int) {
	named, all := indexNames(h.cells), strings.Join(h.cells, ", ")
	for _, column := range columns {
		switch found := named[foldName(column)]; len(found) {
		case 0:
			report.Errorf(at, "there is no column %q: the header has %.200s", column, all)
		case 1:
			indexes = append(indexes, found[0])
		default:
			report.Errorf(at, "two columns are named %q", column)
		}
	}
	return indexes
}

func (t *Table) readRows(data []byte, h header, indexes []int, report *diag.Report) {
	last, lastLabel := slices.Max(indexes), ""
	filled := func(cell string) bool { return cell != "" }
	for r := newReader(data, t.separator); !report.Stopped(); {
		cells, err := r.next()
		if errors.Is(err, errTooLong) {
			report.Refuse(rowLengthLimit, diag.Place{File: t.path, Line: r.nextLine()})
			return
		}
		if parseErr, malformed := errors.AsType[*csv.ParseError](err); malformed {
			if parseErr.StartLine > h.line {
				report.Errorf(diag.Place{File: t.path, Line: parseErr.StartLine}, "%v", parseErr.Err)
			}
			continue
		} else if err != nil {
			break
		}
		at := diag.Place{File: t.path}
		at.Line, _ = r.FieldPos(0)
		for i := range cells {
			cells[i] = strings.TrimSpace(cells[i])
		}
		switch {
		// Files that were joined end to end repeat their header.
		case at.Line <= h.line, !slices.ContainsFunc(cells, filled), slices.Equal(cells, h.cells):
		case len(cells) <= last, slices.ContainsFunc(cells[min(len(cells), len(h.cells)):], filled):
			report.Errorf(at, "this row has %d cells, and the header on line %d has %d",
				len(cells), h.line, len(h.cells))
		default:
			t.addRow(at, cells, indexes, report)
			lastLabel = cells[0]
		}
	}
	if t.Len() > 1 && totalLabel.MatchString(lastLabel) {
		report.Errorf(t.Row(t.Len()-1).At, "this looks like a row of totals: remove it, or give it another name")
	}
}

func (t *Table) addRow(at diag.Place, cells []string, indexes []int, report *diag.Report) {
	longest := 0
	for _, i := range indexes {
		t.text.WriteString(cells[i])
		t.starts = append(t.starts, int32(t.text.Len()))
		longest = max(longest, len(cells[i]))
	}
	t.lines = append(t.lines, int32(at.Line))
	report.Spend(cellLimit, len(indexes), at)
	report.Check(cellLengthLimit, longest, at)
}
