package engine

import (
	"cmp"
	"slices"

	. "github.com/allot-scheduler/allot/internal/engine/model"
)

// Obstacles returns why the nodes refuse a task that is in line, were it to start alone. The commonest reason is first.
// It visits every node, once for all alike tasks. The result is shared, and must not be changed.
func (e *Engine) Obstacles(id string) []Obstacle {
	t := e.tasks[id]
	if t == nil || t.unit == nil || !t.unit.isInLine() {
		return nil
	}
	u, member := t.unit, slices.Index(t.unit.tasks, t)
	// With a choice of pools, the answer depends on the queue too.
	known := &u.demand.need().shapes[member].obstacles
	var asker *class
	if len(u.entries) > 1 {
		asker = u.demand.batch.class
	}
	if known.version == e.version && known.value.asker == asker {
		return known.value.list
	}
	var list []Obstacle
	for _, n := range e.slots {
		if n == nil {
			continue
		}
		found := e.obstacleOn(n, u, member)
		if i := slices.IndexFunc(list, func(o Obstacle) bool { return o.Reason == found.Reason && o.Lasting == found.Lasting }); i >= 0 {
			list[i].Nodes++
		} else if found.Reason.Refuses() {
			list = append(list, found)
		}
	}
	slices.SortStableFunc(list, func(a, b Obstacle) int { return cmp.Compare(b.Nodes, a.Nodes) })
	*known = memo[obstacles]{obstacles{list, asker}, e.version}
	return list
}

type obstacles struct {
	list  []Obstacle
	asker *class
}

// obstacleOn asks by the entry that has the member in the node's pool, if there is one.
func (e *Engine) obstacleOn(n *node, u *unit, member int) Obstacle {
	choice := u.demand
	if i := slices.IndexFunc(u.entries, func(other *entry) bool { return other.need().shapes[member].footing.owned() == n.footing() }); i >= 0 {
		choice = u.entries[i]
	}
	s := choice.need().shapes[member]
	reason := checkNode(s, n, now)
	if answer := s.filter.refuses(n); answer != "" {
		reason.Detail = answer
	}
	if id, short := n.Capacity.Lacks(s.request); short && reason.Kind != Filtered {
		return Obstacle{Reason: Reason{Kind: Insufficient, Resource: id}, Nodes: 1, Lasting: true}
	} else if reason.Refuses() || choice == u.demand {
		return Obstacle{Reason: reason, Nodes: 1, Lasting: reason.Kind == Filtered}
	}
	if limit, _ := e.checkClass(choice.batch.class); limit.Refuses() {
		reason = Reason{Kind: Filtered, Detail: "in a pool where a limit stops it"}
	}
	return Obstacle{Reason: reason, Nodes: 1, Lasting: reason.Refuses()}
}
