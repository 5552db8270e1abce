package fit

import (
	"cmp"
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/resource"
)

// Group is some members of a unit that are to be near each other, and the narrower groups within it. It holds until a
// node changes, or another unit of the job starts or ends.
type Group struct {
	model.Group
	judge *Judge
	need  *Need
	tasks []*state.Task // of the whole unit
	// members has them all, and loose has those that are in no part. Both are nil if the unit has no topology.
	members, loose []int
	parts          []*Group
	anchors        []*state.Node // of the tasks of the group that are placed already
}

// GroupOf returns the group of all of a unit's members.
func (f *Judge) GroupOf(tasks []*state.Task, need *Need) *Group {
	root := &Group{judge: f, need: need, tasks: tasks}
	if !need.HasTopology {
		return root
	}
	byName, levels := map[string][]*Group{}, f.state.Policy.Nodes.Topology
	for i, t := range tasks {
		g := root
		for _, asked := range t.Topology {
			asked.Required, asked.Preferred = levels.Spelling(asked.Required), levels.Spelling(asked.Preferred)
			g.members = append(g.members, i)
			g = g.partFor(asked, byName)
		}
		g.members, g.loose = append(g.members, i), append(g.loose, i)
	}
	anchor(tasks, byName)
	if len(root.loose) == 0 && len(root.parts) == 1 {
		return root.parts[0]
	}
	return root
}

// partFor finds or makes a part. A name may stand in several groups, if its tasks differ in their wider groups.
func (g *Group) partFor(asked model.Group, byName map[string][]*Group) *Group {
	for _, part := range byName[asked.Name] {
		if part.Group == asked && slices.Contains(g.parts, part) {
			return part
		}
	}
	part := &Group{Group: asked, judge: g.judge, need: g.need, tasks: g.tasks}
	g.parts = append(g.parts, part)
	byName[asked.Name] = append(byName[asked.Name], part)
	return part
}

// anchor ties the groups of a unit to the other tasks of its job that are in them.
func anchor(unit []*state.Task, byName map[string][]*Group) {
	for _, t := range unit[0].Job.PlacedTasks {
		tie := func(name string) {
			for _, g := range byName[name] {
				g.anchors = append(g.anchors, t.Node)
			}
		}
		if t.IsEnding() {
			continue
		}
		if t.Gang {
			tie("")
		}
		for _, in := range t.Topology {
			tie(in.Name)
		}
	}
}

// PlaceEach is [Need.PlaceEach] for the members that are in none of the group's parts, and calls placePart for each
// part. They take their turns in the order of their first members.
func (g *Group) PlaceEach(a Arrangement, place func(member int) bool, placePart func(*Group) bool) bool {
	if a.nodes != nil {
		return g.Allows(a.nodes) && g.need.PlaceEach(a, place)
	}
	loose, parts := a.sorted(g.loose), slices.Clone(g.parts)
	slices.SortStableFunc(parts, func(x, y *Group) int {
		return cmp.Compare(a.rank(x.members[0]), a.rank(y.members[0]))
	})
	placeLoose := func() bool { return len(loose) == 0 && parts != nil || g.need.placeSome(a, loose, place) }
	placeParts := func() bool { return !slices.ContainsFunc(parts, func(part *Group) bool { return !placePart(part) }) }
	if len(loose) > 0 && len(parts) > 0 && a.rank(loose[0]) < a.rank(parts[0].members[0]) {
		return placeLoose() && placeParts()
	}
	return placeParts() && placeLoose()
}

// HasRequiredParts reports whether some group within this one requires a domain.
func (g *Group) HasRequiredParts() bool {
	return slices.ContainsFunc(g.parts, func(p *Group) bool { return p.Required != "" || p.HasRequiredParts() })
}

// OneRole returns the shape and the number of a group's members, if nothing else decides where in a domain they fit.
// Otherwise the shape is nil.
func (g *Group) OneRole() (shape *Shape, members int) {
	shape = g.need.Shapes[g.members[0]]
	differs := func(member int) bool { return g.need.Shapes[member] != shape }
	if len(g.parts)+len(shape.Checks) > 0 || slices.ContainsFunc(g.members, differs) {
		return nil, 0
	}
	return shape, len(g.members)
}

// Allows reports whether the members may have some nodes. A member that has none yet has nil.
func (g *Group) Allows(nodes []*state.Node) bool {
	accepts := g.Beside(nodes)
	for member, n := range nodes {
		if n != nil && !accepts(member, n) {
			return false
		}
	}
	return true
}

// Beside returns a test of whether a member may have a node, where the members have some nodes already.
func (g *Group) Beside(nodes []*state.Node) func(member int, n *state.Node) bool {
	if g.need.Required == "" {
		return func(int, *state.Node) bool { return true }
	}
	bounds := make([][]bound, len(nodes))
	g.addBounds(nodes, bounds)
	return func(member int, n *state.Node) bool {
		return !slices.ContainsFunc(bounds[member], func(b bound) bool { return !b.has(n) })
	}
}

// bound is the domain that a group must be in. With NoDomain any of the level's will do.
type bound struct {
	level  *state.Level
	domain int
}

func (b bound) has(n *state.Node) bool {
	domain := b.level.DomainOf(n)
	return domain != state.NoDomain && (b.domain == state.NoDomain || domain == b.domain)
}

// settle has the first node that is in some domain decide.
func (b *bound) settle(n *state.Node) {
	if b.domain == state.NoDomain && n != nil {
		b.domain = b.level.DomainOf(n)
	}
}

// requiredBound is for a group that requires a level.
func (g *Group) requiredBound() bound {
	b := bound{g.judge.state.Nodes.Level(g.Required), state.NoDomain}
	for _, n := range g.anchors {
		b.settle(n)
	}
	return b
}

func (g *Group) addBounds(nodes []*state.Node, byMember [][]bound) {
	for _, part := range g.parts {
		part.addBounds(nodes, byMember)
	}
	if g.Required == "" {
		return
	}
	b := g.requiredBound()
	for _, member := range g.members {
		b.settle(nodes[member])
	}
	for _, member := range g.members {
		byMember[member] = append(byMember[member], b)
	}
}

// request returns what the members ask of nodes together.
func (g *Group) request() (sum resource.Vector) {
	for _, member := range g.members {
		resource.Shift(&sum, &g.need.Shapes[member].Request, 1)
	}
	return sum
}

// NodesOf returns the node of each of some members, and nil for a member without an assignment.
func NodesOf(assignments []state.Assignment, members int) []*state.Node {
	nodes := make([]*state.Node, members)
	for _, a := range assignments {
		nodes[a.Member] = a.Node
	}
	return nodes
}
