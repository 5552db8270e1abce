package claims

import (
	"cmp"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/dynamicresources"

	"github.com/allot-scheduler/allot/internal/engine/model"
)

// answers is what the nodes have said to each group of pods with the same signature.
//
// A node's yes holds until anything changes. Its no holds through reservations, which only take, so a backlog in a
// cluster without free devices is not asked about again with every start.
type answers struct {
	groups    map[string]*group // by signature
	epoch     uint64            // counts every change
	refusals  []refusal         // the oldest first
	searching sets.Set[*group]  // the groups whose searches have outlasted the owner's wait
	behind    sets.Set[*group]  // the groups that have been postponed, and have not caught up
}

type group struct {
	key     string
	isNamed bool
	members sets.Set[*Set]
	byNode  map[string]answer
	results map[string][]*result // by node
	search  *search
	warned  bool

	// A sweep is one pass over the nodes, and a refusal holds for the sweep that gave it. The next sweep waits while
	// the group is behind, or steady changes would keep the group from ever reaching the last node.
	sweep      uint64
	needsSweep bool
	// In this turn, a question was postponed, and a node without an earlier refusal was concerned.
	postponed, lacksAnswer bool

	// The plugins are asked about one member for all.
	asker *Set
	cycle *cycle
}

type answer struct {
	refusal      string
	epoch, sweep uint64
	isFromSearch bool
	// releasedIn is the turn in which a member has given its claims on the node back.
	releasedIn uint64
}

type refusal struct {
	group *group
	node  string
	epoch uint64
}

func (a *answers) join(s *Set, signature string) {
	if a.groups[signature] == nil {
		a.groups[signature] = &group{
			key: signature, isNamed: strings.HasPrefix(signature, named), members: sets.New[*Set](),
			byNode: map[string]answer{}, results: map[string][]*result{}, sweep: 1,
		}
	}
	s.group = a.groups[signature]
	s.group.members.Insert(s)
}

func (a *answers) leave(s *Set) {
	g := s.group
	g.members.Delete(s)
	if g.asker == s {
		g.asker = nil
	}
	if len(g.members) > 0 {
		return
	}
	if g.search != nil {
		g.search.cancel()
	}
	a.searching.Delete(g)
	a.behind.Delete(g)
	// The engine keeps the set, and so the group, for as long as the pod runs.
	*g = group{key: g.key, byNode: map[string]answer{}, results: map[string][]*result{}}
	delete(a.groups, g.key)
	if len(a.groups) == 0 {
		a.refusals = nil
	}
}

// forgetRefusals forgets the refusals that were given in an epoch or since.
func (a *answers) forgetRefusals(since uint64) {
	byEpoch := func(r refusal, since uint64) int { return cmp.Compare(r.epoch, since) }
	first, _ := slices.BinarySearchFunc(a.refusals, since, byEpoch)
	for _, r := range a.refusals[first:] {
		if known, asked := r.group.byNode[r.node]; asked {
			known.refusal, known.epoch = "", 0
			r.group.byNode[r.node] = known
		}
	}
	a.refusals = slices.Delete(a.refusals, first, len(a.refusals))
}

func (a *answers) forgetNode(name string) {
	for _, g := range a.groups {
		delete(g.byNode, name)
		delete(g.results, name)
	}
}

// sweepAgain follows a change that may make any node take any pod.
func (a *answers) sweepAgain() {
	a.refusals = nil
	for _, g := range a.groups {
		if a.behind.Has(g) {
			g.needsSweep = true
		} else {
			g.sweep++
		}
	}
}

// resume reports whether any group has postponed questions, which the engine must put again.
func (b *Broker) resume() (resumed bool) {
	for g := range b.behind {
		resumed = resumed || g.postponed || g.needsSweep
		switch {
		case g.postponed:
			g.postponed, g.lacksAnswer = false, false
			b.Ring() // for the turn that finds it caught up
			continue
		case g.needsSweep:
			g.needsSweep = false
			g.sweep++
		}
		b.behind.Delete(g)
	}
	return resumed
}

// HasUndecided reports whether [Set.IsUndecided] may hold for any pod.
func (b *Broker) HasUndecided() bool { return len(b.searching)+len(b.behind)+len(b.unchecked) > 0 }

