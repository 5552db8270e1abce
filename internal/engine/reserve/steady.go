package reserve

import (
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/fit"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/resource"
)

// Every reservation gathers anew after every event, and most events leave it as it was. So a reservation remembers what
// its last gathering rested on. That is only for the plain case, in which nothing counts but the tasks on its nodes.

// steadiness is what a reservation's last gathering has rested on. It is empty if that was more.
type steadiness struct {
	nodes   []steadyNode // by assignment
	basis   steadyBasis
	validTo time.Time // when a task in its way comes to count as long-running, or zero
}

type steadyNode struct {
	revision uint64
	distance
}

type steadyBasis struct {
	need        *fit.Need
	nodes, tree uint64
	timeout     time.Duration
}

func (rs *Reservations) basisOf(r *Reservation) steadyBasis {
	return steadyBasis{r.Entry.Need, rs.state.Generation.Nodes, rs.state.Generation.Tree, rs.timeoutOf(r)}
}

// isPlain reports whether no limit, rule, claim, running task of its gang or known end has a say in a reservation.
func (rs *Reservations) isPlain(r *Reservation) bool {
	e := r.Entry
	isConcerned := func(t *state.Task) bool { return t.Member.Concerned() }
	if rs.state.KnowsTimes || e.HasRules || e.HasTopology && len(e.Job().PlacedTasks) > 0 {
		return false
	}
	return !e.HasClaims() && !slices.ContainsFunc(e.Tasks, isConcerned) && rs.judge.IsUnlimited(e.Class().Path)
}

// noteSteady follows a gathering on nodes, with the distance of each assignment.
func (rs *Reservations) noteSteady(r *Reservation, distances []distance) {
	s := &r.steady
	*s = steadiness{nodes: s.nodes[:0], basis: rs.basisOf(r)}
	// A reservation that is expected to be enough has its timeout put off each time.
	if !rs.isPlain(r) || !r.Expected.IsZero() {
		return
	}
	// The next gathering takes the members in their own order, whichever this one has found them in.
	if !slices.IsSortedFunc(r.Assignments, func(a, b state.Assignment) int { return a.Member - b.Member }) {
		return
	}
	longRunning := rs.longRunningSince(r)
	for i, a := range r.Assignments {
		s.nodes = append(s.nodes, steadyNode{a.Node.Revision, distances[i]})
		for _, t := range a.Node.Tasks {
			if !t.Started.Before(longRunning) {
				s.validTo = state.Sooner(s.validTo, rs.state.Now.Add(t.Started.Sub(longRunning)))
			}
		}
	}
}

// isSteady reports whether a suspended reservation is sure to gather what it had, in spite of some freed nodes.
func (rs *Reservations) isSteady(r *Reservation, freed []*state.Node) bool {
	s, now := &r.steady, rs.state.Now
	switch {
	case len(s.nodes) == 0, len(s.nodes) != len(r.Assignments), s.basis != rs.basisOf(r), r.timesOutAt.IsZero():
		return false
	case !s.validTo.IsZero() && !now.Before(s.validTo), !rs.isPlain(r):
		return false
	}
	for i, a := range r.Assignments {
		if a.Node.Revision != s.nodes[i].revision || a.Node.ReservedBy != nil || slices.Contains(freed, a.Node) {
			return false
		}
	}
	return !slices.ContainsFunc(freed, func(n *state.Node) bool { return rs.mayMoveTo(r, n) })
}

// mayMoveTo reports whether a member of a steady reservation might move to a node that no member has.
func (rs *Reservations) mayMoveTo(r *Reservation, n *state.Node) bool {
	if n.ReservedBy != nil {
		return false
	}
	isOverdue := r.isOverdue(rs.state.Now)
	for i, a := range r.Assignments {
		shape, own := r.Entry.Shapes[a.Member], &r.steady.nodes[i].distance
		if isOverdue && own.mustEnd > 0 && r.fitsBeside(shape, n, r.nearerAt) {
			return true
		}
		mayBeNearer := !lacksAsMuch(&n.Free, &n.FreeProjected, shape, own)
		if mayBeNearer && rs.distanceOf(r, shape, n, resource.Vector{}, *own).isBelow(*own) && r.trusts(shape, n) {
			return true
		}
	}
	return false
}

// reinstate is gather for a steady reservation.
func (rs *Reservations) reinstate(r *Reservation) {
	txn := rs.state.Txn
	start := txn.Savepoint()
	for _, a := range r.Assignments {
		txn.Nominate(&r.Reservation, a)
	}
	txn.RestoreAmounts(&r.Reservation)
	txn.Commit(start)
	rs.mayBackfill = true
}
