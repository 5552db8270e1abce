// Package demand decides what an autoscaler should hear of.
//
// A unit gets a scale-up request if it lacks nothing but nodes, even when all other requests are met. So the requests
// are a maximal set that all limits together admit, and no node is bought for a task that could not use it.
package demand

import (
	"cmp"
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/fit"
	"github.com/allot-scheduler/allot/internal/engine/heap"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/pending"
	"github.com/allot-scheduler/allot/internal/engine/reserve"
	"github.com/allot-scheduler/allot/internal/engine/side"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/resource"
)

// Demand is the scale-up requests, and their history.
type Demand struct {
	state        *state.State
	judge        *fit.Judge
	pending      *pending.Pending
	reservations *reserve.Reservations

	units     side.Table[request]
	accounts  side.Table[Requested]
	shapes    side.Table[history]
	byClass   map[*pending.Class]*charged
	overdrawn []*state.Account // that may no longer admit their requests
	yieldAt   time.Time        // when some requests will time out, stall or be made again

	isAutoscaled bool
	attempts     side.Table[attempt]
	admitting    state.Cached[map[string]map[string]bool] // by the key of a filter
	poolChoices  map[poolAsker]poolChoice                 // since the last update
}

// request is what is known of a unit's scale-up request. Whether the unit has one is in its tasks' NeedsNode.
type request struct {
	entry *pending.Entry // that the request is charged to, or nil for the first
	item  *heap.Item[*pending.Unit]
	// committed is the limit that kept the unit from having a request at the last update, or nil.
	committed *model.Reason
	// outgrown is the drivers' share, if the unit by itself was above that when there last were nodes.
	outgrown *model.Reason
}

// Requested is the sum of the scale-up requests in an account.
type Requested struct {
	Asks resource.Vector
	// Jobs counts the requests that need a place under a cap on jobs.
	Jobs int
}

// history is how the requests of one shape have fared.
type history struct {
	since     time.Time // zero while the shape has no requests, or has just had a start
	yieldedAt time.Time
}

// New returns a set without requests.
func New(s *state.State, judge *fit.Judge, p *pending.Pending, rs *reserve.Reservations) *Demand {
	return &Demand{
		state: s, judge: judge, pending: p, reservations: rs,
		byClass: map[*pending.Class]*charged{}, poolChoices: map[poolAsker]poolChoice{},
	}
}

// HasRequest reports whether a unit has a scale-up request.
func HasRequest(u *pending.Unit) bool {
	return slices.ContainsFunc(u.Tasks, func(t *state.Task) bool { return t.NeedsNode })
}

// EntryOf returns the entry that a queued unit's request is charged to, or would be.
func (d *Demand) EntryOf(u *pending.Unit) *pending.Entry {
	if len(u.Entries) == 1 {
		return u.Entries[0]
	}
	return cmp.Or(d.units.Get(u.ID).entry, u.Entries[0])
}

// In returns the sum of the requests in an account.
func (d *Demand) In(a *state.Account) Requested { return d.accounts.Get(a.ID) }

// Enqueued follows a unit's being queued, or not.
func (d *Demand) Enqueued(u *pending.Unit) {
	if u.IsQueued() && HasRequest(u) {
		d.count(u, 1)
	}
}

// Dequeuing comes before a unit is dequeued.
func (d *Demand) Dequeuing(u *pending.Unit) {
	if u.IsQueued() && HasRequest(u) {
		d.count(u, -1)
	}
	if d.units.Get(u.ID).entry != nil {
		d.units.Of(u.ID).entry = nil
	}
}

// SetRequest gives a unit a request, or withdraws it.
func (d *Demand) SetRequest(u *pending.Unit, has bool) {
	if u.IsQueued() && has != HasRequest(u) {
		if has {
			d.count(u, 1)
		} else {
			d.count(u, -1)
		}
	}
	for _, t := range u.Tasks {
		t.NeedsNode = has
	}
}

// Update gives and withdraws the requests of all units, which come by urgency. It returns why they wait.
func (d *Demand) Update(units []*pending.Unit) []Run {
	if d.isAutoscaled {
		for _, u := range units {
			d.reviewAttempt(u)
		}
	}
	clear(d.poolChoices)
	runs := d.judgeAll(units, nil)
	d.yieldAt = time.Time{}
	isContested, shapes := false, map[*fit.Shape]bool{}
	for _, run := range runs {
		isContested = isContested || run.Reason.QuotaCommitted
		d.recordRun(run, shapes)
	}
	for s, hasRequests := range shapes {
		h := d.shapes.Of(s.ID)
		switch {
		case !hasRequests && d.isTimedOut(s):
			*h = history{yieldedAt: d.state.Now}
		case !hasRequests:
			h.since = time.Time{}
		case h.since.IsZero():
			h.since = d.state.Now
		}
		hasEffect := isContested || d.isAutoscaled && len(d.reservations.List) > 0
		if hasRequests && hasEffect && !d.isTimedOut(s) {
			d.yieldAt = state.Sooner(d.yieldAt, h.since.Add(model.ScaleUpTimeout))
		}
	}
	return runs
}

// recordRun records each unit of a run. It notes their first shapes, each with whether any of its units has a request.
func (d *Demand) recordRun(run Run, shapes map[*fit.Shape]bool) {
	units := run.Units
	if run.isAsRecorded() && !d.makesAttempts(units[0]) {
		units = units[:1]
	}
	var last *fit.Shape
	for _, u := range units {
		d.record(u, run.Reason)
		d.yieldAt = state.Sooner(d.yieldAt, d.noteAttempt(u))
		if u.IsQueued() && d.EntryOf(u).Shapes[0] != last {
			last = d.EntryOf(u).Shapes[0]
			shapes[last] = shapes[last] || run.Reason.NeedsNode()
		}
	}
}

// record gives or withdraws a unit's request, as its reason says. The reason is not changed afterwards.
func (d *Demand) record(u *pending.Unit, reason *model.Reason) {
	d.SetRequest(u, reason.NeedsNode())
	d.noteDriversShare(u, reason)
	if reason.QuotaCommitted {
		d.units.Of(u.ID).committed = reason
	} else if d.units.Get(u.ID).committed != nil {
		d.units.Of(u.ID).committed = nil
	}
}

// isTimedOut reports whether no node has answered a shape's requests for so long that they yield their quota to others.
func (d *Demand) isTimedOut(s *fit.Shape) bool {
	since := d.shapes.Get(s.ID).since
	return !since.IsZero() && d.state.Now.Sub(since) >= model.ScaleUpTimeout
}

// NextTimer returns when an update would change some requests, or zero.
func (d *Demand) NextTimer() time.Time { return d.yieldAt }

// FireTimer stops the timer once it has expired. The host's next update does the rest.
func (d *Demand) FireTimer() {
	if !d.yieldAt.After(d.state.Now) {
		d.yieldAt = time.Time{}
	}
}
