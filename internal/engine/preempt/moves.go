package preempt

import (
	"cmp"
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/fit"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/reserve"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/resource"
)

// A guarantee's room may lie in fragments, between tasks that protected shares keep from eviction. Such a task may be
// moved, since its queue then loses nothing.
//
// The usual search first runs as if every task that may move had a place. The victims that no rule could evict then
// look for places, and may have victims of their own there. If one finds none it is barred, and the search runs again.
//
// Moves cannot loop: each plan with moves starts one more unit within its guarantee, and stops none that is within one.

// maxBarred bounds how often the search runs again.
const maxBarred = 16

// searchWithMoves is [candidate.search] under the rule for moves. The places of the moves are planned too.
func (c *candidate) searchWithMoves() (*search, []state.Assignment, []*reserve.Move) {
	c.lacks = c.findLacks()
	s, start := newSearch(c, nil), c.state.Txn.Savepoint()
	movers := newMovers(s)
	if !movers.couldHelp() {
		return s, nil, nil
	}
	c.mayMove = movers.mayMove
	for range maxBarred {
		c.presumesPlaces = true
		s = newSearch(c, nil)
		unknowns := c.judge.Unknowns
		chosen := s.choose(c.entry)
		c.presumesPlaces = false
		if chosen.assignments == nil {
			break
		}
		r := relocation{search: s, assignments: chosen.assignments}
		culprit, found := r.run(chosen.victims)
		if found && c.judge.Unknowns == unknowns {
			return s, r.assignments, r.moves
		}
		s.giveUp(start)
		r.dropMoves(func(*reserve.Move) bool { return true })
		if culprit == nil {
			break
		}
		movers.barred[culprit] = true
	}
	return s, nil, nil
}

// movers knows which tasks may move for a candidate.
type movers struct {
	*candidate
	// room is what each node would have free without all the victims that may be evicted.
	room    map[*state.Node]resource.Vector
	roomy   map[string][]*state.Node // by request, the first two nodes that have it
	hasGang map[*state.Job]bool
	barred  map[*state.Task]bool
}

// newMovers takes a search that moves nothing.
func newMovers(s *search) *movers {
	m := &movers{
		candidate: s.candidate, room: map[*state.Node]resource.Vector{}, roomy: map[string][]*state.Node{},
		hasGang: map[*state.Job]bool{}, barred: map[*state.Task]bool{},
	}
	for n := range s.state.Nodes.Present {
		m.room[n] = s.freeAtBest(n)
	}
	s.work += len(m.room)
	return m
}

// couldHelp reports whether all the fragments together would be enough. Moves free nothing.
func (m *movers) couldHelp() bool {
	var total resource.Vector
	for _, room := range m.room {
		resource.Shift(&total, &room, 1)
	}
	return total.Covers(m.entry.Request)
}

func (m *movers) mayMove(v *victim) bool {
	t, spec := v.first, v.first.Spec
	switch {
	case m.barred[t], v.borrows, t.IsLingering(), len(t.Topology)+len(spec.SharedClaims) > 0:
		return false
	case spec.Daemon, spec.OptOut, spec.Irreplaceable, m.isInGang(t), m.overrunOf(v) != overrun{}:
		return false
	// Its successor would not start.
	case m.state.Controls.MaySuspend(t.Job) && m.state.Controls.SuspensionOf(t.Job, []*state.Task{t}, false).Refuses():
		return false
	}
	// A task goes on running in a pool that has been closed to its queue, but its successor could not start there.
	if _, isOpen := m.AssignmentIn(t.Job.Queue, t); !isOpen {
		return false
	}
	return m.hasRoomElsewhere(t) && (!t.IsSuccessor || m.hasLasted(t.Started, model.MoveCooldown))
}

// isInGang holds for the members above a gang's minimum too.
func (m *movers) isInGang(t *state.Task) bool {
	has, known := m.hasGang[t.Job]
	if !known {
		has = slices.ContainsFunc(t.Job.PlacedTasks, func(t *state.Task) bool { return t.Gang })
		m.hasGang[t.Job] = has
	}
	return has
}

func (m *movers) hasRoomElsewhere(t *state.Task) bool {
	key := string(t.Spec.Request.AppendKey(nil))
	nodes, known := m.roomy[key]
	if !known {
		m.work += len(m.room) / nodesPerWork
		for n := range m.state.Nodes.Present {
			if len(nodes) < 2 && m.room[n].Covers(t.Spec.Request) {
				nodes = append(nodes, n)
			}
		}
		m.roomy[key] = nodes
	}
	return slices.ContainsFunc(nodes, func(n *state.Node) bool { return n != t.Node })
}

// relocation completes a choice in which some victims have been presumed to have places.
type relocation struct {
	*search
	assignments []state.Assignment
	moves       []*reserve.Move
}

