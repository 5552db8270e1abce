package engine

import (
	"github.com/allot-scheduler/allot/internal/engine/topology"
	"github.com/allot-scheduler/allot/internal/resource"
)

// check is the one question: may a task of this shape start in this leaf, on this node, now?
// A nil node waives all that depends on nodes. It changes nothing.
//
// Whatever can stop a task belongs in one of the two halves below. Searches and wake-ups may ask a half to save work,
// but only the whole check, through try, starts anything.
func check(leaf *queue, s *shape, n *node) Reason {
	if reason := checkLimits(leaf, s.request); reason.refuses() || n == nil {
		return reason
	}
	return checkNode(s, n)
}

func checkLimits(leaf *queue, request resource.Vector) Reason {
	for q := leaf; q != nil; q = q.parent {
		if id, stops := q.maximum.Stops(q.used, request); stops {
			kind := QueueFull
			if never, tooLarge := q.maximum.Stops(resource.Vector{}, request); tooLarge {
				kind, id = TooLarge, never
			}
			bound, _ := q.maximum.Get(id)
			return Reason{Kind: kind, Resource: id, Bound: bound, Detail: q.path}
		}
	}
	return Reason{}
}

var ruleReasons = [...]ReasonKind{
	topology.Affinity:     Affinity,
	topology.AntiAffinity: AntiAffinity,
	topology.Repelled:     Repelled,
	topology.Spread:       Spread,
	topology.Exclusive:    Exclusive,
}

// checkNode tests the lasting obstacles first, since those are the ones that a user should hear of.
// The rules between tasks come last, and a reason of theirs means that the node is otherwise fit.
func checkNode(s *shape, n *node) Reason {
	if answer := s.filter.refuses(n); answer != "" {
		return Reason{Kind: Filtered, Detail: answer}
	}
	if id, short := n.free.Lacks(s.request); short {
		return Reason{Kind: NoRoom, Resource: id}
	}
	if kind, key := s.checks.Refuse(n.slot); kind != 0 {
		return Reason{Kind: ruleReasons[kind], Detail: key}
	}
	return Reason{}
}

// bestNode returns the node that the policy would choose among those that take a shape, or nil if none does.
func (e *Engine) bestNode(s *shape) *node {
	if s.best.version != e.version {
		s.best = memo[*node]{e.searchNodes(s), e.version}
	}
	return s.best.value
}

func (e *Engine) searchNodes(s *shape) *node {
	among := func(preferred *cachedFilter) *node {
		found := e.index.First(s.request, func(n *node) bool {
			return preferred.refuses(n) == "" && !checkNode(s, n).refuses()
		})
		if found == nil {
			return nil
		}
		return found.Node
	}
	for _, preferred := range s.prefer {
		if n := among(preferred); n != nil {
			return n
		}
	}
	return among(nil)
}
