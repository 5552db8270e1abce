package engine

import (
	"cmp"
	"maps"
	"slices"

	. "github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/resource"
)

// togetherness is a gang's wish or need to be within one domain, which is fixed if some of it is placed already.
type togetherness struct {
	TopologyRequest
	domain   string
	anchored bool
}

func (t *togetherness) isNeeded() bool { return t.Key != "" && !t.Preferred }

func togethernessOf(t *task) togetherness {
	if t.Topology.Key == "" {
		return togetherness{}
	}
	for _, member := range t.job.onNodes {
		if domain, labelled := member.node.Traits.Labels[t.Topology.Key]; labelled && member.Gang && !member.isTerminating() {
			return togetherness{t.Topology, domain, true}
		}
	}
	return togetherness{TopologyRequest: t.Topology}
}

// scope is the nodes that a search may use. Nil is all.
type scope []*node

var everywhere = []scope{nil}

func (e *Engine) nodesIn(s scope) []*node {
	if s == nil {
		return e.slots
	}
	return s
}

// scopesFor returns the scopes in which to try a unit. Only a start follows a wish: it is not worth a victim or a wait.
// The domain that has least free comes first, which leaves the roomy ones for larger gangs.
func (e *Engine) scopesFor(n *need, isStart bool) (scopes []scope) {
	together := n.shapes[0].together
	if together.Key == "" || together.Preferred && !isStart {
		return everywhere
	}
	domains, free := map[string]scope{}, map[string]resource.Vector{}
	for _, node := range e.slots {
		if node == nil {
			continue
		}
		if domain, labelled := node.Traits.Labels[together.Key]; labelled && (!together.anchored || domain == together.domain) {
			domains[domain], free[domain] = append(domains[domain], node), free[domain].Add(node.free)
		}
	}
	asked := measure{&nothingNamed, new(n.request.With(resource.Pods, 0)), nil}
	for _, domain := range slices.SortedFunc(maps.Keys(domains), func(a, b string) int {
		return cmp.Or(cmp.Compare(dominantShare(free[a], asked), dominantShare(free[b], asked)), cmp.Compare(a, b))
	}) {
		if !isStart || free[domain].Covers(n.request) {
			scopes = append(scopes, domains[domain])
		}
	}
	if isStart {
		scopes = n.avoidedLast(scopes)
	}
	if together.Preferred {
		scopes = append(scopes, nil)
	}
	return scopes
}

// allows reports whether a gang may have two nodes, which may be the same.
func (t *togetherness) allows(a, b *node) bool {
	if !t.isNeeded() {
		return true
	}
	domain, labelled := a.Traits.Labels[t.Key]
	other, alsoLabelled := b.Traits.Labels[t.Key]
	return labelled && alsoLabelled && domain == other && (!t.anchored || domain == t.domain)
}
