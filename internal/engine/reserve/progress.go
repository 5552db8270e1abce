package reserve

import (
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/state"
)

// A reservation may wait for tasks that will not end: a service, or a driver whose workers the reservation keeps out.
// So it moves to nodes where tasks do end, and in the end it times out. Each timeout is twice as long as the last.

// turnoverTimeout is how long a reservation may make no progress before it moves to a node whose tasks have all come
// since, which shows that tasks do end there.
const turnoverTimeout = 2 * time.Minute

type progress struct {
	left                 float64       // how much must still end
	abandoned            []*state.Node // for nodes that have turned over
	turnovers            int
	nearerAt, timesOutAt time.Time
}

func doubled(timeout time.Duration, times int) time.Duration { return timeout << min(times, 16) }

// hasTurnedOver reports whether the reservation should move to a node, although the node is no nearer.
func (r *Reservation) hasTurnedOver(n *state.Node, now time.Time) bool {
	isOld := func(t *state.Task) bool { return r.waitsFor(t) && t.Started.Before(r.nearerAt) }
	isOverdue := !r.nearerAt.IsZero() && now.Sub(r.nearerAt) >= doubled(turnoverTimeout, r.turnovers)
	return r.Expected.IsZero() && isOverdue && !slices.ContainsFunc(n.Tasks, isOld)
}

// abandon follows a move from some nodes to nodes that have turned over.
func (p *progress) abandon(assignments ...state.Assignment) {
	for _, a := range assignments {
		p.abandoned = append(p.abandoned, a.Node)
	}
	p.turnovers++
	p.timesOutAt = time.Time{}
}

func (rs *Reservations) timeoutOf(r *Reservation) time.Duration {
	return doubled(model.ReservationTimeout, rs.record(r.Entry.Class()).timeouts)
}

// noteProgress follows a reservation's gathering, with how much must still end.
func (rs *Reservations) noteProgress(r *Reservation, left float64) {
	if left < r.left || r.timesOutAt.IsZero() || !r.Expected.IsZero() {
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

// timeOut drops a reservation, and opens what it has gathered to all for as long as it has waited.
func (rs *Reservations) timeOut(r *Reservation) {
	until := rs.state.Now.Add(rs.timeoutOf(r))
	for _, a := range r.Assignments {
		*rs.openNodes.Of(a.Node.ID) = until
	}
	if len(r.Assignments) == 0 {
		*rs.openAccounts.Of(r.Amounts[len(r.Amounts)-1].Account.ID) = until
	}
	rs.record(r.Entry.Class()).timeouts++
	rs.isPaused = true
	rs.Drop(r)
}
