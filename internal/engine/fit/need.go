package fit

import (
	"cmp"
	"maps"
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/affinity"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/resource"
)

// Need is all that the check has to know of the tasks that start together.
type Need struct {
	// Shapes has one shape for each task.
	Shapes []*Shape
	// Kinds is Shapes without the repeats that stand together, as alike members do.
	Kinds []*Shape
	// Request is of nodes, and Ask is of accounts.
	Request resource.Vector
	Ask     Ask
	// Smallest is what every one of the tasks requests at least.
	Smallest resource.Vector
	// Borrows is set if some task is in a pool that is only lent to its queue.
	Borrows bool
	// HasTopology is set if some task is in a group, and Required is a label that one of the groups requires, if any.
	HasTopology bool
	Required    string
	// HasRules is set if some rule between tasks can stop one of the tasks, or draws it to some nodes.
	HasRules bool
}

// Ask is what some tasks would add to their accounts.
type Ask struct {
	state.Use
	// Largest is the most that any one task requests.
	Largest resource.Vector
	// Joins has the shared claims that other tasks pay for, each with the charge that may pass on.
	Joins map[string]resource.Vector
}

// NewNeed keeps some shapes until [Shapes.Release].
func NewNeed(shapes []*Shape) *Need {
	n := &Need{Shapes: shapes, Ask: Ask{Joins: joinedClaims(shapes)}}
	if len(shapes) > 0 {
		n.Smallest = shapes[0].Request
	}
	for i, s := range shapes {
		if i == 0 || s != shapes[i-1] {
			n.Kinds = append(n.Kinds, s)
		}
		s.needs++
		n.Smallest = n.Smallest.Min(s.Request)
		use := state.Use{Used: *s.Charge}
		if s.Driver {
			use.Drivers, use.DriversUse = 1, *s.Charge
		}
		n.Request = n.Request.Add(s.Request)
		n.Ask.Add(use)
		n.Ask.Largest = n.Ask.Largest.Max(s.Request.Add(s.surcharge))
		n.Borrows, n.HasRules = n.Borrows || s.Pool.Borrowed, n.HasRules || len(s.Checks) > 0
		n.HasTopology, n.Required = n.HasTopology || s.hasTopology, cmp.Or(n.Required, s.required)
	}
	return n
}

// RetainAll keeps every shape, with what other packages know of it, until the result is released.
func (ss *Shapes) RetainAll() *Need { return NewNeed(slices.Collect(maps.Values(ss.byKey))) }

// Release drops the shapes that no other need has.
func (ss *Shapes) Release(n *Need) {
	for _, s := range n.Shapes {
		s.needs--
		if s.needs > 0 {
			continue
		}
		delete(ss.byKey, s.key)
		ss.ids.Free(s.ID)
		if s.Daemon {
			ss.daemons--
		}
		ss.dropFilter(s.filter)
		for _, p := range s.prefer {
			ss.dropFilter(p.filter)
		}
	}
}

// Role is the tasks of one shape.
type Role struct {
	Shape   *Shape
	Members int
}

// Roles returns the roles in the order of their first members.
func (n *Need) Roles() (roles []Role) {
	indexOf := map[*Shape]int{}
	for _, s := range n.Shapes {
		if _, known := indexOf[s]; !known {
			indexOf[s] = len(roles)
			roles = append(roles, Role{Shape: s})
		}
		roles[indexOf[s]].Members++
	}
	return roles
}

// AlikeAtHead counts the shapes from the first of a list up to the first that differs.
func AlikeAtHead(shapes []*Shape) (count int) {
	for count < len(shapes) && shapes[count] == shapes[0] {
		count++
	}
	return count
}

// HasLocality reports whether some task takes only nodes that it prefers.
func (n *Need) HasLocality() bool {
	return slices.ContainsFunc(n.Shapes, func(s *Shape) bool { return s.locality != Anywhere })
}

// IsGang holds if a look at one shape's best node cannot tell whether the nodes take the tasks.
func (n *Need) IsGang() bool { return len(n.Shapes) > 1 || n.HasTopology }

// IsOrderSensitive reports whether one member's node can be what keeps the others out. Alike members without rules
// between tasks fit or do not, wherever the first members go, and so do equal parts.
func (n *Need) IsOrderSensitive() bool {
	return len(n.Shapes) > 1 &&
		slices.ContainsFunc(n.Shapes, func(s *Shape) bool { return s != n.Shapes[0] || len(s.Checks) > 0 })
}

// Counters yields the counters of the affinity table on which the tasks' rules depend.
func (n *Need) Counters(yield func(*affinity.Counter) bool) {
	for _, s := range n.Shapes {
		for counter := range s.Checks.Counters() {
			if !yield(counter) {
				return
			}
		}
	}
}

// MayUse reports whether a node could take one of the tasks.
func (n *Need) MayUse(node *state.Node) bool {
	if !resource.Fits(&n.Smallest, &node.Free) {
		return false
	}
	return node.IsPresent() && slices.ContainsFunc(n.Shapes, func(s *Shape) bool {
		if !s.FitsFree(node, state.Current) {
			return false
		}
		// In a gang, another member's start may yet satisfy a rule between tasks.
		kind := CheckNode(s, node, state.Current).Kind
		return kind == 0 || n.IsGang() && kind >= model.Affinity
	})
}