// run selects some victims and any more that are needed, and plans the unit and the places. If it fails it may name
// the task that could not move, and the caller gives up the search and drops the moves.
func (r *relocation) run(victims []*victim) (culprit *state.Task, found bool) {
	for _, v := range r.selectAndSort(victims) {
		place := r.state.Tasks.AddPlace(v.first)
		if place == nil {
			return v.first, false
		}
		shape := r.judge.ShapeOf(place.Task, state.Flavor{Pool: v.first.Pool}, fit.Anywhere)
		r.moves = append(r.moves, &reserve.Move{Place: place, Need: fit.NewNeed([]*fit.Shape{shape})})
	}
	if culprit := r.findPlaces(); culprit != nil {
		return culprit, false
	}
	fits := func() bool {
		defer r.state.Txn.Rollback(r.state.Txn.Savepoint())
		return r.plan()
	}
	r.reprieve(0, nil, fits)
	r.dropMoves(func(m *reserve.Move) bool { return !m.Of.IsSelected() })
	// The decision lists the moved victims in the order in which their places are planned.
	placeOf := func(v *victim) int {
		return slices.IndexFunc(r.moves, func(m *reserve.Move) bool { return m.Of == v.first })
	}
	slices.SortStableFunc(r.selected, func(a, b *victim) int { return cmp.Compare(placeOf(a), placeOf(b)) })
	for _, m := range r.moves {
		isOverdrawn := func(b *state.DisruptionBudget) bool { return b.Overdraft(0) > 0 }
		if slices.ContainsFunc(m.Of.DisruptionBudgets, isOverdrawn) {
			return m.Of, false
		}
	}
	if len(r.moves) > 0 {
		culprit = r.moves[0].Of
	}
	return culprit, r.plan()
}

// selectAndSort selects some victims, and returns those that have to move, the largest first.
func (r *relocation) selectAndSort(victims []*victim) (moved []*victim) {
	r.forgetLosses()
	r.addAll(slices.DeleteFunc(slices.Clone(victims), func(v *victim) bool { return v.mayMove }))
	for _, v := range victims {
		switch {
		case !v.mayMove:
		case r.isProtected(v):
			moved = append(moved, v)
		default:
			r.add(v)
		}
	}
	for _, v := range moved {
		v.isMoved = true
		r.add(v)
	}
	slices.SortStableFunc(moved, func(a, b *victim) int {
		return cmp.Compare(shareLost(r.Cluster, b.first), shareLost(r.Cluster, a.first))
	})
	return moved
}

// findPlaces gives each move its node, and selects the victims that are needed there and under the unit's limits. It
// returns a task that cannot move, or nil.
func (r *relocation) findPlaces() (culprit *state.Task) {
	txn, before := r.state.Txn, len(r.selected)
	start := txn.Savepoint()
	for _, a := range r.assignments {
		txn.Assume(a, r.entry.Shapes[a.Member].Billing)
	}
	for _, m := range r.moves {
		txn.Charge(m.Task, m.Need.Shapes[0].Billing)
	}
	for _, m := range r.moves {
		r.setDomain(nil)
		n := r.findNode(goal{shape: m.Need.Shapes[0]}, nil)
		if n == nil {
			culprit = m.Of
			break
		}
		m.Assignment = state.Assignment{Task: m.Task, Node: n, Order: r.NextSeq()}
		txn.Assume(m.Assignment, m.Need.Shapes[0].Billing)
	}
	if culprit == nil {
		r.selectCheapest(goal{entry: r.entry}) // The check has the last word if this fails.
	}
	further := slices.Clone(r.selected[before:])
	r.deselectFrom(before)
	txn.Rollback(start)
	r.addAll(further)
	return culprit
}

// plan tries the unit, and then the places of the victims that are selected.
func (r *relocation) plan() (fits bool) {
	e, terms := r.entry, fit.Terms{When: state.Projected, On: r.assignments}
	if r.remainingSharer() != nil || r.judge.Try(e.Tasks, e.Need, terms).Refuses() {
		return false
	}
	return !slices.ContainsFunc(r.moves, func(m *reserve.Move) bool {
		terms := fit.Terms{When: state.Projected, Waive: fit.WaiveDynamicLimits, On: []state.Assignment{m.Assignment}}
		return m.Of.IsSelected() && r.judge.Try([]*state.Task{m.Task}, m.Need, terms).Refuses()
	})
}

// dropMoves drops some moves whose places are not planned.
func (r *relocation) dropMoves(isDropped func(*reserve.Move) bool) {
	r.moves = slices.DeleteFunc(r.moves, func(m *reserve.Move) bool {
		if !isDropped(m) {
			return false
		}
		r.judge.Release(m.Need)
		r.state.Tasks.RemovePlace(m.Place)
		return true
	})
}

// reachForMoves reaches the entitled queue's own leaves too, whose tasks can only be moved.
func (c *candidate) reachForMoves(leaf *state.Queue) (int64, bool) {
	if !c.mustMoveIn(leaf) {
		return c.reachForGuarantee(leaf)
	}
	isProtected := leaf == c.leaf && leaf.Settings.Preemption.ProtectedWithin
	return priorityAsSeenIn(leaf, c.leaf, c.priority), !isProtected && c.fence.Contains(leaf)
}

// mustMoveIn reports whether the candidate may move a leaf's tasks, and not evict them.
func (c *candidate) mustMoveIn(leaf *state.Queue) bool { return c.moves && c.entitled.Contains(leaf) }
