package scenario

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/allot-scheduler/allot/internal/resource"
	"github.com/allot-scheduler/allot/internal/resource/quantity"
	"github.com/allot-scheduler/allot/internal/text/table"
	"github.com/allot-scheduler/allot/internal/text/yamlfile"
)

// columns says which column of a table gives which key of an entry.
type columns struct {
	plain     map[string]string   // by key
	resources map[string]string   // by resource
	labels    map[string]string   // by label
	selector  map[string]string   // by the label that a node must have
	units     map[string]string   // by column, in lower case
	parsed    map[[2]string]int64 // amounts, by resource and text
}

// row gives the keys of one table row. Each accessor takes the entry's own value, which an empty cell leaves in force.
type row struct {
	table.Row
	*columns
	reader *reader
	date   time.Time // of its arrival, if the table has dates
}

// rows is the table that an entry names.
type rows struct {
	*columns
	reader *reader
	table  *table.Table // nil after an error
	dates  []time.Time  // of the arrivals, if the table has dates
}

// readRows reads the table that an entry names. Its columns may give the listed keys.
func (r *reader) readRows(entry *yamlfile.Fields, keys ...string) *rows {
	failed := r.report.Watch()
	t := &rows{columns: r.readColumns(entry, keys), reader: r}
	file := entry.Require("csv")
	file.Spend(tableLimit, 1)
	path := r.file(file)
	if path != "" && !failed() && len(t.names()) > 0 {
		t.table = table.Read(path, t.names(), r.report)
	}
	return t
}

// all yields the rows until the reading stops.
func (t *rows) all(yield func(int, row) bool) {
	for i := 0; t.table != nil && i < t.table.Len() && !t.reader.report.Stopped(); i++ {
		w := row{Row: t.table.Row(i), columns: t.columns, reader: t.reader}
		if t.dates != nil {
			w.date = t.dates[i]
		}
		if !yield(i, w) {
			return
		}
	}
}

// size is how many keys and values the columns add to each row's resources and labels.
func (c *columns) size() int { return 2 * (len(c.resources) + len(c.labels) + len(c.selector)) }

// find returns the first row that passes a test.
func (t *rows) find(passes func(row) bool) (first row, found bool) {
	for _, w := range t.all {
		if passes(w) {
			return w, true
		}
	}
	return first, false
}

// A spreadsheet holds a date as a count of days, which is in this range from 2009 to 2050.
const firstSerialDate, lastSerialDate = 40_000, 55_000

// readDates gives the rows their dates, if that is what their arrivals are. After an error there are no rows.
func (t *rows) readDates() {
	first, found := t.find(func(w row) bool { return w.text("at", "") != "" })
	if !found {
		return
	}
	column, report := t.plain["at"], t.reader.report
	if table.IsDate(first.Text(column)) {
		failed := report.Watch()
		t.dates = t.table.Dates(column, report)
		if failed() {
			t.table = nil
		}
		return
	}
	_, someAreNoDates := t.find(func(w row) bool {
		text, _ := w.Number(column, w.units[strings.ToLower(column)])
		days, err := strconv.ParseFloat(text, 64)
		return err != nil || days < firstSerialDate || days > lastSerialDate
	})
	if !someAreNoDates {
		report.Warnf(first.At,
			`column %q is read as seconds, but looks like a spreadsheet's dates: give it the unit "d" or "s"`, column)
	}
}

func (r *reader) readColumns(entry *yamlfile.Fields, keys []string) *columns {
	v := entry.Require("columns")
	fields := v.Fields()
	defer fields.Close()
	c := &columns{plain: map[string]string{}, units: map[string]string{}, parsed: map[[2]string]int64{}}
	for _, key := range keys {
		column := fields.Get(key)
		switch key {
		case "resources":
			c.resources = column.TextMap()
			for name := range c.resources {
				if err := quantity.CheckName(name); err != nil {
					column.Errorf("%v", err)
				}
				r.countResource(name, column.At())
			}
		case "labels":
			c.labels = column.TextMap()
		case "nodeSelector":
			c.selector = column.TextMap()
		default:
			if column.Present() {
				c.plain[key] = column.Text("")
			}
		}
	}
	if v.IsMap() && len(c.names()) == 0 {
		v.Errorf(`"columns" names no column`)
	}
	named := map[string]bool{}
	for _, name := range c.names() {
		named[strings.ToLower(name)] = true
	}
	for _, unit := range entry.Get("units").Entries() {
		c.units[strings.ToLower(unit.Name())] = readName(unit, "")
		if !named[strings.ToLower(unit.Name())] {
			unit.Errorf(`%q has a unit, but is not among the "columns"`, unit.Name())
		}
	}
	return c
}

