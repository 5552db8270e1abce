package sim

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/affinity"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// estimate finds the nodes to buy as Cluster Autoscaler does. It places each task that has a scale-up request by
// itself, the largest first, and knows nothing of gangs and quotas but what the requests say.
type estimate struct {
	*simulation
	requests []*request
	// bins has the nodes of the cluster if some request may need them, and from firstComing on those that are starting.
	bins        []*bin
	firstComing int
	// rules is nil unless some task with a request has rules, or is subject to those of others.
	rules *affinity.Table
	slots int
	// chosen has the value that each group's first member has found for a label.
	chosen map[domainKey]string
	// unplaced counts the requests that are still to be placed, by their spec.
	unplaced map[*model.Spec]int
}

type request struct {
	spec    *model.Spec
	scaleUp *model.ScaleUp
	wanted  model.WantedNode
	// isOfGang is set if the task may fit a present node, and waits for the rest of its gang.
	isOfGang bool
	member   affinity.Member
}

type domainKey struct {
	unit  *model.ScaleUp
	group int
	label string
}

// bin is a node with the tasks that the estimate has placed on it.
type bin struct {
	*node
	free resource.Vector
	slot int
}

func (s *simulation) newEstimate(waits model.Waits) *estimate {
	e := &estimate{simulation: s, chosen: map[domainKey]string{}, unplaced: map[*model.Spec]int{}}
	e.readRequests(waits)
	if s.withRules > 0 {
		e.rules = affinity.NewTable()
	}
	if e.rules != nil || slices.ContainsFunc(e.requests, func(r *request) bool { return r.isOfGang }) {
		marks := s.views.Marks()
		for _, n := range s.nodesByName() {
			if b := e.newBin(n); marks[n.Name] != model.Closed {
				e.bins = append(e.bins, b)
			}
		}
	}
	e.firstComing = len(e.bins)
	for _, g := range s.autoscaler.groups {
		for _, n := range g.emptyNodes() {
			if s.nodes[n.Name] != n {
				e.bins = append(e.bins, e.newBin(n))
			}
		}
	}
	return e
}

func (e *estimate) readRequests(waits model.Waits) {
	member := 0
	for i, w := range waits {
		if !w.NeedsNode() {
			continue
		}
		r := &request{spec: e.tasks[w.Task].spec(), scaleUp: w.ScaleUp()}
		if inGang := e.gangs.Member(w.Task); inGang != nil {
			r.isOfGang = inGang.UnitSize() > 1
		}
		member++
		if i == 0 || waits[i-1].ScaleUp() != w.ScaleUp() {
			member = 0
		}
		if w.ScaleUp() != nil {
			r.wanted = w.ScaleUp().Members[member]
		}
		e.requests = append(e.requests, r)
		e.unplaced[r.spec]++
	}
	var largest resource.Vector
	for _, g := range e.autoscaler.groups {
		largest = largest.Max(e.Names.Vector(g.Template.Capacity))
	}
	slices.SortStableFunc(e.requests, func(a, b *request) int {
		return cmp.Compare(fractionsOf(b.spec.Request, largest), fractionsOf(a.spec.Request, largest))
	})
}

// fractionsOf adds up the parts that an amount is of a capacity, in each resource but pods.
func fractionsOf(amount, capacity resource.Vector) (sum float64) {
	for id, whole := range capacity.With(resource.Pods, 0).All() {
		sum += float64(amount.Get(id)) / float64(whole)
	}
	return sum
}

func (e *estimate) newBin(n *node) *bin {
	described := e.describeNode(n)
	b := &bin{node: n, free: described.Capacity.Sub(n.used), slot: e.slots}
	e.slots++
	if e.rules == nil {
		return b
	}
	e.rules.AddNode(b.slot, described.Traits)
	for _, tasks := range []map[*task]struct{}{n.tasks, n.placeholders} {
		for t := range tasks {
			placed := e.enter(&request{spec: t.spec()})
			e.rules.Place(&placed.member, b.slot)
		}
	}
	return b
}

// enter makes a task known to the rules between tasks.
func (e *estimate) enter(r *request) *request {
	if e.rules != nil {
		e.rules.Add(&r.member, r.spec.Traits, r.spec.Rules)
	}
	return r
}

