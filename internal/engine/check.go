package engine

import (
	"cmp"

	"github.com/allot-scheduler/allot/internal/engine/affinity"
	. "github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/resource"
)

// The check is the one question: may this unit start here? Whatever can stop a task belongs in one of its two halves,
// checkLimits and checkNode, which change nothing. Searches and wake-ups may ask a half to save work, but only try,
// which asks both, starts or plans anything.

// ask is what a whole unit would add to its accounts.
type ask struct {
	use
	largest resource.Vector // of any one task
}

// terms is how the question is put. The zero terms are those of an ordinary start.
type terms struct {
	when  affinity.When
	waive waiver
	// on names the nodes. Without it each task gets its best.
	on []spot
}

type waiver uint8

const (
	waiveNodes    waiver = 1 << iota // for demand
	waiveCrowding                    // the drivers' share may depend on free room, which a holder or a claimant cannot wait for
	waiveGates                       // a plan has passed them when it was made
	waiveQueueUse                    // victims could make room under a queue's maximum
	waiveUserUse                     // and under a user's or a group's
)

func (t *terms) waives(w waiver) bool { return t.waive&w != 0 }

// checkLimits is the half that does not depend on the node. With a fixed limit that refuses, it returns the account.
// It tests the lasting obstacles first, since those are the ones that a user should hear of.
func (e *Engine) checkLimits(p *payer, c *ask, opensJob bool, terms terms) (Reason, *account) {
	if id, stops := p.leaf.largestTask.Stops(resource.Vector{}, c.largest); stops {
		bound, _ := p.leaf.largestTask.Get(id)
		return Reason{Kind: TaskTooLarge, Resource: id, Bound: bound, Detail: p.leaf.path}, &p.leaf.account
	}
	for _, a := range p.accounts {
		if reason := a.checkMaximum(&c.used, &terms); reason.Refuses() {
			return reason, a
		}
		if opensJob && (a.isFullOfJobs() || terms.when == now && a.runningJobs+a.heldJobs >= a.maxJobs) {
			return Reason{Kind: JobsFull, Bound: int64(a.maxJobs), Detail: a.queue.path, User: a.user, Group: a.group, Reserved: !a.isFullOfJobs()}, a
		}
	}
	if terms.waives(waiveGates) {
		return Reason{}, nil
	}
	if reason := e.checkDrivers(p, c, terms.waives(waiveNodes|waiveCrowding) || terms.when == later); reason.Refuses() {
		return reason, nil
	}
	return e.checkUserShare(p, &c.used), nil
}

func (a *account) checkMaximum(request *resource.Vector, terms *terms) Reason {
	if a.maximum.IsUnlimited() {
		return Reason{}
	}
	reason := Reason{Kind: TooLarge, Detail: a.queue.path, User: a.user, Group: a.group}
	id, stops := a.maximum.Stops(resource.Vector{}, *request)
	if waived := terms.waives([...]waiver{waiveUserUse, waiveQueueUse}[index(a.holder == holder{})]); !stops && !waived {
		if id, stops = a.maximum.Stops(a.load(terms.when), *request); stops {
			_, isFull := a.maximum.Stops(a.placed(), *request)
			reason.Kind, reason.Reserved = QueueFull, !isFull
		}
	}
	if !stops {
		return Reason{}
	}
	reason.Resource = id
	reason.Bound, _ = a.maximum.Get(id)
	return reason
}

// checkClass is checkLimits for an ordinary start of any unit of a class.
func (e *Engine) checkClass(c *class) (Reason, *account) {
	return e.checkLimits(c.id.payer, &c.ask, c.id.opensJob, terms{})
}

var ruleReasons = [...]ReasonKind{
	affinity.Affinity:     Affinity,
	affinity.AntiAffinity: AntiAffinity,
	affinity.Repelled:     Repelled,
	affinity.Spread:       Spread,
	affinity.Exclusive:    Exclusive,
}

// checkNode is the other half. What depends on other tasks' places comes last, and such a reason means that the node
// has the room.
func checkNode(s *shape, n *node, when affinity.When) Reason {
	if reason := checkTraits(s, n); reason.Refuses() {
		return reason
	}
	if when == later {
		if id, short := n.spare.Lacks(s.request); short {
			return Reason{Kind: Insufficient, Resource: id}
		}
	} else if !resource.Fits(&s.request, &n.free) {
		if id, short := n.Capacity.Sub(n.placed()).Lacks(s.request); short {
			return Reason{Kind: Insufficient, Resource: id}
		}
		return Reason{Kind: NodeReserved}
	}
	if kind, key := s.checks.Refuse(n.slot, when); kind != 0 {
		return Reason{Kind: ruleReasons[kind], Detail: key}
	}
	if when == now && s.checks.BreaksReservation(n.slot) {
		return cmp.Or(s.checkAttachments(n), Reason{Kind: BreaksReservation})
	}
	return s.checkAttachments(n)
}

// checkTraits is the part of checkNode that no task's end can change.
func checkTraits(s *shape, n *node) Reason {
	if n.slot == absent {
		return Reason{Kind: Filtered, Detail: "not in the cluster"}
	}
	if n.footing() != s.footing.owned() {
		return Reason{Kind: Filtered, Detail: "in another pool"}
	}
	if answer := s.filter.refuses(n); answer != "" {
		return Reason{Kind: Filtered, Detail: answer}
	}
	if !s.reaches(n) {
		return Reason{Kind: Filtered, Detail: "not among those that it prefers"}
	}
	return Reason{}
}
