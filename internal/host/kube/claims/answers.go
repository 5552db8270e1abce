package claims

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/allot-scheduler/allot/internal/engine/model"
)

// answers is what the nodes have said to each group: one option of the pods with the same signature.
//
// A node's yes holds until anything changes. Its no holds through reservations, which only take, so a backlog in a
// cluster without free devices is not asked about again with every start.
type answers struct {
	groups    map[string]*group // by key
	epoch     uint64            // counts every change
	refusals  []refusal         // the oldest first
	searching sets.Set[*group]  // the groups whose searches have outlasted the owner's wait
	behind    sets.Set[*group]  // the groups that have been postponed, and have not caught up
}

type group struct {
	key     string
	isNamed bool
	members sets.Set[*option]
	// preferred is the group of the option before this one, or nil.
	preferred *group
	// classes is the device classes that its claims ask for. takesAll is set if a claim may ask for all matching
	// devices.
	classes  []string
	takesAll bool
	byNode   map[string]answer
	results  map[string][]*result // by node
	search   *search
	warned   bool

	// A sweep is one pass over the nodes, and a refusal holds for the sweep that gave it. The next sweep waits while
	// the group is behind, or steady changes would keep the group from ever reaching the last node.
	sweep      uint64
	needsSweep bool
	// In this turn, a question was postponed, and a node without an earlier refusal was concerned.
	postponed, lacksAnswer bool
	// A member's plan is checked again in the turn reviewedIn, or is to be made again by the turn resumesUntil.
	reviewedIn, resumesUntil uint64

	// The plugins are asked about one member for all.
	asker *option
	cycle *cycle
}

type answer struct {
	refusal      string
	epoch, sweep uint64
	// These are as in a verdict.
	isAboutDevices, isPassing bool
	// releasedIn is the turn in which a member has given its claims on the node back.
	releasedIn uint64
}

type refusal struct {
	group *group
	node  string
	epoch uint64
}

// join makes an option a member of the group with a key, which is made from a pattern if it is new.
func (a *answers) join(o *option, key string, pattern group) {
	if a.groups[key] == nil {
		pattern.key, pattern.isNamed, pattern.sweep = key, strings.HasPrefix(key, named), 1
		pattern.members = sets.New[*option]()
		pattern.byNode, pattern.results = map[string]answer{}, map[string][]*result{}
		a.groups[key] = &pattern
	}
	o.group = a.groups[key]
	o.group.members.Insert(o)
}

func (a *answers) leave(o *option) {
	g := o.group
	g.members.Delete(o)
	if g.asker == o {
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

func (a *answers) forgetNode(name string, hasGone bool) {
	for _, g := range a.groups {
		delete(g.byNode, name)
		if hasGone {
			delete(g.results, name)
		}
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

// waitsForPreferred reports whether an option that the group's pods would rather start by is still undecided.
func (g *group) waitsForPreferred() bool {
	p := g.preferred
	return p != nil && (p.isWaiting() || p.needsSweep || p.waitsForPreferred())
}

func (b *Broker) refuses(key, node string, gone model.Gone) string {
	g := b.groups[key]
	if g == nil {
		return ""
	}
	if gone != nil && len(b.freedIn(b.poolsFor(g, node), view{gone: gone})) == 0 {
		gone = nil // nothing that is imagined concerns this node, so its usual answer holds
	}
	known := g.byNode[node]
	isCurrent := known.epoch == b.epoch
	stillRefuses := known.refusal != "" && known.sweep == g.sweep && (isCurrent || !known.isPassing) &&
		(gone == nil || !known.isAboutDevices)
	// The engine checks a plan by releasing its claims and asking again. No answer would cancel the plan.
	isUrgent := known.releasedIn == b.budget.turn || g.resumesUntil >= b.budget.turn && g.search == nil
	switch {
	case stillRefuses && (isCurrent || !isUrgent || !g.needsSweep):
		return known.refusal
	case isUrgent:
	case gone != nil && g.needsSweep, g.waitsForPreferred():
		return model.NotKnown // an outdated refusal may hide devices that are free without any victim
	case g.isWaiting():
		return g.refuseForNow(known, gone)
	case known.refusal == "" && isCurrent:
		return ""
	case !b.budget.allows(g):
		b.postpone(g)
		return g.refuseForNow(known, gone)
	}
	defer b.budget.charge(g, time.Now())
	return b.ask(g, node, gone)
}

func (g *group) refuseForNow(known answer, gone model.Gone) string {
	g.lacksAnswer = g.lacksAnswer || g.postponed && known.refusal == ""
	if gone != nil {
		return model.NotKnown
	}
	return cmp.Or(known.refusal, model.NotKnown)
}

// ask keeps the answer for the present alone. The results of searches serve for any view.
func (b *Broker) ask(g *group, node string, gone model.Gone) string {
	hasAsker := b.chooseAsker(g)
	if !hasAsker {
		return "" // all members have their claims
	}
	known, said := g.byNode[node], b.judge(g.cycle, node, gone, nil)
	if said.status.Code() == fwk.Pending {
		return g.refuseForNow(known, gone)
	}
	given := answer{
		epoch: b.epoch, sweep: g.sweep, releasedIn: known.releasedIn,
		isAboutDevices: said.isAboutDevices, isPassing: said.isPassing,
	}
	if !said.status.IsSuccess() {
		given.refusal = cmp.Or(refusals[said.status.Plugin()], "unable to provide its volumes or devices")
	}
	if said.status.Code() == fwk.Error && !g.warned {
		g.warned = true
		b.Log.Warn("cannot judge a node for a pod's volumes or devices",
			"pod", g.asker.set.key, "node", node, "error", said.status.AsError())
	}
	if gone != nil && given.refusal == "" {
		return ""
	}
	b.budget.progressed = b.budget.progressed || known.sweep != g.sweep
	if given.refusal != "" && !given.isPassing && (known.refusal == "" || known.isPassing || known.sweep != g.sweep) {
		b.refusals = append(b.refusals, refusal{g, node, b.epoch})
	}
	g.byNode[node] = given
	return given.refusal
}

// chooseAsker reports whether a group has a member that can stand for it.
func (b *Broker) chooseAsker(g *group) bool {
	if g.asker != nil && g.cycle.epoch == b.epoch {
		return true
	}
	for o := range g.members {
		if o.set.taken == nil && o.set.unready == nil {
			g.asker, g.cycle = o, b.begin(o)
			return true
		}
	}
	return false
}
