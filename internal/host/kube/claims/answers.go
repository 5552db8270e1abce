package claims

import (
	"cmp"
	"slices"
	"strings"

	fwk "k8s.io/kube-scheduler/framework"
)

// answers is what the nodes have said to each group of alike pods.
//
// A node's yes holds until anything changes. Its no holds through reservations, which only take, so a backlog in a
// cluster without free devices is not asked about again with every start.
type answers struct {
	groups   map[string]*group // by likeness
	epoch    uint64            // counts every change
	refusals []refusal         // the oldest first
}

type group struct {
	key     string
	isNamed bool
	members map[*Set]struct{}
	byNode  map[string]answer
	warned  bool

	// The plugins are asked about one member for all.
	asker *Set
	cycle fwk.CycleState
	begun *fwk.Status
	epoch uint64
}

type answer struct {
	refusal string
	epoch   uint64
}

type refusal struct {
	group *group
	node  string
	epoch uint64
}

func (a *answers) join(n *Set, likeness string) {
	if a.groups[likeness] == nil {
		a.groups[likeness] = &group{key: likeness, isNamed: strings.HasPrefix(likeness, named), members: map[*Set]struct{}{}, byNode: map[string]answer{}}
	}
	n.group = a.groups[likeness]
	n.group.members[n] = struct{}{}
}

func (a *answers) leave(n *Set) {
	g := n.group
	if delete(g.members, n); g.asker == n {
		g.asker = nil
	}
	if len(g.members) > 0 {
		return
	}
	g.byNode, g.cycle = nil, nil
	if delete(a.groups, g.key); len(a.groups) == 0 {
		a.refusals = nil
	}
}

// forgetRefusals forgets those that were given in an epoch or since.
func (a *answers) forgetRefusals(since uint64) {
	first, _ := slices.BinarySearchFunc(a.refusals, since, func(r refusal, since uint64) int { return cmp.Compare(r.epoch, since) })
	for _, r := range a.refusals[first:] {
		delete(r.group.byNode, r.node)
	}
	a.refusals = slices.Delete(a.refusals, first, len(a.refusals))
}

func (a *answers) forgetNode(name string) {
	for _, g := range a.groups {
		delete(g.byNode, name)
	}
}

func (b *Broker) refuses(likeness, node string) string {
	g := b.groups[likeness]
	if g == nil {
		return ""
	} else if known, asked := g.byNode[node]; asked && (known.refusal != "" || known.epoch == b.epoch) {
		return known.refusal
	} else if !b.chooseAsker(g) {
		return "" // all have theirs
	}
	status := g.begun
	if status.IsSuccess() {
		status = b.judge(g.cycle, g.asker.pod, node)
	}
	text := ""
	if !status.IsSuccess() {
		text, b.refusals = cmp.Or(refusals[status.Plugin()], "unable to provide its volumes or devices"), append(b.refusals, refusal{g, node, b.epoch})
	}
	if status.Code() == fwk.Error && !g.warned {
		g.warned = true
		b.Log.Warn("cannot judge a node for a pod's volumes or devices", "pod", g.asker.key, "node", node, "error", status.AsError())
	}
	g.byNode[node] = answer{text, b.epoch}
	return text
}

// chooseAsker reports whether a group has a member that can stand for it.
func (b *Broker) chooseAsker(g *group) bool {
	if g.asker != nil && g.epoch == b.epoch {
		return true
	}
	for n := range g.members {
		if n.node == "" && n.unready == nil {
			g.asker, g.epoch = n, b.epoch
			g.cycle, g.begun = b.begin(n.pod)
			return true
		}
	}
	return false
}
