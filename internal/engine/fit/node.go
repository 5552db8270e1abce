package fit

import (
	"cmp"
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/affinity"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/resource"
)

// ruleReasons has the reason that each kind of rule between tasks refuses with.
var ruleReasons = [...]model.ReasonKind{
	affinity.Affinity:     model.Affinity,
	affinity.AntiAffinity: model.AntiAffinity,
	affinity.Repelled:     model.Repelled,
	affinity.Spread:       model.Spread,
	affinity.Exclusive:    model.Exclusive,
}

// RuleOf returns the kind of rule between tasks that refuses with a reason.
func RuleOf(kind model.ReasonKind) affinity.Kind {
	return affinity.Kind(slices.Index(ruleReasons[:], kind))
}

// CheckNode is the half of the check that depends on the node. What depends on other tasks' places comes last, so such
// a reason means that the node has the resources.
func CheckNode(s *Shape, n *state.Node, when state.When) model.Reason {
	if refusal := s.refusalByTraits(n); refusal != "" {
		return filtered(refusal)
	}
	if !s.FitsFree(n, when) {
		free := n.FreeProjected
		if when == state.Current {
			free = n.Capacity.Sub(n.Placed())
		}
		if id, short := free.Lacks(s.Request); short {
			return model.Reason{Kind: model.Insufficient, Resource: id}
		}
		return model.Reason{Kind: model.NodeReserved}
	}
	if kind, key := s.Checks.Refuse(n.Slot, when); kind != 0 {
		return model.Reason{Kind: ruleReasons[kind], Detail: key}
	}
	if when == state.Current && s.Checks.BreaksReservation(n.Slot) {
		return cmp.Or(s.CheckClaims(n, nil), model.Reason{Kind: model.BreaksReservation})
	}
	return s.checkClaimsAt(n, when)
}

// refusalByTraits is the part of CheckNode that no task's end can change. It is empty if the node passes.
func (s *Shape) refusalByTraits(n *state.Node) string {
	if !n.IsPresent() {
		return "not in the cluster"
	}
	if !n.IsIn(&s.Pool) {
		return "in another pool"
	}
	if answer := s.filter.refuses(n); answer != "" {
		return answer
	}
	if !s.isLocalEnough(n) {
		return "not among those that it prefers"
	}
	return ""
}

func filtered(detail string) model.Reason { return model.Reason{Kind: model.Filtered, Detail: detail} }

// FitsFree is the part of CheckNode that concerns resources.
func (s *Shape) FitsFree(n *state.Node, when state.When) bool {
	if when == state.Projected {
		return resource.Fits(&s.Request, &n.FreeProjected)
	}
	return resource.Fits(&s.Request, &n.Free)
}

// FitsIn reports whether some free resources cover the request.
func (s *Shape) FitsIn(free *resource.Vector) bool { return resource.Fits(&s.Request, free) }

// Suits reports whether a node would take the shape if it were empty.
func (s *Shape) Suits(n *state.Node) bool {
	return s.refusalByTraits(n) == "" && s.FitsIn(&n.Capacity)
}

// ObstacleOn returns why a node refuses the shape, and prefers a lasting reason to the first.
func (s *Shape) ObstacleOn(n *state.Node) model.Obstacle {
	reason := CheckNode(s, n, state.Current)
	if answer := s.filter.refuses(n); answer != "" {
		reason.Detail = answer
	}
	if id, short := n.Capacity.Lacks(s.Request); short && reason.Kind != model.Filtered {
		return model.Obstacle{Reason: model.Reason{Kind: model.Insufficient, Resource: id}, Nodes: 1, Lasting: true}
	}
	return model.Obstacle{Reason: reason, Nodes: 1, Lasting: reason.Kind == model.Filtered}
}

// Locality is how far from its preferred nodes a task is willing to go, which grows as it waits.
type Locality uint8

// The levels of locality.
const (
	Anywhere Locality = iota
	PreferredRacks
	PreferredNodes
)

// of returns how far one member of a unit goes. A task that prefers only racks goes to those from the first.
func (l Locality) of(t *state.Task) Locality {
	switch {
	case len(t.Spec.Prefer) == 0:
		return Anywhere
	case l == PreferredNodes && !slices.ContainsFunc(t.Spec.Prefer, func(p model.Preference) bool { return !p.Rack }):
		return PreferredRacks
	}
	return l
}

func (s *Shape) isLocalEnough(n *state.Node) bool {
	return s.locality == Anywhere || slices.ContainsFunc(s.prefer, func(p preference) bool {
		return (s.locality == PreferredRacks || !p.rack) && p.filter.refuses(n) == ""
	})
}
