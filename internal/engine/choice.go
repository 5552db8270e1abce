package engine

import (
	"maps"
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/affinity"
	. "github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/nodeindex"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// bestNode returns the node to choose among those that take a shape, or nil if none does.
func (e *Engine) bestNode(s *shape) *node {
	if s.best.version != e.version {
		s.best = memo[*node]{e.searchNodes(s), e.version}
	}
	return s.best.value
}

// bestNodeIn is bestNode within a scope, now or later.
func (e *Engine) bestNodeIn(s *shape, in scope, when affinity.When) (best *node) {
	if in == nil && when == now {
		return e.bestNode(s)
	}
	var bestLiking liking
	var bestOrder nodeindex.Order
	for _, n := range e.nodesIn(in) {
		if n == nil || when == later && !n.hasRoomLater(s) || checkNode(s, n, when).Refuses() {
			continue
		}
		l, order := e.liking(s, n), e.nodeChoice.order(n)
		if better := slices.Compare(l[:], bestLiking[:]); best == nil || better > 0 || better == 0 && order.Compare(bestOrder) < 0 {
			best, bestLiking, bestOrder = n, l, order
		}
	}
	return best
}

// liking is how well a node suits a task's preferences. It is compared from left to right, and higher is better.
type liking [4]int

func (e *Engine) liking(s *shape, n *node) liking {
	l := s.liking(n)
	if s.service != nil {
		l[3] = s.service.liking(n, e.nodeChoice.binPack)
	}
	return l
}

// liking is the part that the task has asked for itself.
func (s *shape) liking(n *node) (l liking) {
	l[0] = -aversionWeight * s.filter.aversion(n)
	for _, p := range s.prefer {
		if p.filter.refuses(n) == "" {
			l[0] += p.weight
		}
	}
	l[1], l[2] = s.checks.Score(n.slot)
	return l
}

// searchNodes returns the best liked node and, of several, the first in the policy's order. It stops at one that nothing
// could beat, which for a task without preferences is the first that takes it.
func (e *Engine) searchNodes(s *shape) (best *node) {
	if e.isStillRoomless(s) {
		return nil
	}
	var ideal, bestLiking liking
	for _, p := range s.prefer {
		ideal[0] += p.weight
	}
	ideal[1], ideal[2] = s.checks.IdealScore()
	hasRoom := false
	e.index.First(s.request, func(n *node) bool {
		l := e.liking(s, n)
		if best != nil && slices.Compare(l[:], bestLiking[:]) <= 0 {
			return false
		}
		reason := checkNode(s, n, now)
		if hasRoom = hasRoom || reason.Kind != Filtered; reason.Refuses() {
			return false
		}
		best, bestLiking = n, l
		return l == ideal
	})
	if !hasRoom {
		e.noteRoomless(s)
	}
	return best
}

// nodeChoice is a policy's node choice with its resources numbered.
type nodeChoice struct {
	binPack bool
	weights []resourceWeight
}

type resourceWeight struct {
	id     resource.ID
	weight float64
}

func newNodeChoice(choice policy.NodeChoice, names *resource.Names) nodeChoice {
	c := nodeChoice{binPack: choice.Strategy == policy.BinPack}
	for _, name := range slices.Sorted(maps.Keys(choice.Weights)) {
		c.weights = append(c.weights, resourceWeight{names.ID(name), choice.Weights[name]})
	}
	return c
}

// order ranks a node by its load: the weighted mean of the used fractions of the resources that it has.
func (c nodeChoice) order(n *node) nodeindex.Order {
	var load, total float64
	for _, w := range c.weights {
		if capacity := n.Capacity.Get(w.id); capacity > 0 {
			load += w.weight * float64(n.used.Get(w.id)) / float64(capacity)
			total += w.weight
		}
	}
	if total > 0 {
		load /= total
	}
	if c.binPack {
		return nodeindex.Order{Score: -load, Tie: -len(n.tasks), Name: n.Name}
	}
	return nodeindex.Order{Score: load, Tie: len(n.tasks), Name: n.Name}
}
