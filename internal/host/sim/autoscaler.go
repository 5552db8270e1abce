package sim

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/host/loop"
	"github.com/allot-scheduler/allot/internal/host/sim/scenario"
)

// NodeGroupResult is about one entry of the nodes that has an autoscaler. A node counts from when it is bought.
type NodeGroupResult struct {
	Name      string  `json:"name"`
	Peak      int     `json:"peak"`
	End       int     `json:"end"`
	NodeHours float64 `json:"nodeHours"`
	// Bought and Unused count the nodes that the autoscaler has added, and those of them that no task has run on.
	Bought int `json:"bought"`
	Unused int `json:"unused"`
	// Nodes has the mean number of nodes in each slice of a [Timeline].
	Nodes []float64 `json:"-"`
}

// autoscaler adds and removes the nodes of some groups.
type autoscaler struct {
	groups []*nodeGroup
	// awaited has the nodes with isAwaited set.
	awaited []*node
	// timer is for the next node that will have been idle for long enough.
	timer *loop.Timer
	// lastChange is when a task was last asked for, started or ended.
	lastChange time.Duration
}

type nodeGroup struct {
	*scenario.NodeGroup
	// size counts the nodes that are still starting too, and added counts all that there have been.
	size, added int
	// maybeEmpty has every node that is empty, or has been since the end of the last instant. So the work of an instant
	// does not grow with the busy nodes.
	maybeEmpty []*node
	named      int
	result     NodeGroupResult
	// The size has been recorded up to this time.
	recordedTo time.Duration
	tracks     tracks
}

// scaling is what the autoscaler knows of one of its nodes.
type scaling struct {
	group *nodeGroup
	// serial is its place in the order in which its group has gained nodes.
	serial int
	// isListed is set while it is in its group's maybeEmpty.
	isListed, isRemoved bool
	// isAwaited is set while the autoscaler would place a waiting task there.
	isAwaited bool
	// idleSince is nil unless the node is empty and not awaited.
	idleSince *time.Duration
	isUnused  bool
}

func (s *simulation) startAutoscaler() {
	for _, group := range s.NodeGroups {
		g := &nodeGroup{NodeGroup: group, named: group.Min, tracks: tracks{}}
		g.result.Name = group.Template.Name
		s.autoscaler.groups = append(s.autoscaler.groups, g)
		s.views.ExpectAutoscaler()
		s.loop.Agenda.AddLast(epoch.Add(group.Template.Arrival), s.loop.InvalidateDemand)
	}
}

// enterGroup adds a node that the scenario declares to its node group, if it has one.
func (s *simulation) enterGroup(n *node) {
	for _, g := range s.autoscaler.groups {
		if g.NodeGroup == n.Group {
			g.add(n, &s.recorder)
		}
	}
}

func (g *nodeGroup) record(rec *recorder) {
	g.result.NodeHours += float64(g.size) * (rec.now - g.recordedTo).Hours()
	rec.trackSince(g.recordedTo, g.tracks, nodesTrack, float64(g.size))
	g.recordedTo = rec.now
}

func (g *nodeGroup) add(n *node, rec *recorder) {
	g.record(rec)
	n.group = g
	n.serial = g.added
	n.listIfEmpty()
	g.added++
	g.size++
	g.result.Peak = max(g.result.Peak, g.size)
}

func (g *nodeGroup) remove(n *node, rec *recorder) {
	g.record(rec)
	n.isRemoved = true
	g.size--
}

func (n *node) listIfEmpty() {
	if n.group != nil && n.isEmpty() && !n.isListed {
		n.isListed = true
		n.group.maybeEmpty = append(n.group.maybeEmpty, n)
	}
}

// emptyNodes returns the empty nodes, the oldest first, with those that are still starting. It is for the end of an
// instant, since a node that is empty again by then has been idle throughout.
func (g *nodeGroup) emptyNodes() []*node {
	empty := g.maybeEmpty[:0]
	for _, n := range g.maybeEmpty {
		n.isListed = n.isEmpty() && !n.isRemoved
		if n.isListed {
			empty = append(empty, n)
		} else {
			n.idleSince = nil
		}
	}
	slices.SortFunc(empty, func(a, b *node) int { return cmp.Compare(a.serial, b.serial) })
	g.maybeEmpty = empty
	return empty
}

