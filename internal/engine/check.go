package engine

import (
	"github.com/allot-scheduler/allot/internal/engine/topology"
	"github.com/allot-scheduler/allot/internal/resource"
)

// The check is the one question: may this unit start here, now? Whatever can stop a task belongs in one of its two
// halves, checkLimits and checkNode, which change nothing. Searches and wake-ups may ask a half to save work, but only
// try, which asks both, starts anything.

// claim is what a whole unit would add to its accounts.
type claim struct {
	use
	largest resource.Vector // of any one task
}

// checkLimits is the half that does not depend on the node. With a fixed limit that refuses, it returns the account.
// It tests the lasting obstacles first, since those are the ones that a user should hear of.
func (e *Engine) checkLimits(p *payer, c *claim, opensJob, nodesWaived bool) (Reason, *account) {
	if id, stops := p.leaf.largestTask.Stops(resource.Vector{}, c.largest); stops {
		bound, _ := p.leaf.largestTask.Get(id)
		return Reason{Kind: TaskTooLarge, Resource: id, Bound: bound, Detail: p.leaf.path}, &p.leaf.account
	}
	for _, a := range p.accounts {
		if id, stops := a.maximum.Stops(a.used, c.used); stops {
			reason := Reason{Kind: QueueFull, Resource: id, Detail: a.queue.path, User: a.user, Group: a.group}
			if never, tooLarge := a.maximum.Stops(resource.Vector{}, c.used); tooLarge {
				reason.Kind, reason.Resource = TooLarge, never
			}
			reason.Bound, _ = a.maximum.Get(reason.Resource)
			return reason, a
		}
		if opensJob && a.isFullOfJobs() {
			return Reason{Kind: JobsFull, Bound: int64(a.maxJobs), Detail: a.queue.path, User: a.user, Group: a.group}, a
		}
	}
	if reason := e.checkDrivers(p, c, nodesWaived); reason.refuses() {
		return reason, nil
	}
	return e.checkUserShare(p), nil
}

// checkClass is checkLimits for any unit of a class.
func (e *Engine) checkClass(c *class) (Reason, *account) {
	return e.checkLimits(c.id.payer, &c.claim, c.id.opensJob, false)
}

var ruleReasons = [...]ReasonKind{
	topology.Affinity:     Affinity,
	topology.AntiAffinity: AntiAffinity,
	topology.Repelled:     Repelled,
	topology.Spread:       Spread,
	topology.Exclusive:    Exclusive,
}

// checkNode is the other half. The rules between tasks come last, and a reason of theirs means that the node is
// otherwise fit.
func checkNode(s *shape, n *node) Reason {
	if answer := s.filter.refuses(n); answer != "" {
		return Reason{Kind: Filtered, Detail: answer}
	}
	if !s.reaches(n) {
		return Reason{Kind: Filtered, Detail: "not among those that it prefers"}
	}
	if id, short := n.free.Lacks(s.request); short {
		return Reason{Kind: NoRoom, Resource: id}
	}
	if kind, key := s.checks.Refuse(n.slot); kind != 0 {
		return Reason{Kind: ruleReasons[kind], Detail: key}
	}
	return Reason{}
}