func (c *columns) names() (names []string) {
	for _, group := range []map[string]string{c.plain, c.resources, c.labels, c.selector} {
		names = slices.AppendSeq(names, maps.Values(group))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (w row) text(key, otherwise string) string {
	if column, given := w.plain[key]; given && w.Text(column) != "" {
		return w.Text(column)
	}
	return otherwise
}

// name returns the name of the row, which without a column for it is the entry's with the row's index.
func (w row) name(ofEntry string, index int) string {
	name := w.text("name", "")
	if name == "" {
		return fmt.Sprint(ofEntry, "-", index)
	}
	if err := checkLength(name, maxNameBytes); err != nil {
		w.reader.report.Errorf(w.At, "column %q: %v", w.plain["name"], err)
	}
	return name
}

func (w row) list(key string, otherwise []string) []string {
	items := strings.FieldsFunc(w.text(key, ""), func(r rune) bool { return strings.ContainsRune(" ,;", r) })
	if len(items) > 0 {
		return items
	}
	return otherwise
}

// cell converts the cell of a column, if there is one.
func cell[T any](w row, column string, otherwise T, parse func(string) (T, error)) T {
	if column == "" || w.Text(column) == "" {
		return otherwise
	}
	text, err := w.Number(column, w.units[strings.ToLower(column)])
	var value T
	if err == nil {
		value, err = parse(text)
	}
	if err != nil {
		w.reader.report.Errorf(w.At, "column %q: %v", column, err)
		return otherwise
	}
	return value
}

func (w row) time(key string, otherwise time.Duration) time.Duration {
	return cell(w, w.plain[key], otherwise, quantity.ParseTime)
}

// setArrival sets an arrival now or, if it is a date, once all tables are read.
func (w row) setArrival(arrival *time.Duration) {
	if w.date.IsZero() {
		*arrival = w.time("at", *arrival)
	} else {
		w.reader.dated = append(w.reader.dated, datedArrival{w.At, w.date, arrival})
	}
}

func (w row) int(key string, otherwise, lowest, highest int) int {
	return cell(w, w.plain[key], otherwise, func(text string) (int, error) {
		if n, err := strconv.Atoi(text); err == nil && lowest <= n && n <= highest {
			return n, nil
		}
		return 0, fmt.Errorf("%q is not a whole number from %d to %d", text, lowest, highest)
	})
}

func (w row) priority(otherwise int32) int32 {
	return int32(w.int("priority", int(otherwise), math.MinInt32, math.MaxInt32))
}

func (w row) bool(key string, otherwise bool) bool {
	return cell(w, w.plain[key], otherwise, func(text string) (bool, error) {
		if value, known := yamlfile.ParseBool(text); known || text == "0" || text == "1" {
			return value || text == "1", nil
		}
		return false, fmt.Errorf("%q is not true or false", text)
	})
}

func (w row) amounts(otherwise resource.Amounts) resource.Amounts {
	amounts := resource.Amounts{}
	maps.Copy(amounts, otherwise)
	for _, name := range slices.Sorted(maps.Keys(w.resources)) {
		if w.Text(w.resources[name]) != "" {
			amounts[name] = w.amount(name, 0)
		}
	}
	return amounts
}

// maxRemembered bounds the amounts that are remembered. A trace has few different amounts, and they are slow to parse.
const maxRemembered = 10_000

func (w row) amount(name string, otherwise int64) int64 {
	return cell(w, w.resources[name], otherwise, func(text string) (amount int64, err error) {
		amount, known := w.parsed[[2]string{name, text}]
		if known {
			return amount, nil
		}
		amount, err = quantity.Parse(name, text, resource.MaxAmount)
		if err == nil && len(w.parsed) < maxRemembered {
			w.parsed[[2]string{name, text}] = amount
		}
		return amount, err
	})
}

// texts returns a mapping with the cells of the given columns added.
func (w row) texts(columns, otherwise map[string]string) map[string]string {
	if len(columns) == 0 {
		return otherwise
	}
	texts := map[string]string{}
	maps.Copy(texts, otherwise)
	for key, column := range columns {
		if text := w.Text(column); text != "" {
			texts[key] = text
		}
	}
	return texts
}
