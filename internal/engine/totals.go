package engine

import (
	"github.com/allot-scheduler/allot/internal/engine/affinity"
	"github.com/allot-scheduler/allot/internal/resource"
)

// The engine keeps two pictures of the cluster. A start must fit both, and a plan the second.
const (
	// In now, every placed task takes its room, and a hold takes what the tasks that it waits out do not.
	now = affinity.Current
	// In later, the departing tasks have gone and the planned ones have started.
	later = affinity.Projected
)

// bookings is what the tasks of a node, a job or an account request.
type bookings struct {
	used resource.Vector // a plan is a placement that waits, and counts here
	// These are parts of that.
	planned, departing resource.Vector
}

func (b *bookings) placed() resource.Vector { return b.used.Sub(b.planned) }

func (b *bookings) load(s *stakes, when affinity.When) resource.Vector {
	if when == later {
		return b.used.Sub(b.departing)
	} else if s.count == 0 {
		return b.used
	}
	return b.used.Add(s.held).Sub(s.overlap)
}

func (n *node) load(when affinity.When) resource.Vector { return n.bookings.load(&n.stakes, when) }

func (a *account) load(when affinity.When) resource.Vector { return a.bookings.load(&a.stakes, when) }

// totals is the bookings of a job or an account, with what its entitlements depend on besides.
type totals struct {
	bookings
	drivers    int
	driversUse resource.Vector
	doomed     resource.Vector // the part of leaving that a search has only chosen
	leaving    use             // a part of used that has departing as its own part
}

// staying returns the use that counts toward entitlement.
func (t *totals) staying() resource.Vector { return t.used.Sub(t.leaving.used) }

func (t *totals) add(other *totals) {
	t.bookings = bookings{t.used.Add(other.used), t.planned.Add(other.planned), t.departing.Add(other.departing)}
	t.drivers, t.driversUse, t.leaving = t.drivers+other.drivers, t.driversUse.Add(other.driversUse), t.leaving.plus(other.leaving)
}

// use is what some tasks take of their accounts.
type use struct {
	used       resource.Vector
	drivers    int
	driversUse resource.Vector
}

func useOf(charge resource.Vector, driver bool) use {
	if driver {
		return use{charge, 1, charge}
	}
	return use{used: charge}
}

func (u use) plus(v use) use {
	return use{u.used.Add(v.used), u.drivers + v.drivers, u.driversUse.Add(v.driversUse)}
}

func shift(total, amount *resource.Vector, delta int) { resource.Shift(total, amount, delta) }

// allTotals yields a job's totals, and those of each of its accounts.
func (j *job) allTotals(yield func(*totals) bool) {
	if !yield(&j.totals) {
		return
	}
	for _, a := range j.payer.accounts {
		if !yield(&a.totals) {
			return
		}
	}
}

// book adds a task to its job and to each of the job's accounts, or with a delta of -1 takes it out.
func (e *Engine) book(t *task, planned bool, delta int) {
	j, wasRunning := t.job, t.job.running()
	j.charged += delta
	for totals := range j.allTotals {
		shift(&totals.used, t.charge, delta)
		shift(&totals.planned, t.charge, delta*index(planned))
		if t.Spec.Driver {
			totals.drivers += delta
			shift(&totals.driversUse, t.charge, delta)
		}
	}
	e.countRunning(j, wasRunning)
}

// bookDeparture follows a placed task into or out of the leaving ones and the departing ones.
func (e *Engine) bookDeparture(t *task, leaving, departing int) {
	for totals := range t.job.allTotals {
		shift(&totals.departing, t.charge, departing)
		shift(&totals.leaving.used, t.charge, leaving)
		if t.Spec.Driver {
			totals.leaving.drivers += leaving
			shift(&totals.leaving.driversUse, t.charge, leaving)
		}
	}
	e.accountsVersion++
}
