package engine

import (
	"cmp"
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/fit"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/pending"
	"github.com/allot-scheduler/allot/internal/engine/reserve"
	"github.com/allot-scheduler/allot/internal/engine/state"
)

// obstacles is why the nodes refuse a shape.
type obstacles struct {
	list []model.Obstacle
	// asker is set for a unit with a choice of pools, whose answer depends on its queue too.
	asker *pending.Class
}

// Diagnose finds why the nodes refuse a waiting task, and why it has no victims. It visits every node, once for all
// alike tasks. The obstacles in the result are shared, and must not be changed.
func (v *views) Diagnose(w model.Wait) (d model.Diagnosis) {
	if !w.Reason.IsAboutNodes() && !w.Failure.HasSearched() {
		return d
	}
	u := v.unitOf(w.Task)
	if u == nil || !u.IsQueued() {
		return d
	}
	if w.Reason.IsAboutNodes() {
		d.Obstacles = v.obstaclesOf(u, slices.Index(u.Tasks, v.state.Tasks.ByID[w.Task]))
		found := v.lackOf(u)
		d.Shortage, d.Misfit = found.shortage, found.misfit
	}
	if w.Failure.HasSearched() && !d.Shortage.IsLasting() {
		d.Blocker = v.preemption.Blocker(u)
	}
	return d
}

// lack is why the nodes refuse a whole unit. The units of a class share it.
type lack struct {
	shortage model.Shortage
	misfit   model.Misfit
	// own is the reservation of the unit that asked, or nil. A unit with another reservation gets another answer.
	own *reserve.Reservation
}

func (v *views) lackOf(u *pending.Unit) lack {
	known, own := v.lacks.Of(u.Entries[0].Class().ID), v.reservations.Of(u)
	if known.Generation == v.state.Generation.Placement && known.Value.own == own {
		return known.Value
	}
	var needs []*fit.Need
	for _, e := range u.Entries {
		needs = append(needs, e.Need)
	}
	found := lack{shortage: v.shortages.Of(u.Tasks, needs), own: own}
	if found.shortage.Kind == 0 && len(u.Tasks) > 1 {
		found.misfit = v.misfitOf(u)
	}
	known.Value, known.Generation = found, v.state.Generation.Placement
	return found
}

// misfitOf returns zero if every member finds a node.
func (v *views) misfitOf(u *pending.Unit) model.Misfit {
	txn, entry := v.state.Txn, v.demand.EntryOf(u)
	defer txn.Rollback(txn.Savepoint())
	if own := v.reservations.Of(u); own != nil {
		txn.Lift(&own.Reservation)
	}
	placed := v.judge.PlaceUntilRefused(u.Tasks, entry.Need)
	if placed == len(u.Tasks) {
		return model.Misfit{}
	}
	return model.Misfit{Placed: placed, Obstacles: v.listObstacles(entry.Shapes[placed].ObstacleOn)}
}

// obstaclesOf returns why the nodes refuse a member of a queued unit, were it to start alone.
func (v *views) obstaclesOf(u *pending.Unit, member int) []model.Obstacle {
	entry := v.demand.EntryOf(u)
	var asker *pending.Class
	if len(u.Entries) > 1 {
		asker = entry.Class()
	}
	known := v.obstacles.Of(entry.Shapes[member].ID)
	if known.Generation == v.state.Generation.Placement && known.Value.asker == asker {
		return known.Value.list
	}
	list := v.listObstacles(func(n *state.Node) model.Obstacle { return obstacleOn(n, entry, member) })
	known.Value, known.Generation = obstacles{list, asker}, v.state.Generation.Placement
	return list
}

// listObstacles counts the nodes by their answers, the commonest first.
func (v *views) listObstacles(ask func(*state.Node) model.Obstacle) (list []model.Obstacle) {
	for n := range v.state.Nodes.Present {
		found := ask(n)
		isSame := func(o model.Obstacle) bool { return o.Reason == found.Reason && o.Lasting == found.Lasting }
		if i := slices.IndexFunc(list, isSame); i >= 0 {
			list[i].Nodes++
		} else if found.Reason.Refuses() {
			list = append(list, found)
		}
	}
	slices.SortStableFunc(list, func(a, b model.Obstacle) int { return cmp.Compare(b.Nodes, a.Nodes) })
	return list
}

// obstacleOn asks by the entry of a unit that has a member in the node's pool, or else by its usual entry.
func obstacleOn(n *state.Node, usual *pending.Entry, member int) model.Obstacle {
	entry := usual
	isInPool := func(e *pending.Entry) bool { return e.Shapes[member].Pool.Owned() == n.Assignment() }
	if i := slices.IndexFunc(usual.Entries, isInPool); i >= 0 {
		entry = usual.Entries[i]
	}
	obstacle := entry.Shapes[member].ObstacleOn(n)
	if !obstacle.Reason.Refuses() && entry != usual && entry.Class().CheckLimits(0).Refuses() {
		obstacle.Reason = model.Reason{Kind: model.Filtered, Detail: "in a pool where a limit stops it"}
		obstacle.Lasting = true
	}
	return obstacle
}
