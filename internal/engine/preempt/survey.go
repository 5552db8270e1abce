package preempt

import (
	"cmp"
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/heap"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/pending"
	"github.com/allot-scheduler/allot/internal/engine/reserve"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/policy"
)

// A pass begins with a survey of the queued work. A subtree is quiet if every outlook in it is lasting, and later
// surveys leave it out until it changes. Its work still counts, so that this changes no pause.

// surveyed is what the surveys know of a queue.
type surveyed struct {
	isQuiet bool
	work    int // of its last survey, while it is quiet

	// These are a parent's.
	basis     surveyBasis
	lookedAt  uint64         // the revision up to which the changed children have been reopened
	open      []*state.Queue // the children that are not quiet, in the tree's order
	quietWork int            // of the others
}

// surveyBasis is what all outlooks depend on, besides their own queues.
type surveyBasis struct {
	tree, nodes uint64
	hasDaemons  bool
}

// survey gives the pass its eligible batches.
func (p *Planner) survey() {
	if p.reclaims(policy.ReclaimCapacity) && len(p.pending.Classes.Values) > 0 {
		p.idealsOf(model.ForCapacity) // Its work is no one leaf's.
	}
	p.work++
	p.surveyQueue(p.state.Queues.Root, false)
}

// surveyQueue reports whether a subtree is quiet. Below a guarantee, no part is quiet by itself.
func (p *Planner) surveyQueue(q *state.Queue, isBelowGuarantee bool) (isQuiet bool) {
	switch {
	case q.Parent != nil && len(q.Priorities) == 0:
		return true // Nothing is queued there.
	case q.IsLeaf():
		return p.surveyLeaf(q)
	}
	p.work += len(q.Children)
	if !isBelowGuarantee && q.Guarantee.IsUnlimited() {
		return p.surveyOpenChildren(q)
	}
	isQuiet = true
	for _, child := range q.Children {
		childIsQuiet := p.surveyQueue(child, true)
		isQuiet = isQuiet && childIsQuiet
	}
	return isQuiet
}

func (p *Planner) surveyOpenChildren(parent *state.Queue) (isQuiet bool) {
	known := p.reopenChanged(parent)
	p.work += known.quietWork
	stillOpen := known.open[:0]
	for _, child := range known.open {
		before := p.work
		if childIsQuiet := p.surveyQueue(child, false); !childIsQuiet {
			stillOpen = append(stillOpen, child)
			continue
		}
		its := p.surveys.Of(child.ID)
		its.isQuiet, its.work = true, p.work-before
		known.quietWork += its.work
	}
	known.open = stillOpen
	return len(stillOpen) == 0
}

func (p *Planner) reopenChanged(parent *state.Queue) *surveyed {
	known := p.surveys.Of(parent.ID)
	if basis := (surveyBasis{p.Generation.Tree, p.Generation.Nodes, p.judge.HasDaemons()}); known.basis != basis {
		known.basis, known.open, known.quietWork = basis, slices.Clone(parent.Children), 0
		for _, child := range parent.Children {
			p.surveys.Of(child.ID).isQuiet = false
		}
	}
	for child := range parent.ChangedSince(known.lookedAt) {
		if its := p.surveys.Of(child.ID); its.isQuiet {
			its.isQuiet = false
			known.quietWork -= its.work
			i, _ := slices.BinarySearchFunc(known.open, child, inTreeOrder)
			known.open = slices.Insert(known.open, i, child)
		}
	}
	known.lookedAt = parent.Revision
	return known
}

// inTreeOrder is for siblings.
func inTreeOrder(a, b *state.Queue) int { return cmp.Compare(a.Seq, b.Seq) }

// surveyLeaf adds a leaf's eligible batches to the pass, unless they can start without a plan.
func (p *Planner) surveyLeaf(leaf *state.Queue) (isQuiet bool) {
	rules := p.rulesToTryIn(leaf)
	if rules == 0 {
		return true
	}
	p.work += len(leaf.Jobs)
	isQuiet = true
	var batches []*pending.Batch
	for _, c := range p.pending.Order.ClassesIn(leaf) {
		p.work += c.BatchCount()
		open, isLasting := p.openRules(c, rules)
		isQuiet = isQuiet && isLasting
		if open != 0 {
			batches = p.appendEligible(batches, c, open)
		}
	}
	if len(batches) > 0 {
		p.pass.leaves = append(p.pass.leaves, heap.Of(batches, (*pending.Batch).Key))
	}
	return isQuiet
}

