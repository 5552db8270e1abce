package reserve

import (
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/fit"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/resource"
)

// A reservation may wait for tasks that will not end: a service, or a driver whose workers the reservation keeps out.
// So it moves to nodes where tasks do end, and in the end it times out. Each timeout is twice as long as the last.

// turnoverTimeout is how long a reservation may make no progress before it moves to a node where the tasks in its
// way have all come since, which shows that tasks do end there.
const turnoverTimeout = 2 * time.Minute

// openFactor is how many times as long as it has waited a reservation that times out leaves its resources to others.
const openFactor = 9

// longRunFactor is for how many of a reservation's timeouts a task must have run to count as long-running.
const longRunFactor = 3

type progress struct {
	left      float64 // how much must still end
	turnovers int
	// It has last come nearer at advancedAt. For its timeouts an expected start is as good, and that is in nearerAt.
	advancedAt, nearerAt, timesOutAt time.Time
	// It moves to no node where it would wait for a task that has started before this time.
	distrustsBefore time.Time
	// isExtra is set if it is beyond the policy's places. It then takes no such node at all.
	isExtra bool
}

// opening is what a timeout leaves behind: until one time, nobody waits for the tasks that have started before another.
type opening struct{ until, distrustsBefore time.Time }

func doubled(timeout time.Duration, times int) time.Duration { return timeout << min(times, 16) }

// staysSince reports whether a placed task would stay, if the tasks that have started before a time never ended.
func (r *Reservation) staysSince(t *state.Task, before time.Time) bool {
	return !r.waitsFor(t) || t.Started.Before(before) && !t.IsTerminating()
}

// fitsBeside reports whether a node will take a shape beside the tasks that have started before a time.
func (r *Reservation) fitsBeside(s *fit.Shape, n *state.Node, before time.Time) bool {
	stays := func(t *state.Task) bool { return t.IsPlaced() && r.staysSince(t, before) }
	var lasting resource.Vector
	for _, t := range n.Tasks {
		if stays(t) {
			resource.Shift(&lasting, &t.Spec.Request, 1)
		}
	}
	return fit.HeadroomOn(n, lasting).Admits(s.Request) && !slices.ContainsFunc(conflicts(s, n), stays)
}

// quotaSufficesBeside is fitsBeside for an account.
func (r *Reservation) quotaSufficesBeside(a *state.Account, before time.Time) bool {
	var lasting resource.Vector
	for _, t := range a.PlacedTasks() {
		if r.staysSince(t, before) {
			resource.Shift(&lasting, t.Charge, 1)
		}
	}
	return fit.HeadroomIn(a, lasting).Admits(r.Entry.Ask.Used)
}

// distrustIn returns the time before which tasks must not have started, for a reservation to wait for them where there
// may have been an opening. It is zero if the reservation may wait for any.
func (r *Reservation) distrustIn(o opening, now time.Time) (before time.Time) {
	if now.Before(o.until) {
		before = o.distrustsBefore
	}
	if r.isExtra {
		before = state.Later(before, r.distrustsBefore)
	}
	return before
}

// trusts reports whether the reservation may move a member to a node.
func (r *Reservation) trusts(s *fit.Shape, n *state.Node) bool {
	return r.distrustsBefore.IsZero() || r.fitsBeside(s, n, r.distrustsBefore)
}

// hasTurnedOver reports whether the reservation should move a member to a node, although the node is no nearer.
func (r *Reservation) hasTurnedOver(s *fit.Shape, n *state.Node, now time.Time) bool {
	return r.isOverdue(now) && r.fitsBeside(s, n, r.nearerAt)
}

// isOverdue reports whether the reservation has made no progress for so long that it would move to any turnover.
func (r *Reservation) isOverdue(now time.Time) bool {
	return r.Expected.IsZero() && !r.nearerAt.IsZero() && now.Sub(r.nearerAt) >= doubled(turnoverTimeout, r.turnovers)
}

// abandon follows a move to nodes that have turned over.
func (p *progress) abandon() {
	p.distrustsBefore = p.nearerAt
	p.turnovers++
	p.timesOutAt = time.Time{}
}

func (rs *Reservations) timeoutOf(r *Reservation) time.Duration {
	return doubled(model.ReservationTimeout, rs.record(r.Entry.Class()).timeouts)
}

// longRunningSince returns the time before which a task must have started to be unlikely to end while a reservation
// waits. A task that has run for long tends to run on for as long again.
func (rs *Reservations) longRunningSince(r *Reservation) time.Time {
	return rs.state.Now.Add(-longRunFactor * rs.timeoutOf(r))
}

// noteProgress follows a reservation's gathering, with how much must still end.
func (rs *Reservations) noteProgress(r *Reservation, left float64) {
	hasAdvanced := left < r.left || r.timesOutAt.IsZero()
	if hasAdvanced {
		r.advancedAt = rs.state.Now
	}
	if hasAdvanced || !r.Expected.IsZero() {
		r.nearerAt = rs.state.Now
		r.timesOutAt = state.Later(rs.state.Now, r.Expected).Add(rs.timeoutOf(r))
	}
	r.left = left
}

// NextTimeout returns when the first reservation times out, or zero.
func (rs *Reservations) NextTimeout() (at time.Time) {
	for _, r := range rs.List {
		at = state.Sooner(at, r.timesOutAt)
	}
	return at
}

// timeOut drops a reservation, and opens what it has gathered to all while the tasks that it has waited for go on.
func (rs *Reservations) timeOut(r *Reservation) {
	opened := opening{rs.state.Now.Add(openFactor * rs.timeoutOf(r)), rs.state.Now}
	for _, a := range r.Assignments {
		*rs.openNodes.Of(a.Node.ID) = opened
	}
	if len(r.Assignments) == 0 {
		*rs.openAccounts.Of(r.Amounts[len(r.Amounts)-1].Account.ID) = opened
	}
	rs.record(r.Entry.Class()).timeouts++
	rs.isPaused = true
	rs.Drop(r)
}
