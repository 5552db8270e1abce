package scenario

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/allot-scheduler/allot/internal/quantity"
	"github.com/allot-scheduler/allot/internal/resource"
	"github.com/allot-scheduler/allot/internal/table"
	"github.com/allot-scheduler/allot/internal/yamlfile"
)

// columns says which column of a table gives which key of an entry.
type columns struct {
	plain     map[string]string // by key
	resources map[string]string // by resource
	labels    map[string]string // by label
	selector  map[string]string // by the label that a node must have
	units     map[string]string // by column, in lower case
}

// row gives the keys of one table row. Each accessor takes the entry's own value, which an empty cell leaves in force.
type row struct {
	table.Row
	*columns
	reader *reader
	date   time.Time // of its arrival, if the table has dates
}

// readRows reads the table that an entry names. Keys are the ones that its columns may give.
func (r *reader) readRows(entry *yamlfile.Fields, keys ...string) []row {
	failed := r.report.Watch()
	c := r.readColumns(entry, keys)
	path := r.file(entry.Require("csv"))
	if path == "" || failed() || len(c.names()) == 0 {
		return nil
	}
	t := table.Read(path, c.names(), r.report)
	if t == nil {
		return nil
	}
	rows := make([]row, len(t.Rows))
	for i := range rows {
		rows[i] = row{Row: t.Rows[i], columns: c, reader: r}
	}
	r.readDates(t, rows)
	if failed() {
		return nil
	}
	return rows
}

// A spreadsheet holds a date as a count of days, which is in this range from 2009 to 2050.
const firstSerialDate, lastSerialDate = 40_000, 55_000

// readDates gives the rows their dates, if that is what their arrivals are.
func (r *reader) readDates(t *table.Table, rows []row) {
	first := slices.IndexFunc(rows, func(w row) bool { return w.text("at", "") != "" })
	if first < 0 {
		return
	}
	column := rows[first].plain["at"]
	notSerial := func(w row) bool {
		text, _ := w.Number(column, w.units[strings.ToLower(column)])
		days, err := strconv.ParseFloat(text, 64)
		return err != nil || days < firstSerialDate || days > lastSerialDate
	}
	if table.IsDate(rows[first].Text(column)) {
		for i, date := range t.Dates(column, r.report) {
			rows[i].date = date
		}
	} else if !slices.ContainsFunc(rows, notSerial) {
		r.report.Warnf(rows[first].At, `column %q is read as seconds, but looks like a spreadsheet's dates: give it the unit "d" or "s"`, column)
	}
}

func (r *reader) readColumns(entry *yamlfile.Fields, keys []string) *columns {
	v := entry.Require("columns")
	fields := v.Fields()
	defer fields.Close()
	c := &columns{plain: map[string]string{}, units: map[string]string{}}
	for _, key := range keys {
		switch column := fields.Get(key); key {
		case "resources":
			c.resources = column.TextMap()
			for name := range c.resources {
				if err := quantity.CheckName(name); err != nil {
					column.Errorf("%v", err)
				}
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
	for _, unit := range entry.Get("units").Entries() {
		c.units[strings.ToLower(unit.Name())] = unit.Text("")
		if !slices.ContainsFunc(c.names(), func(name string) bool { return strings.EqualFold(name, unit.Name()) }) {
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

func (w row) list(key string, otherwise []string) []string {
	if items := strings.FieldsFunc(w.text(key, ""), func(r rune) bool { return strings.ContainsRune(" ,;", r) }); len(items) > 0 {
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
	if err == nil {
		var value T
		if value, err = parse(text); err == nil {
			return value
		}
	}
	w.reader.report.Errorf(w.At, "column %q: %v", column, err)
	return otherwise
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

func (w row) int(key string, otherwise, least, most int) int {
	return cell(w, w.plain[key], otherwise, func(text string) (int, error) {
		if n, err := strconv.Atoi(text); err == nil && least <= n && n <= most {
			return n, nil
		}
		return 0, fmt.Errorf("%q is not a whole number from %d to %d", text, least, most)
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
		if column := w.resources[name]; w.Text(column) != "" {
			amounts[name] = cell(w, column, 0, func(text string) (int64, error) { return quantity.Parse(name, text, resource.MaxAmount) })
		}
	}
	return amounts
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