// openRules returns those of some rules whose outlooks leave a class open. For the others it does all that considering
// each batch would.
func (p *Planner) openRules(c *pending.Class, rules ruleSet) (open ruleSet, isLasting bool) {
	isLasting = true
	open = rules.where(func(r *rule) bool {
		o := p.outlookOf(c, r)
		isReserved := o.side != nil && p.isReservedIn(o.side)
		if isReserved {
			p.lookForFirm(c, r, o.side)
		}
		if o.isStarved {
			p.noteStarved(c, r)
		}
		isLasting = isLasting && o.isLasting && !isReserved
		return !o.isSettled
	})
	return open, isLasting
}

func (p *Planner) noteStarved(c *pending.Class, r *rule) {
	for b := range c.Batches {
		p.noteStarvedBatch(b, r)
	}
}

func (p *Planner) noteStarvedBatch(b *pending.Batch, r *rule) {
	if !isEnding(b.Job) && (!b.Class.HasLocality() || !b.Head().AwaitsLocality()) {
		p.starvedSince(b.Job, r.Rule)
	}
}

// isReservedIn remembers its last answer, since the classes of a leaf mostly ask about one queue.
func (p *Planner) isReservedIn(q *state.Queue) bool {
	if p.lastAsked != q {
		isWithin := func(r *reserve.Reservation) bool { return q.Contains(r.Entry.Class().Path.Leaf) }
		p.lastAsked, p.isReserved = q, slices.ContainsFunc(p.reservations.List, isWithin)
	}
	return p.isReserved
}

// mayMeetFirm reports whether a class could be the first in this pass to find some reservation of a queue firm.
func (p *Planner) mayMeetFirm(c *pending.Class, side *state.Queue) bool {
	for _, r := range p.reservations.List {
		its := r.Entry.Class()
		if its == c {
			break
		}
		if !side.Contains(its.Path.Leaf) {
			continue
		}
		if _, isMet := p.gathered[r]; !isMet {
			return true
		}
	}
	return false
}

// lookForFirm considers batches of a settled class all the same. The pass goes by what a firm reservation has gathered
// before any plan, and the end of such a reservation calls for another pass.
func (p *Planner) lookForFirm(c *pending.Class, r *rule, side *state.Queue) {
	for b := range c.Batches {
		if !p.mayMeetFirm(c, side) {
			return
		}
		p.considered.consider(p.entitlements, b.Head(), r)
	}
}

// appendEligible considers every open rule for every batch, since that also keeps the starvation of their jobs.
func (p *Planner) appendEligible(batches []*pending.Batch, c *pending.Class, open ruleSet) []*pending.Batch {
	before := len(batches)
	var alike refusedAlike
	for b := range c.Batches {
		if alike.holdsFor(b) {
			for r := range alike.starved.all {
				p.noteStarvedBatch(b, r)
			}
		} else {
			alike = refusedAlike{sample: b}
		}
		isEligible := false
		for r := range (open &^ alike.rules).all {
			isEligible = p.considered.consider(p.entitlements, b.Head(), r) || isEligible
			alike.note(&p.considered)
		}
		if isEligible {
			batches = append(batches, b)
			p.outcomes.Of(b.ID).pass = p.passes
		}
	}
	if len(batches) == before || c.Probe().Refuses() {
		return batches
	}
	p.passAgainAt(p.Now) // A reservation may get in first.
	p.pending.Blocked.Requeue(c)
	return batches[:before]
}

// refusedAlike is the rules under which a batch has been refused for its queue's sake, as the batches of its class and
// its rank are. In a starved queue that is most of a backlog, since the firm reservations have all that is due.
type refusedAlike struct {
	sample         *pending.Batch
	rules, starved ruleSet
}

func (a *refusedAlike) holdsFor(b *pending.Batch) bool {
	return a.rules != 0 && pending.RankAlike(a.sample, b)
}

func (a *refusedAlike) note(c *candidate) {
	if c.ineligibility.Kind != model.AtEntitlement || c.entitled == nil || c.isRankedAbove {
		return
	}
	a.rules |= setOf(c.rule)
	if c.isStarved {
		a.starved |= setOf(c.rule)
	}
}
