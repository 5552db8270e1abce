package demand

import (
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/fit"
	"github.com/allot-scheduler/allot/internal/engine/heap"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/pending"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/resource"
)

// A unit that starts without a request may take quota that the requests have counted on. Some of them are then
// withdrawn in the same step.

// Granted follows the start or the plan of an entry, which is charged by now and not yet dequeued.
func (d *Demand) Granted(e *pending.Entry) {
	d.shapes.Of(e.Shapes[0].ID).since = time.Time{}
	wasCounted := e.IsQueued() && HasRequest(e.Unit) && d.EntryOf(e.Unit) == e
	d.SetRequest(e.Unit, false)
	if wasCounted || len(d.byClass) == 0 {
		return
	}
	for _, a := range e.Job().AccountPath.Accounts {
		sum := d.In(a)
		// This errs toward yes, since it counts a job once for each of its units.
		lacksPlaces := sum.Jobs > 0 && sum.Jobs > a.MaxJobs-a.RunningJobs
		if (lacksPlaces || !fit.HeadroomIn(a, a.Used).Admits(sum.Asks)) && !slices.Contains(d.overdrawn, a) {
			d.overdrawn = append(d.overdrawn, a)
		}
	}
}

// WithdrawDisplaced withdraws the requests that the limits no longer admit, and returns their units and reasons. It
// checks only the requests that are in doubt, behind all the others.
func (d *Demand) WithdrawDisplaced() (withdrawn []*pending.Unit, reasons []model.Reason) {
	if len(d.overdrawn) == 0 {
		return nil, nil
	}
	var units []*pending.Unit
	for _, r := range d.reservations.List {
		if HasRequest(r.Entry.Unit) {
			units = append(units, r.Entry.Unit)
		}
	}
	for _, a := range d.overdrawn {
		units = append(units, d.doubtfulIn(a)...)
	}
	d.overdrawn = nil
	slices.SortFunc(units, pending.CompareUrgency)
	units = slices.Compact(units)
	for _, run := range d.judgeAll(units, d.otherRequests(units)) {
		if run.Reason.NeedsNode() {
			continue
		}
		for _, u := range run.Units {
			d.record(u, run.Reason)
			withdrawn, reasons = append(withdrawn, u), append(reasons, *run.Reason)
		}
	}
	return withdrawn, reasons
}

// doubtfulIn returns the least urgent requests of an account, as many as it takes for its maximum to admit the rest.
// Under a cap on jobs it adds all that need a place. A unit may be listed twice.
func (d *Demand) doubtfulIn(a *state.Account) (doubtful []*pending.Unit) {
	var classes []*pending.Class
	for c := range d.byClass {
		if !c.Path.Has(a) {
			continue
		}
		classes = append(classes, c)
		if c.NeedsAdmission {
			for _, item := range *d.requestersOf(c) {
				doubtful = append(doubtful, item.Value)
			}
		}
	}
	headroom, rest := fit.HeadroomIn(a, a.Load(state.Current)), d.In(a).Asks
	for {
		id, stops := headroom.Stops(rest)
		if !stops {
			return doubtful
		}
		requests := d.leastUrgent(classes, id)
		if requests == nil {
			return doubtful
		}
		last := requests.First()
		last.Remove()
		defer requests.Push(last)
		doubtful = append(doubtful, last.Value)
		// A unit with a reservation goes first, whatever its urgency.
		if d.reservations.Of(last.Value) == nil {
			rest = rest.Sub(d.EntryOf(last.Value).Ask.Used)
		}
	}
}

// leastUrgent returns the requests of the class that has the least urgent request for a resource, or nil.
func (d *Demand) leastUrgent(classes []*pending.Class, id resource.ID) (least *heap.Heap[*pending.Unit]) {
	for _, c := range classes {
		requests := d.requestersOf(c)
		if len(*requests) == 0 || c.Ask.Used.Get(id) == 0 {
			continue
		}
		if least == nil || requests.First().Key.Compare(&least.First().Key) < 0 {
			least = requests
		}
	}
	return least
}

// otherRequests returns what is requested in the accounts of some units with requests, by all other units.
func (d *Demand) otherRequests(units []*pending.Unit) map[*state.Account]resource.Vector {
	others := map[*state.Account]resource.Vector{}
	for _, u := range units {
		for _, a := range u.Job().AccountPath.Accounts {
			if _, known := others[a]; !known {
				others[a] = d.In(a).Asks
			}
			others[a] = others[a].Sub(d.EntryOf(u).Ask.Used)
		}
	}
	return others
}
