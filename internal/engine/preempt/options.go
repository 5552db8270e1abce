package preempt

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/fit"
	"github.com/allot-scheduler/allot/internal/engine/heap"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/resource"
)

// A search tries nodes in the order of a guess at their cost that is never too high. The first guess is the cost of the
// node's cheapest task, legal or not, which holds for all searches. A node that comes up gets a better guess, from
// its victims. After a try the guess is what the try came to, since plans use the cheap victims up.

// option is a node that may come to take a shape.
type option struct {
	node    *state.Node
	isRough bool // it has the first guess
}

func (s *search) optionsFor(shape *fit.Shape) *heap.Heap[option] {
	if options := s.options[shape]; options != nil {
		return options
	}
	nodes := s.nodesToTry(shape)
	options, items := new(make(heap.Heap[option], 0, len(nodes))), make([]heap.Item[option], 0, len(nodes))
	s.work += len(s.judge.NodesIn(s.domain)) / 2
	for _, n := range nodes {
		if n == nil || !shape.Suits(n) {
			continue
		}
		guess, isFull := noCost, !shape.FitsFree(n, state.Projected)
		if isFull {
			if !s.mayHaveVictims(n) {
				continue
			}
			guess = s.cheapestOn(n).cost(s.Cluster)
		}
		items = append(items, heap.Item[option]{Value: option{n, isFull}, Key: guess.keyOn(n, shape)})
		options.Push(&items[len(items)-1])
	}
	s.options[shape] = options
	return options
}

// nodesToTry may leave out the nodes that have neither room nor a victim.
func (s *search) nodesToTry(shape *fit.Shape) []*state.Node {
	all := s.judge.NodesFor(shape, s.domain)
	if s.victims.only == nil || s.domain != nil || s.planned != nil {
		return all
	}
	nodes, isListed := map[*state.Node]bool{}, map[*state.Job]bool{}
	for n := range s.judge.WithRoom(shape, nil, shape.FitsIn) {
		nodes[n] = true
	}
	for t := range s.victims.only {
		nodes[t.Node] = true
		if !t.IsEssential() || isListed[t.Job] {
			continue
		}
		isListed[t.Job] = true
		for _, other := range t.Job.PlacedTasks {
			nodes[other.Node] = true
		}
	}
	delete(nodes, nil)
	return slices.SortedFunc(maps.Keys(nodes), func(a, b *state.Node) int { return a.Slot - b.Slot })
}

func (s *search) mayHaveVictims(n *state.Node) bool {
	// Only a pool's node can have victims, its borrowers, in a leaf that the candidate does not reach.
	return (s.victims.reachesAny || n.Pool != nil || s.planned != nil) && s.cheapestOn(n).exists
}

// nextOption returns the first option, with its better guess, or nil.
func (s *search) nextOption(shape *fit.Shape, options *heap.Heap[option]) *heap.Item[option] {
	for first := options.First(); first != nil && first.Value.isRough; first = options.First() {
		first.Value.isRough = false
		n := first.Value.node
		if victims := s.victims.on(n); len(victims) > 0 {
			guess := slices.MinFunc(victims, compareVictims).cost
			missing := fit.HeadroomOn(n, n.Load(state.Projected)).Missing(shape.Request)
			guess.lost = max(guess.lost, leastLostFor(missing, n, victims))
			first.SetKey(guess.keyOn(n, shape))
		} else {
			first.Remove()
		}
	}
	return options.First()
}

// leastLostFor returns the work that is lost if a node's victims make up what is missing there at the best rate of any.
func leastLostFor(missing resource.Vector, n *state.Node, victims []*victim) (lost float64) {
	for id, amount := range missing.All() {
		rate := math.MaxFloat32
		for _, v := range victims {
			if freed := v.frees(n).Get(id); freed > 0 {
				rate = min(rate, v.cost.lost/float64(freed))
			}
		}
		lost = max(lost, rate*float64(amount))
	}
	return lost
}

// cheapest bounds the cost of a node's tasks from below, at any time.
type cheapest struct {
	nodes, revision uint64 // the generation of the nodes, and the node's own
	exists          bool
	tier            tier
	// These are of the tasks in that tier.
	latestStart time.Time
	leastShare  float64
}

func (c *cheapest) cost(cluster *state.Cluster) cost {
	return cost{tier: c.tier, lost: workSince(cluster, c.latestStart, c.leastShare), tasks: 1}
}

func (e *env) cheapestOn(n *state.Node) *cheapest {
	c := e.cheapest.Of(n.ID)
	if c.nodes == e.Generation.Nodes && c.revision == n.Revision {
		return c
	}
	*c = cheapest{nodes: e.Generation.Nodes, revision: n.Revision}
	for _, t := range n.Tasks {
		if t.Job == nil || !isEvictable(t) {
			continue
		}
		its := tierOf(e.Cluster, t)
		if t.IsEssential() {
			its.ended++
		}
		if e.planned[t] != nil {
			its = tier{owners: its.owners, priority: its.priority}
		}
		if order := its.compare(c.tier); !c.exists || order < 0 {
			c.exists, c.tier = true, its
			c.latestStart, c.leastShare = t.Started, shareLost(e.Cluster, t)
		} else if order == 0 {
			c.latestStart = state.Later(c.latestStart, t.Started)
			c.leastShare = min(c.leastShare, shareLost(e.Cluster, t))
		}
	}
	return c
}
