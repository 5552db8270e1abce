package usage

import "maps"

// Each day of a ledger is stored as one record, which says how far that day is counted. A new ledger goes on from the
// last of those times. So nothing is counted twice, as long as the days are stored in order.

// Load enters a stored record, in any order. Data is the stored form, and record is its decoding, whose Rows may be
// left out.
// The ledger must have no batch yet.
func (l *Ledger) Load(record Record, data []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.page(record.Day).stored = data
	if l.began.IsZero() || record.Began.Before(l.began) {
		l.began = record.Began
	}
	if record.Through.After(l.through) || record.Through.Equal(l.through) && record.Faded != nil {
		l.through, l.faded = record.Through, record.Faded
	}
}

// Seal makes the records of the days that have changed, and returns those days in order. It forgets the days that are
// too old to be kept. No batch may be added meanwhile.
func (l *Ledger) Seal() (changed []Day) {
	l.mu.Lock()
	began, through, faded := l.began, l.through, l.faded
	maps.DeleteFunc(l.days, func(day Day, _ *page) bool { return day <= DayOf(through)-DaysKept })
	l.mu.Unlock()
	for _, day := range l.Days() {
		if l.days[day].later == nil {
			continue
		}
		record := Record{Day: day, Began: began, Through: (day + 1).Start(), Rows: l.rowsOf(day)}
		if day == DayOf(through) {
			record.Through, record.Faded = through, faded
		}
		data := record.Encode()
		l.mu.Lock()
		l.days[day] = &page{stored: data}
		l.mu.Unlock()
		changed = append(changed, day)
	}
	return changed
}

// Stored returns the last record that was loaded or sealed for a day, or nil.
func (l *Ledger) Stored(day Day) []byte {
	l.mu.Lock()
	defer l.mu.Unlock()
	if p := l.days[day]; p != nil {
		return p.stored
	}
	return nil
}
