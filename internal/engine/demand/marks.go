package demand

import (
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/reserve"
)

// Marks returns the marks of the nodes that reservations and some plans have, by name.
func (d *Demand) Marks(plans []*reserve.Plan) map[string]model.Mark {
	marks := map[string]model.Mark{}
	for _, r := range d.reservations.List {
		isClosed := !d.awaitsOwnScaleUp(r)
		for _, a := range r.Amounts {
			switch n := a.Node; {
			case n == nil:
			case isClosed && a.Kept.Shares(n.Capacity.Sub(n.Placed())):
				marks[n.Name] = model.Closed
			case isIdle(n):
				marks[n.Name] = max(marks[n.Name], model.Kept)
			}
		}
	}
	for _, p := range plans {
		for _, a := range p.Assignments {
			marks[a.Node.Name] = model.Closed
		}
	}
	return marks
}

// awaitsOwnScaleUp reports whether an autoscaler is likely to end a reservation. It then counts the reserved nodes
// toward the unit's request, and what it buys for the unit frees the rest. To close them would have it buy twice.
func (d *Demand) awaitsOwnScaleUp(r *reserve.Reservation) bool {
	return HasRequest(r.Entry.Unit) && !r.Entry.Spans && !d.isTimedOut(d.EntryOf(r.Entry.Unit).Shapes[0])
}
