package engine

import (
	"cmp"
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/pending"
	"github.com/allot-scheduler/allot/internal/engine/state"
)

// obstacles is why the nodes refuse a shape.
type obstacles struct {
	list []model.Obstacle
	// asker is set for a unit with a choice of pools, whose answer depends on its queue too.
	asker *pending.Class
}

// Obstacles returns why the nodes refuse a queued task, were it to start alone. The commonest reason is first.
// It visits every node, once for all alike tasks. The result is shared, and must not be changed.
func (v *views) Obstacles(task string) []model.Obstacle {
	u := v.unitOf(task)
	if u == nil || !u.IsQueued() {
		return nil
	}
	entry, member := v.demand.EntryOf(u), slices.Index(u.Tasks, v.state.Tasks.ByID[task])
	var asker *pending.Class
	if len(u.Entries) > 1 {
		asker = entry.Class()
	}
	known := v.obstacles.Of(entry.Shapes[member].ID)
	if known.Generation == v.state.Generation.Placement && known.Value.asker == asker {
		return known.Value.list
	}
	var list []model.Obstacle
	for n := range v.state.Nodes.Present {
		found := obstacleOn(n, entry, member)
		isSame := func(o model.Obstacle) bool { return o.Reason == found.Reason && o.Lasting == found.Lasting }
		if i := slices.IndexFunc(list, isSame); i >= 0 {
			list[i].Nodes++
		} else if found.Reason.Refuses() {
			list = append(list, found)
		}
	}
	slices.SortStableFunc(list, func(a, b model.Obstacle) int { return cmp.Compare(b.Nodes, a.Nodes) })
	known.Value, known.Generation = obstacles{list, asker}, v.state.Generation.Placement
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
