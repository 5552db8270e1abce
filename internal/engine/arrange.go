package engine

import (
	"slices"
)

// mostRearrangements bounds the search for a gang that does not fit when each member takes its best node.
const mostRearrangements = 256

// tryNodes puts each task of a unit on a node, and reports whether all have found one.
func (e *Engine) tryNodes(u *entry, need *need) bool {
	start := e.savepoint()
	return slices.ContainsFunc(e.scopesFor(need, true), func(in scope) bool {
		e.rollback(start)
		placed := 0
		if placeEach(need.shapes, func(i int) bool {
			n := e.bestNodeIn(need.shapes[i], in, now)
			if n != nil {
				e.tryOn(u.tasks[i], need.shapes[i], n, now)
				placed++
			}
			return n != nil
		}) {
			return true
		}
		e.rollback(start)
		tries := mostRearrangements
		return placed > 0 && need.isOrderSensitive() && e.rearrange(u, need.shapes, in, 0, 0, &tries)
	})
}

// placeEach calls place for the members of a unit until it has succeeded for each, and reports whether it has. A member
// that finds no node is tried again after the others, which it may have affinity to.
func placeEach(shapes []*shape, place func(member int) bool) bool {
	var left []int
	for i, s := range shapes {
		if place(i) {
			continue
		} else if len(s.checks) == 0 || len(shapes) == 1 {
			return false
		}
		left = append(left, i)
	}
	for before := len(shapes); 0 < len(left) && len(left) < before; {
		before, left = len(left), slices.DeleteFunc(left, place)
	}
	return len(left) == 0
}

// isOrderSensitive reports whether one member's node can be what keeps the others out. Alike members without rules
// between tasks fit or do not, wherever the first go.
func (n *need) isOrderSensitive() bool {
	return len(n.shapes) > 1 && slices.ContainsFunc(n.shapes, func(s *shape) bool { return s != n.shapes[0] || len(s.checks) > 0 })
}

// rearrange tries each node for each member from a given one on, while tries last. Alike members take nodes in order.
func (e *Engine) rearrange(u *entry, shapes []*shape, in scope, member, firstNode int, tries *int) bool {
	if member == len(shapes) {
		return true
	}
	s, nodes, start := shapes[member], e.nodesIn(in), e.savepoint()
	if member == 0 || s != shapes[member-1] || len(s.checks) > 0 {
		firstNode = 0
	}
	for i := firstNode; i < len(nodes) && *tries > 0; i++ {
		if nodes[i] == nil || checkNode(s, nodes[i], now).Refuses() {
			continue
		}
		e.tryOn(u.tasks[member], s, nodes[i], now)
		if *tries--; e.rearrange(u, shapes, in, member+1, i, tries) {
			return true
		}
		e.rollback(start)
	}
	return false
}
