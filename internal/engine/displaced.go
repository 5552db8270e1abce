package engine

import (
	"maps"
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/resource"
)

// A unit without a mark that starts may take quota that the marks have counted on. Some are then withdrawn in the same step.

// answerMark follows the grant of a unit, which is charged by now.
func (e *Engine) answerMark(u *entry) {
	u.need().shapes[0].markedSince = time.Time{}
	wasMarked := u.marked && u.demand == u
	if e.setMarked(u.unit, false); wasMarked || len(e.marks.classes) == 0 {
		return
	}
	for _, a := range u.job().payer.accounts {
		if _, stops := a.maximum.Stops(a.used, a.marked); (stops || a.lacksPlacesForMarks()) && !slices.Contains(e.marks.overdrawn, a) {
			e.marks.overdrawn = append(e.marks.overdrawn, a)
		}
	}
}

// lacksPlacesForMarks errs toward yes, since it counts a job once for each of its units.
func (a *account) lacksPlacesForMarks() bool {
	return a.markedJobs > 0 && a.markedJobs > a.maxJobs-a.runningJobs
}

// unmarkDisplaced withdraws the marks that the limits no longer admit. It puts the check only to those that are in doubt,
// behind all the others.
func (e *Engine) unmarkDisplaced() {
	if len(e.marks.overdrawn) == 0 {
		return
	}
	doubtful := map[*unit]struct{}{}
	for _, h := range e.holds.list {
		if h.unit.marked {
			doubtful[h.unit.unit] = struct{}{}
		}
	}
	for _, a := range e.marks.overdrawn {
		e.doubtMarks(a, doubtful)
	}
	e.marks.overdrawn = nil
	units := slices.SortedFunc(maps.Keys(doubtful), compareUrgency)
	for i, reason := range e.reasonsFor(units, otherMarks(units)) {
		if !reason.NeedsNode() {
			e.setMarked(units[i], false)
			units[i].noteSpokenFor(reason)
			e.decided.Withdrawn = e.appendWaits(e.decided.Withdrawn, units[i], reason)
		}
	}
}

// doubtMarks adds the least urgent marks of an account, until its maximum admits the rest. Under a cap on jobs it adds all
// that would open one.
func (e *Engine) doubtMarks(a *account, doubtful map[*unit]struct{}) {
	var classes []*class
	for c := range e.marks.classes {
		if c.id.payer.paysInto(a) {
			classes = append(classes, c)
		}
	}
	for _, c := range classes {
		for _, seat := range c.marks[:len(c.marks)*index(c.id.opensJob)] {
			doubtful[seat.owner] = struct{}{}
		}
	}
	rest := a.marked
	for id, stops := a.maximum.Stops(a.load(now), rest); stops; id, stops = a.maximum.Stops(a.load(now), rest) {
		var last *seat[*unit]
		for _, c := range classes {
			if first := c.marks.first(); first != nil && c.ask.used.Get(id) > 0 && (last == nil || first.rank.compare(&last.rank) < 0) {
				last = first
			}
		}
		if last == nil {
			return
		}
		defer last.join(last.line)
		last.leave()
		// A holder goes first whatever its urgency.
		if doubtful[last.owner] = struct{}{}; last.owner.hold == nil {
			rest = rest.Sub(last.owner.demand.need().ask.used)
		}
	}
}

// otherMarks returns what is marked in the accounts of some marked units, but for those.
func otherMarks(units []*unit) map[*account]resource.Vector {
	others := map[*account]resource.Vector{}
	for _, u := range units {
		for _, a := range u.job().payer.accounts {
			if _, known := others[a]; !known {
				others[a] = a.marked
			}
			others[a] = others[a].Sub(u.demand.need().ask.used)
		}
	}
	return others
}
