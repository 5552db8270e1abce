package demand

import (
	"github.com/allot-scheduler/allot/internal/engine/heap"
	"github.com/allot-scheduler/allot/internal/engine/pending"
	"github.com/allot-scheduler/allot/internal/resource"
)

// charged is the requests that are charged to one class.
type charged struct {
	count int
	// units has the least urgent first. It is nil until a limit is in doubt, which for most classes is never.
	units *heap.Heap[*pending.Unit]
}

// count adds a queued unit's request to the sums, or with a delta of -1 takes it out.
func (d *Demand) count(u *pending.Unit, delta int) {
	c := d.EntryOf(u).Class()
	its := d.byClass[c]
	if its == nil {
		its = &charged{}
		d.byClass[c] = its
	}
	its.count += delta
	switch {
	case its.count == 0:
		delete(d.byClass, c)
	case its.units == nil:
	case delta > 0:
		d.list(u, its)
	default:
		d.units.Of(u.ID).item.Remove()
	}
	for _, a := range c.Path.Accounts {
		sum := d.accounts.Of(a.ID)
		resource.Shift(&sum.Asks, &c.Ask.Used, delta)
		if c.NeedsAdmission {
			sum.Jobs += delta
		}
	}
}

func (d *Demand) list(u *pending.Unit, in *charged) {
	d.units.Of(u.ID).item = in.units.Add(u, heap.Key{int64(u.Priority), -u.Arrival.At, -u.Arrival.Seq})
}

// requestersOf is for a class that has requests.
func (d *Demand) requestersOf(c *pending.Class) *heap.Heap[*pending.Unit] {
	its := d.byClass[c]
	if its.units == nil {
		its.units = new(heap.Heap[*pending.Unit])
		for e := range c.Entries {
			if HasRequest(e.Unit) && d.EntryOf(e.Unit) == e {
				d.list(e.Unit, its)
			}
		}
	}
	return its.units
}
