package reserve

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/pending"
)

// Carryover is what passes from one policy to the next. A new policy replaces every class and ends every reservation,
// and without this each reload would idle the reserved nodes anew.
type Carryover struct {
	places       int
	reservations []*Reservation
	records      map[*pending.Entry]classRecord // each by one entry of its class
}

// Carryover comes before the units are dequeued.
func (rs *Reservations) Carryover() Carryover {
	c := Carryover{reservations: slices.Clone(rs.List), records: map[*pending.Entry]classRecord{}}
	if len(rs.List) > 0 {
		c.places = rs.state.Policy.Reservations
	}
	for _, class := range rs.pending.Classes.Values {
		c.records[class.Head()] = rs.classes.Get(class.ID)
	}
	return c
}

// Restore gives the units that are queued again their reservations, with the same nodes, ages and order.
func (rs *Reservations) Restore(c Carryover) {
	for head, former := range c.records {
		if e := head.Successor(); e != nil {
			record := rs.record(e.Class())
			record.timeouts = max(record.timeouts, former.timeouts)
		}
	}
	for _, r := range c.reservations {
		hasPlace := rs.hasFreePlace() || rs.state.Policy.Reservations >= c.places
		if e := r.Entry.Successor(); e != nil && hasPlace {
			r.Entry, r.Amounts = e, nil
			rs.record(e.Class()).reservations++
			rs.enter(r)
		}
	}
	rs.RenewSuspended()
}
