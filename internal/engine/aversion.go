package engine

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/resource"
)

// A task takes a node that it is averse to only if no other will do: in any of its pools, or in any domain of its gang.

// aversionWeight is more than the weights of all of a task's preferences.
const aversionWeight = 1 << 24

// leastAverse returns the entry by which a unit is to start: the one whose turn it is, unless that has drawbacks which the
// unit can avoid by starting in another pool.
func (e *Engine) leastAverse(u *entry) *entry {
	if len(u.entries) == 1 {
		return u
	}
	best, least := u, e.drawbacksOf(u)
	for _, other := range u.entries {
		if least.aversion == 0 && least.forReplica != crowded {
			break
		}
		if other.batch.class.borrows || other.spans {
			continue
		}
		its := e.drawbacksOf(other)
		if !its.areLessThan(least) {
			continue
		}
		if reason, _ := e.wouldStart(other.batch.class); !reason.Refuses() {
			best, least = other, its
		}
	}
	return best
}

// drawbacks is what speaks against a node, and counts across pools. Load does not, since the order of pools is the policy's.
type drawbacks struct{ aversion, forReplica int }

func (d drawbacks) areLessThan(other drawbacks) bool {
	return d.aversion < other.aversion || d.aversion == other.aversion && d.forReplica == 0 && other.forReplica == crowded
}

// drawbacksOf returns those of the best node of an entry's first task, and none if it has no node.
func (e *Engine) drawbacksOf(u *entry) (d drawbacks) {
	s := u.need().shapes[0]
	n := e.bestNode(s)
	if n == nil {
		return d
	}
	d.aversion = s.filter.aversion(n)
	if s.service != nil {
		d.forReplica = s.service.liking(n, e.nodeChoice.binPack)
	}
	return d
}

// avoidedLast moves the domains in which a gang needs nodes that it is averse to behind the others.
func (n *need) avoidedLast(domains []scope) []scope {
	var first, last []scope
	for _, domain := range domains {
		if n.needsAvoidedNodes(domain) {
			last = append(last, domain)
		} else {
			first = append(first, domain)
		}
	}
	return append(first, last...)
}

// needsAvoidedNodes is for a domain that has enough free for a unit. It reports whether that is so only with the nodes
// that the unit's first task is averse to.
func (n *need) needsAvoidedNodes(domain scope) bool {
	isAvoided := func(node *node) bool { return n.shapes[0].filter.aversion(node) > 0 }
	if !slices.ContainsFunc(domain, isAvoided) {
		return false
	}
	var free resource.Vector
	for _, node := range domain {
		if !isAvoided(node) {
			free = free.Add(node.free)
		}
	}
	return !free.Covers(n.request)
}
