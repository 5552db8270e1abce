package table

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/allot-scheduler/allot/internal/text/diag"
)

var (
	plainDays = []string{
		"2006-1-2", "2006/1/2", "2006.1.2", "2.1.2006", "2 Jan 2006", "2 January 2006", "2-Jan-2006", "2-Jan-06",
		"Jan 2 2006", "January 2 2006",
	}
	dayFirst   = []string{"2/1/2006", "2-1-2006", "2/1/06", "2.1.06"}
	monthFirst = []string{"1/2/2006", "1-2-2006", "1/2/06"}
	clocks     = []string{
		"15:04:05", "15:04:05Z07:00", "15:04:05Z0700", "15:04:05Z07", "15:04", "15:04Z07:00", "3:04:05PM", "3:04PM",
	}

	plainClock  = strings.NewReplacer(" ", "", "UTC", "Z")
	dayAndClock = regexp.MustCompile(`^(.+?)(?:[ T]+([0-9]{1,2}:[0-9]{2}.*))?$`)
)

// IsDate reports whether text is a date, with or without a time of day.
func IsDate(text string) bool {
	if !strings.ContainsAny(text, "-/. ") {
		return false
	}
	_, isDate := parseDate(text, slices.Concat(dayFirst, monthFirst))
	return isDate
}

// Dates returns the date in each row, in UTC unless it names its zone. An empty cell gives the zero time.
// Whether the day or the month comes first is settled by the column as a whole.
func (t *Table) Dates(column string, report *diag.Report) []time.Time {
	asDayFirst, dayFirstUpTo := t.dates(column, dayFirst)
	asMonthFirst, monthFirstUpTo := t.dates(column, monthFirst)
	switch upTo := max(dayFirstUpTo, monthFirstUpTo); {
	case upTo < t.Len():
		row := t.Row(upTo)
		report.Errorf(row.At, "column %q: %q is not a date like the others, such as 2026-01-31 08:00:00",
			column, row.Text(column))
	case dayFirstUpTo < upTo:
		return asMonthFirst
	case monthFirstUpTo == upTo:
		for i := range t.Len() {
			if row := t.Row(i); !asDayFirst[i].Equal(asMonthFirst[i]) {
				report.Errorf(row.At, "column %q: %q could have the day or the month first: write dates as 2026-01-31",
					column, row.Text(column))
				break
			}
		}
	}
	return asDayFirst
}

// dates reads a column up to the first cell that is no date.
func (t *Table) dates(column string, localDays []string) (dates []time.Time, upTo int) {
	dates = make([]time.Time, t.Len())
	for i := range dates {
		text := t.Row(i).Text(column)
		if text == "" {
			continue
		}
		date, isDate := parseDate(text, localDays)
		dates[i] = date
		if !isDate {
			return dates, i
		}
	}
	return dates, t.Len()
}

func parseDate(text string, localDays []string) (time.Time, bool) {
	parts := dayAndClock.FindStringSubmatch(strings.ReplaceAll(text, ", ", " "))
	if parts == nil {
		return time.Time{}, false
	}
	day, isDay := parseAny(parts[1], slices.Concat(plainDays, localDays))
	if !isDay || parts[2] == "" {
		return day, isDay
	}
	clock, isClock := parseAny(plainClock.Replace(strings.ToUpper(parts[2])), clocks)
	return day.Add(clock.Sub(time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC))), isClock
}

func parseAny(text string, layouts []string) (time.Time, bool) {
	for _, layout := range layouts {
		if t, err := time.Parse(layout, text); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}