func (e *estimate) occupy(b *bin, r *request) {
	b.free = b.free.Sub(r.spec.Request)
	if e.rules != nil {
		e.rules.Place(&r.member, b.slot)
	}
	for _, domain := range r.wanted.Domains {
		e.chosen[domainKey{r.scaleUp, domain.Group, domain.Label}], _ = b.label(domain.Label)
	}
}

func (e *estimate) placeAll() {
	var last *request
	var first int // of the bins that the last request did not find too full
	for _, r := range e.requests {
		bins := e.bins[e.firstComing:]
		if r.isOfGang {
			bins = e.bins
		}
		if last == nil || r.spec != last.spec || r.isOfGang != last.isOfGang {
			first = 0
		}
		for first < len(bins) && !bins[first].free.Covers(r.spec.Request) {
			first++
		}
		e.place(e.enter(r), bins[first:])
		e.unplaced[r.spec]--
		last = r
	}
}

func (e *estimate) place(r *request, bins []*bin) {
	var b *bin
	if i := slices.IndexFunc(bins, func(b *bin) bool { return e.takes(b, r) }); i >= 0 {
		b = bins[i]
	} else if g := e.chooseGroup(r); g != nil {
		b = e.newBin(e.describeNext(g))
		e.buy(g, b.node)
		e.bins = append(e.bins, b)
	} else {
		return
	}
	e.autoscaler.await(b.node)
	e.occupy(b, r)
}

func (e *estimate) takes(b *bin, r *request) bool {
	if !b.free.Covers(r.spec.Request) || r.spec.Filter != nil && r.spec.Filter.Refuses(b.described.Traits) != "" {
		return false
	}
	if e.rules != nil {
		if broken, _ := r.member.Checks().Refuse(b.slot, affinity.Current); broken != 0 {
			return false
		}
	}
	return e.isInPools(b, r.wanted.Pools) &&
		!slices.ContainsFunc(r.wanted.Domains, func(d model.WantedDomain) bool { return !e.isInDomain(b, r, d) })
}

func (e *estimate) isInPools(b *bin, pools []string) bool {
	return pools == nil || slices.Contains(pools, e.policy.PoolOf(b.Labels).NameOrEmpty())
}

func (e *estimate) isInDomain(b *bin, r *request, domain model.WantedDomain) bool {
	value, isLabelled := b.label(domain.Label)
	wanted, isChosen := e.chosen[domainKey{r.scaleUp, domain.Group, domain.Label}]
	if domain.IsSettled {
		wanted, isChosen = domain.Value, true
	}
	return isLabelled && (!isChosen || value == wanted) && !slices.Contains(domain.Avoided, value)
}

// label also finds a label under its short name, which the engine cannot know of until some node has it.
func (b *bin) label(name string) (value string, isLabelled bool) {
	if value, isLabelled = b.Labels[name]; isLabelled {
		return value, true
	}
	for _, key := range slices.Sorted(maps.Keys(b.Labels)) {
		if policy.FullLabel(key) == name {
			return b.Labels[key], true
		}
	}
	return "", false
}

// chooseGroup returns the group whose nodes would be least wasted on a request and those like it, or nil. A group that
// can take them all comes first.
func (e *estimate) chooseGroup(r *request) (best *nodeGroup) {
	var leastCost [2]float64
	for _, g := range e.autoscaler.groups {
		if !g.isOpen(e.now) || !e.wouldTake(g, r) {
			continue
		}
		capacity, alike := e.Names.Vector(g.Template.Capacity), float64(e.unplaced[r.spec])
		perNode := math.MaxFloat64
		for id, asked := range r.spec.Request.All() {
			perNode = min(perNode, float64(capacity.Get(id)/asked))
		}
		nodes := math.Ceil(alike / perNode)
		waste := fractionsOf(capacity, capacity) - fractionsOf(r.spec.Request, capacity)*alike/nodes
		cost := [2]float64{max(nodes-float64(g.Max-g.size), 0) * perNode, waste}
		if best == nil || slices.Compare(cost[:], leastCost[:]) < 0 {
			best, leastCost = g, cost
		}
	}
	return best
}

func (e *estimate) wouldTake(g *nodeGroup, r *request) bool {
	b := e.newBin(e.describeNext(g))
	takes := e.takes(b, r)
	if e.rules != nil {
		e.rules.RemoveNode(b.slot)
	}
	e.slots--
	return takes
}
