// Package usage is resource-time: who has held how much, and for how long.
//
// The engine measures it, and hands it over in a [Batch]. A [Ledger] keeps the batches by day, and each of its days can
// be stored as a [Record]. All days are in UTC.
package usage

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// Key is whose usage it is, and in which pool of nodes. The queue is a leaf, and the pool may be empty.
type Key struct{ Queue, User, Namespace, Pool string }

// Compare orders keys by their parts.
func (k Key) Compare(other Key) int {
	return cmp.Or(
		cmp.Compare(k.Queue, other.Queue), cmp.Compare(k.User, other.User),
		cmp.Compare(k.Namespace, other.Namespace), cmp.Compare(k.Pool, other.Pool),
	)
}

// Seconds maps the plain names of resources to cores, bytes or pieces, times seconds.
type Seconds map[string]float64

// Add adds some seconds, times a factor. It makes the map if that is nil.
func (s *Seconds) Add(more Seconds, factor float64) {
	for name, amount := range more {
		if *s == nil {
			*s = Seconds{}
		}
		(*s)[name] += amount * factor
	}
}

// Row is the usage of one key.
type Row struct {
	Key
	// Lost is the part of Used by tasks that were then preempted.
	Used, Lost Seconds
}

// Entry is the usage of one key on one day.
type Entry struct {
	Day Day
	Row
}

// Day counts the days since 1970.
type Day int32

const secondsPerDay = 24 * 60 * 60

// DayOf returns the day that a time is on.
func DayOf(at time.Time) Day {
	return Day(at.Truncate(secondsPerDay*time.Second).Unix() / secondsPerDay)
}

// Start returns the midnight at which the day begins.
func (d Day) Start() time.Time { return time.Unix(int64(d)*secondsPerDay, 0).UTC() }

func (d Day) String() string { return d.Start().Format(time.DateOnly) }

// Batch is all usage from the end of the batch before it.
type Batch struct {
	// Began is when usage was first measured, and Through is the end of the batch.
	Began, Through time.Time
	Entries        []Entry
	// Faded is of all time, as at Through.
	Faded []Faded
}

// Totals adds up rows by their keys.
type Totals map[Key]*Row

// Add adds a row under a key, which need not be the row's own.
func (t Totals) Add(key Key, row Row) {
	if t[key] == nil {
		t[key] = &Row{Key: key}
	}
	t[key].Used.Add(row.Used, 1)
	t[key].Lost.Add(row.Lost, 1)
}

// Rows returns the totals in the order of their keys.
func (t Totals) Rows() []Row {
	rows := make([]Row, 0, len(t))
	for _, key := range slices.SortedFunc(maps.Keys(t), Key.Compare) {
		rows = append(rows, *t[key])
	}
	return rows
}
