package engine

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/affinity"
	"github.com/allot-scheduler/allot/internal/resource"
)

// A hold's spots come after those of every plan.
const firstHoldOrder = math.MaxInt64 / 2

// distance is how far a node is from taking a task. One that is known to be ready sooner is nearer.
type distance struct {
	readyAt time.Time
	// mustEnd is the largest fraction of the request that tasks have to give back, and one for each conflict.
	mustEnd float64
}

var outOfReach = distance{mustEnd: math.Inf(1)}

func (d distance) isBelow(other distance) bool {
	return cmp.Or(cmp.Compare(index(d.readyAt.IsZero()), index(other.readyAt.IsZero())), d.readyAt.Compare(other.readyAt), cmp.Compare(d.mustEnd, other.mustEnd)) < 0
}

// chooseSpots pins each member of a lifted hold to the node that it had or to a nearer one among the eased, or else to
// the nearest of all. It returns their distance together, and whether each has found one.
//
// A hold moves only to a nearer node, and what it leaves to others makes none further, so it cannot wander for ever.
// One that makes no progress is the exception: see stalls.go.
func (e *Engine) chooseSpots(h *hold, eased []*node) (total distance, found bool) {
	had, together := h.spots, &h.class.shapes[0].together
	defer func() {
		if !slices.EqualFunc(had, h.spots, func(a, b spot) bool { return a.member == b.member && a.node == b.node }) {
			e.spotsChanged(&h.berth)
			for _, s := range had {
				e.forgetIfUnused(s.node)
			}
		}
	}()
	if len(had) > 0 {
		within := func(n *node) bool { return n != nil && together.allows(had[0].node, n) }
		if total, found = e.pinMembers(h, had, eased, nil, within); found {
			return total, true
		}
		e.liftHold(h)
	}
	scopes, best := e.scopesFor(&h.class.need, false), 0
	total = outOfReach
	for i, scope := range scopes {
		if len(scopes) == 1 {
			break
		}
		if d, found := e.pinMembers(h, nil, nil, scope, nil); found && d.isBelow(total) {
			best, total = i, d
		}
		e.liftHold(h)
	}
	if len(scopes) == 0 {
		h.spots = nil
		return total, false
	}
	return e.pinMembers(h, nil, nil, scopes[best], nil)
}

// pinMembers is chooseSpots within one scope, and among the nodes that within takes unless that is nil.
func (e *Engine) pinMembers(h *hold, had []spot, eased []*node, in scope, within func(*node) bool) (total distance, found bool) {
	shapes, former := h.class.shapes, make([]*node, len(h.class.shapes))
	for _, s := range had {
		former[s.member] = s.node
	}
	h.spots, total.readyAt = nil, e.now
	asked := map[*node]resource.Vector{}
	found = placeEach(shapes, func(i int) bool {
		var nearest *node
		least := outOfReach
		consider := func(nodes ...*node) {
			for _, n := range nodes {
				// A member does not take the node that another is about to keep.
				if n == nil || least.mustEnd == 0 && least.readyAt.Equal(e.now) || within != nil && !within(n) || n != former[i] && nearest != nil && had != nil && slices.Contains(former[i+1:], n) {
					continue
				}
				if !e.knowsTimes && n.isNoNearerThan(&shapes[i].request, least) {
					continue
				} else if d := e.distanceOf(h, shapes[i], n, asked[n], least); d.isBelow(least) {
					nearest, least = n, d
				}
			}
		}
		if consider(former[i]); nearest != nil {
			for _, n := range eased {
				if slices.Contains(h.abandoned, n) {
					continue
				} else if consider(n); nearest != former[i] || least.mustEnd == 0 || slices.Contains(former, n) || !e.hasTurnedOver(h, n) {
					continue
				}
				stay := least
				least = outOfReach
				if consider(n); nearest == n {
					h.abandon(spot{node: former[i]})
				} else {
					least = stay
				}
			}
		} else {
			consider(e.nodesIn(in)...)
		}
		if nearest == nil {
			return false
		}
		t := h.unit.tasks[i]
		t.pin.order = firstHoldOrder + e.nextSeq()
		e.pinTo(t, nearest)
		h.spots, nearest.hold, asked[nearest] = append(h.spots, spot{i, nearest, t.pin.order}), h, asked[nearest].Add(shapes[i].request)
		total = distance{lastOf(total.readyAt, least.readyAt), total.mustEnd + least.mustEnd}
		return true
	})
	return total, found
}

// isNoNearerThan spares most nodes of a full cluster a look at their tasks. It is for when no task has a known end.
func (n *node) isNoNearerThan(request *resource.Vector, d distance) bool {
	if resource.Fits(request, &n.free) {
		return false
	}
	for _, id := range [...]resource.ID{resource.CPU, resource.Memory, resource.GPU} {
		if asked := request.Get(id); asked > 0 && float64(asked-n.spare.Get(id))/float64(asked) >= d.mustEnd {
			return true
		}
	}
	return !d.readyAt.IsZero()
}

// distanceOf returns that of a node for a member, besides those that it is held for already. It is out of reach if the
// node never will take the member or another hold has it, and may be if it is no nearer than beyond.
func (e *Engine) distanceOf(h *hold, s *shape, n *node, besides resource.Vector, beyond distance) distance {
	if n.hold != nil && n.hold != h || !s.suits(n) || e.now.Before(n.openUntil) {
		return outOfReach
	}
	request, ofRequest := besides.Add(s.request), measure{&nothingNamed, &s.request, nil}
	lacking := request.Sub(n.spare)
	d := distance{e.nodeReadyAt(h, s, n, request), dominantShare(lacking, ofRequest)}
	if !d.isBelow(beyond) {
		return outOfReach
	}
	necessary, possible := h.mustEnd(n, request)
	if !possible || s.checks.Misplaced(n.slot) > 0 || s.checkAttachments(n).Refuses() {
		return outOfReach
	}
	d.mustEnd = dominantShare(lacking.Max(necessary.Sub(n.departing).Min(request).With(resource.Pods, 0)), ofRequest)
	for _, kind := range affinity.Conflicts {
		for m := range s.checks.InTheWay(kind, n.slot, n.members) {
			if t := m.Task.(*task); !t.placed() || !h.waitsOut(t) {
				return outOfReach
			}
			d.mustEnd++
		}
	}
	return d
}

// mustEnd returns what the tasks of a node have that cannot stay beside a request, whichever others end, and whether
// the node will then take it.
func (h *hold) mustEnd(n *node, request resource.Vector) (necessary resource.Vector, possible bool) {
	room := n.Capacity
	for _, t := range n.tasks {
		if !h.waitsOut(t) {
			room = room.Sub(t.Spec.Request)
		}
	}
	if !room.Covers(request) {
		return necessary, false
	}
	spare := room.Sub(request)
	for _, t := range n.tasks {
		// One that a plan waits out gives its room to that.
		if h.waitsOut(t) && t.awaitedBy == nil && t.Spec.Request.Sub(spare).Shares(request) {
			necessary = necessary.Add(t.Spec.Request)
		}
	}
	return necessary, true
}

// waitsOut reports whether a placed task can be expected to end before the holder starts. Other schedulers' tasks and
// daemons that name no end are taken to stay for good, and a driver or a gang outlasts the rest of its own job.
func (h *hold) waitsOut(t *task) bool {
	return t.state == departing || t.state == staying && t.job != nil && (!t.Spec.Daemon || !t.goneBy(t.Started).IsZero()) && (!t.isVital() || t.job != h.unit.job())
}
