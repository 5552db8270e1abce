package reserve

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/affinity"
	"github.com/allot-scheduler/allot/internal/engine/fit"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/resource"
)

// distance is how far a node or an account is from taking a task. Where tasks declare how long they run, the time at
// which it will be ready is known, and sooner is nearer.
type distance struct {
	readyAt time.Time // zero if it is not known
	// mustEnd is the largest fraction of the request that tasks have to give back, plus one for each conflict.
	mustEnd float64
}

var outOfReach = distance{mustEnd: math.Inf(1)}

// compare returns a negative number if d is the nearer.
func (d distance) compare(other distance) int {
	switch isKnown, otherIsKnown := !d.readyAt.IsZero(), !other.readyAt.IsZero(); {
	case isKnown && otherIsKnown:
		return cmp.Or(d.readyAt.Compare(other.readyAt), cmp.Compare(d.mustEnd, other.mustEnd))
	case isKnown:
		return -1
	case otherIsKnown:
		return 1
	}
	return cmp.Compare(d.mustEnd, other.mustEnd)
}

func (d distance) isBelow(other distance) bool { return d.compare(other) < 0 }

// justBeyond returns the least distance that is further.
func (d distance) justBeyond() distance {
	return distance{d.readyAt, math.Nextafter(d.mustEnd, math.Inf(1))}
}

// lacksAsMuch reports whether a node is no nearer than some distance, going by what it has free now and later. It
// spares most nodes of a full cluster a look at their tasks, and is for when no task has a known end.
func lacksAsMuch(now, later *resource.Vector, s *fit.Shape, than *distance) bool {
	for _, id := range [...]resource.ID{resource.CPU, resource.Memory, resource.GPU} {
		asked := s.Request.At(id)
		if lacking := asked - later.At(id); lacking > 0 && float64(lacking)/float64(asked) >= than.mustEnd {
			return true
		}
	}
	return (than.mustEnd == 0 || !than.readyAt.IsZero()) && !resource.Fits(&s.Request, now)
}

// distanceOf returns the distance of a node for a member, besides what other members ask of it. A node is out of reach
// if it will never take the member or another reservation has it. It may be so too if it is no nearer than a bound.
func (rs *Reservations) distanceOf(
	r *Reservation, s *fit.Shape, n *state.Node, besides resource.Vector, bound distance,
) distance {
	isTaken := n.ReservedBy != nil && n.ReservedBy != &r.Reservation
	if isTaken || !s.Suits(n) {
		return outOfReach
	}
	request, ofRequest := besides.Add(s.Request), state.Against(&s.Request)
	lacking := request.Sub(n.FreeProjected)
	d := distance{r.nodeReadyAt(rs.state.Cluster, s, n, request), ofRequest.Share(lacking)}
	if !d.isBelow(bound) {
		return outOfReach
	}
	if before := r.distrustIn(rs.openNodes.Get(n.ID), rs.state.Now); !before.IsZero() && !r.fitsBeside(s, n, before) {
		return outOfReach
	}
	necessary, possible := r.mustEnd(n, request)
	if !possible || s.Checks.Misplaced(n.Slot) > 0 || !rs.meetsClaimsInTheEnd(r, s, n) {
		return outOfReach
	}
	d.mustEnd = ofRequest.Share(lacking.Max(necessary.Sub(n.Releasing).Min(request).With(resource.Pods, 0)))
	if d.readyAt.IsZero() && 0 < d.mustEnd && d.mustEnd < 1 && !r.fitsBeside(s, n, rs.longRunningSince(r)) {
		// What the node has free would idle for long. So it is further than a node on which nothing is free.
		d.mustEnd = 2 - d.mustEnd
	}
	if s.HasWrongDevices(n) {
		d = distance{mustEnd: d.mustEnd + 1}
	}
	for _, t := range conflicts(s, n) {
		if !t.IsPlaced() || !r.waitsFor(t) {
			return outOfReach
		}
		d.mustEnd++
	}
	return d
}

// meetsClaimsInTheEnd reports whether a node will meet a shape's claims, once the tasks there that a reservation waits
// for have ended. No node is reserved for the sake of devices that tasks on other nodes have.
func (rs *Reservations) meetsClaimsInTheEnd(r *Reservation, s *fit.Shape, n *state.Node) bool {
	if !s.HasClaims() {
		return true
	}
	gone := rs.state.Tasks.GoneIf(func(t *state.Task) bool { return t.Node == n && r.waitsFor(t) })
	refusal := s.CheckClaims(n, gone)
	if refusal.Detail == model.NotKnown {
		return rs.presumesClaimsMet(r, s, n)
	}
	return !refusal.Refuses()
}