func (a *autoscaler) await(n *node) {
	if !n.isAwaited {
		n.isAwaited = true
		a.awaited = append(a.awaited, n)
	}
}

// describeNext returns the node that a group would buy next.
func (s *simulation) describeNext(g *nodeGroup) *node {
	for s.IsNodeName(fmt.Sprint(g.Template.Name, "-", g.named)) {
		g.named++
	}
	return newNode(g.NodeNamed(fmt.Sprint(g.Template.Name, "-", g.named)))
}

// buy adds the node that describeNext has returned. The node joins the cluster after the group's startup time.
func (s *simulation) buy(g *nodeGroup, n *node) {
	g.named++
	g.result.Bought++
	g.result.Unused++
	n.isUnused = true
	g.add(n, &s.recorder)
	s.after(g.Startup, func() { s.join(n) })
}

// noteUse records that a task has started on the node.
func (n *node) noteUse() {
	if n.isUnused {
		n.isUnused = false
		n.group.result.Unused--
	}
}

// scaleUp buys the nodes that the latest update of demand calls for.
func (s *simulation) scaleUp(waits model.Waits) {
	for _, g := range s.autoscaler.groups {
		// This replaces the nodes that the scenario has removed.
		for g.isOpen(s.now) && g.size < g.Min {
			s.buy(g, s.describeNext(g))
		}
	}
	for _, n := range s.autoscaler.awaited {
		n.isAwaited = false
	}
	s.autoscaler.awaited = nil
	if len(s.autoscaler.groups) > 0 && len(s.demand.requesters) > 0 {
		s.newEstimate(waits).placeAll()
	}
}

func (g *nodeGroup) isOpen(now time.Duration) bool {
	return now >= g.Template.Arrival && g.size < g.Max
}

// scaleDown removes the nodes that have been idle for long enough. It is for the end of an instant.
func (s *simulation) scaleDown() {
	if len(s.autoscaler.groups) == 0 {
		return
	}
	marks, next := s.views.Marks(), scenario.Forever
	for _, g := range s.autoscaler.groups {
		for _, n := range slices.Backward(g.emptyNodes()) {
			switch {
			case s.nodes[n.Name] != n || n.isAwaited || marks[n.Name] != 0:
				n.idleSince = nil
				continue
			case n.idleSince == nil:
				n.idleSince = new(s.now)
			}
			switch due := *n.idleSince + g.Idle; {
			case g.size <= g.Min:
			case due <= s.now:
				s.removeNode(n)
			default:
				next = min(next, due)
			}
		}
	}
	s.loop.Agenda.Cancel(s.autoscaler.timer)
	s.autoscaler.timer = nil
	if next != scenario.Forever {
		s.autoscaler.timer = s.after(next-s.now, func() {})
	}
}

// scaleUpTimeout is how long a run without "until" continues when only scale-up requests are left. It allows for one
// more try after a pause.
const scaleUpTimeout = 2 * model.FirstScaleUpPause

// isAutoscalerDone reports whether only scale-up requests that new nodes have not helped are left, and no empty node is
// kept for them.
func (s *simulation) isAutoscalerDone() bool {
	if _, isPending := s.loop.Next(loop.Steps | loop.Demand); !isPending {
		return true
	}
	if _, isPending := s.loop.Next(loop.Demand); isPending || !s.views.AwaitsOnlyScaleUps() {
		return false
	}
	for _, g := range s.autoscaler.groups {
		isAwaited := func(n *node) bool { return n.isAwaited }
		if g.size > g.Min && slices.ContainsFunc(g.emptyNodes(), isAwaited) {
			return false
		}
	}
	next, _ := s.loop.Next(loop.Steps)
	return next.Sub(epoch) > s.autoscaler.lastChange+scaleUpTimeout
}

func (s *simulation) nodeGroupResults() []NodeGroupResult {
	results := []NodeGroupResult{}
	for _, g := range s.autoscaler.groups {
		g.record(&s.recorder)
		sizes := g.tracks.reaching(nodesTrack, s.recorder.span())
		g.result.End, g.result.Nodes = g.size, sizes.means(s.recorder.span(), 1)
		results = append(results, g.result)
	}
	return results
}