func (b *Broker) postpone(g *group) {
	if !g.postponed {
		g.postponed, b.budget.postponed = true, true
		b.behind.Insert(g)
		b.Ring()
	}
}

// isWaiting reports whether some node's answer is outstanding. All nodes refuse the group meanwhile, or the engine
// would evict on a node that has answered, when the outstanding node has free resources.
func (g *group) isWaiting() bool { return g.search != nil || g.postponed }

func (b *Broker) refuses(signature, node string) string {
	g := b.groups[signature]
	if g == nil {
		return ""
	}
	known := g.byNode[node]
	switch {
	case known.refusal != "" && known.sweep == g.sweep:
		return known.refusal
	case known.releasedIn == b.budget.turn:
		// The engine checks a plan by releasing its claims and asking again. No answer would cancel the plan.
	case g.isWaiting():
		return g.refuseForNow(known)
	case known.refusal == "" && known.epoch == b.epoch:
		return ""
	case !b.budget.allows(g):
		b.postpone(g)
		return g.refuseForNow(known)
	}
	defer b.budget.charge(g, time.Now())
	return b.ask(g, node, known)
}

func (g *group) refuseForNow(known answer) string {
	g.lacksAnswer = g.lacksAnswer || g.postponed && known.refusal == ""
	return cmp.Or(known.refusal, model.NotKnown)
}

func (b *Broker) ask(g *group, node string, known answer) string {
	hasAsker := b.chooseAsker(g)
	if !hasAsker {
		return "" // all members have their claims
	}
	status, found := b.judge(g, g.cycle, node)
	if status.Code() == fwk.Pending {
		return g.refuseForNow(known)
	}
	b.budget.progressed = b.budget.progressed || known.sweep != g.sweep
	given := answer{epoch: b.epoch, sweep: g.sweep, isFromSearch: found != nil, releasedIn: known.releasedIn}
	if !status.IsSuccess() {
		given.refusal = cmp.Or(refusals[status.Plugin()], "unable to provide its volumes or devices")
		b.refusals = append(b.refusals, refusal{g, node, b.epoch})
	}
	if status.Code() == fwk.Error && !g.warned {
		g.warned = true
		b.Log.Warn("cannot judge a node for a pod's volumes or devices",
			"pod", g.asker.key, "node", node, "error", status.AsError())
	}
	g.byNode[node] = given
	return given.refusal
}

// chooseAsker reports whether a group has a member that can stand for it.
func (b *Broker) chooseAsker(g *group) bool {
	if g.asker != nil && g.cycle.epoch == b.epoch {
		return true
	}
	for s := range g.members {
		if s.node == "" && s.unready == nil {
			g.asker, g.cycle = s, b.begin(s.pod)
			return true
		}
	}
	return false
}

// cycle is the part of the work on a pod that is the same for every node.
type cycle struct {
	epoch  uint64
	pod    *v1.Pod // without its unallocated claims
	wanted *unallocated
	state  fwk.CycleState
	status *fwk.Status
}

func (b *Broker) begin(pod *v1.Pod) *cycle {
	c := &cycle{epoch: b.epoch}
	c.pod, c.wanted = b.split(pod)
	c.state, c.status = b.preFilter(c.pod)
	return c
}

// judge puts a node to the plugins, and then to the allocator if need be. The status is Pending while that searches.
func (b *Broker) judge(g *group, c *cycle, node string) (*fwk.Status, *result) {
	if status := b.filter(c, node); !status.IsSuccess() || len(c.wanted.claims) == 0 {
		return status, nil
	}
	found := b.findDevices(g, c.wanted, b.nodes[node].Node())
	switch {
	case found == nil:
		return fwk.NewStatus(fwk.Pending, "the node's devices have changed"), nil
	case found.allocations != nil:
		return nil, found
	case found.err != nil:
		return fwk.AsStatus(found.err).WithPlugin(dynamicresources.Name), found
	}
	return fwk.NewStatus(fwk.Unschedulable, "cannot allocate all claims").WithPlugin(dynamicresources.Name), found
}