// presumesClaimsMet decides for a node whose answer is outstanding. If that counted as a refusal, smaller tasks would
// take each device as it came free, while the unit's search went on. A reservation keeps its nodes, and moves to no
// other. A new one leaves alone a node that has the resources, so that a slow search alone keeps nobody waiting.
func (rs *Reservations) presumesClaimsMet(r *Reservation, s *fit.Shape, n *state.Node) bool {
	if own := rs.Of(r.Entry.Unit); own != nil && len(own.Assignments) > 0 {
		return slices.ContainsFunc(own.Assignments, func(a state.Assignment) bool { return a.Node == n })
	}
	return !s.FitsFree(n, state.Current)
}

// conflicts returns the tasks that must all go before a node takes a shape.
func conflicts(s *fit.Shape, n *state.Node) (tasks []*state.Task) {
	for _, kind := range affinity.Conflicts {
		for _, m := range s.Checks.InTheWay(kind, n.Slot, n.Members) {
			tasks = append(tasks, state.TaskOf(m))
		}
	}
	return tasks
}

// quotaDistance returns how far a lifted reservation's accounts are from admitting it.
func (rs *Reservations) quotaDistance(r *Reservation) distance {
	d, asks := distance{readyAt: rs.state.Now}, &r.Entry.Ask.Used
	for _, a := range r.Entry.Class().Path.Accounts {
		missing := fit.HeadroomIn(a, a.Load(state.Current)).Missing(*asks)
		d.mustEnd += state.Against(asks).Share(missing)
		var tasks []*state.Task
		if missing.Largest() > 0 && rs.state.KnowsTimes {
			tasks = a.PlacedTasks()
		}
		chargeOf := func(t *state.Task) *resource.Vector { return t.Charge }
		d.readyAt = lastOf(d.readyAt, r.freedBy(rs.state.Cluster, missing, tasks, chargeOf))
	}
	return d
}

// nodeReadyAt returns when a node that is not reserved will take a request, of which a shape is a part.
func (r *Reservation) nodeReadyAt(c *state.Cluster, s *fit.Shape, n *state.Node, request resource.Vector) time.Time {
	missing := fit.HeadroomOn(n, n.Load(state.Current)).Missing(request)
	at := r.freedBy(c, missing, n.Tasks, func(t *state.Task) *resource.Vector { return &t.Spec.Request })
	for _, t := range conflicts(s, n) {
		at = lastOf(at, endOf(t, c.Now))
	}
	return at
}

// freedBy returns when enough of some tasks will have ended to make up what is missing, or zero if that is not known.
func (r *Reservation) freedBy(
	c *state.Cluster, missing resource.Vector, tasks []*state.Task, amountOf func(*state.Task) *resource.Vector,
) time.Time {
	if missing.Largest() == 0 {
		return c.Now
	}
	if !c.KnowsTimes {
		return time.Time{}
	}
	type ending struct {
		at   time.Time
		task *state.Task
	}
	endings := make([]ending, 0, 16)
	for _, t := range tasks {
		if at := endOf(t, c.Now); !at.IsZero() && r.waitsFor(t) {
			endings = append(endings, ending{at, t})
		}
	}
	slices.SortFunc(endings, func(a, b ending) int { return a.at.Compare(b.at) })
	for _, end := range endings {
		missing = missing.Sub(*amountOf(end.task))
		if missing.Largest() == 0 {
			return end.at
		}
	}
	return time.Time{}
}

// endOf returns when a placed task will give its resources to a reservation, or zero if that is not known. A task that
// has overrun its time may go on for any length.
func endOf(t *state.Task, now time.Time) time.Time {
	end := t.GoneBy(t.Started)
	if t.Phase == state.Releasing {
		end = state.Sooner(end, t.GoneAt)
	}
	if t.AwaitedBy != nil || end.Before(now) {
		return time.Time{}
	}
	return end
}

// lastOf returns the later of two times, and zero if either is not known.
func lastOf(a, b time.Time) time.Time {
	if a.IsZero() || b.IsZero() {
		return time.Time{}
	}
	return state.Later(a, b)
}
