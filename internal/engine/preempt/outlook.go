package preempt

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/fit"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/pending"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// Most of a backlog is in queues that have all that they are entitled to. So a rule first judges a class as a whole,
// and its batches are considered only if that leaves the matter open.

// outlook is what a rule can tell of all units of a class. The zero outlook leaves the matter open.
type outlook struct {
	// isSettled is set if none of them is eligible. They may yet be starved, below an entitlement that is too small.
	isSettled, isStarved bool
	// isLasting is set if none is eligible or starved until the leaf, or a queue above it that has a guarantee,
	// changes.
	isLasting bool
	// side is the queue whose reservations could be firm against them, if they come as far as that test.
	side *state.Queue
}

var settledForGood = outlook{isSettled: true, isLasting: true}

func (en *entitlements) outlookOf(c *pending.Class, r *rule) outlook {
	if c.Borrows || slices.ContainsFunc(c.Shapes, func(s *fit.Shape) bool { return !s.MayPreempt }) {
		return settledForGood
	}
	return r.outlook(en, c)
}

func (*entitlements) outlookAsDaemon(c *pending.Class) outlook {
	if c.Shapes[0].Daemon {
		return outlook{}
	}
	return settledForGood
}

func (en *entitlements) outlookWithin(c *pending.Class) outlook {
	if en.mayPreemptWithin(c.Path.Leaf) {
		return outlook{}
	}
	return settledForGood
}

func (en *entitlements) outlookForFairShare(c *pending.Class) outlook {
	if en.Policy.Preemption.PerJob {
		return outlook{}
	}
	leaf := c.Path.Leaf
	if !leaf.HasRunnableJob() {
		return outlook{isSettled: true}
	}
	return outlookToReclaim(c, leaf, func(id resource.ID) (int64, bool) {
		share, isCounted := en.countedShareIn(leaf, id)
		return scale(share, leaf.Settings.Preemption.FairShareThreshold), isCounted
	})
}

func (en *entitlements) outlookForGuarantee(c *pending.Class) outlook {
	q := en.guarantorOf(c.Path.Leaf, c.Ask.Used)
	o := outlookToReclaim(c, q, en.guaranteeOf(q).Get)
	o.isLasting = o.isSettled && !o.isStarved
	return o
}

// outlookForCapacity first goes by the most that the ideal could be, whatever the other queues want.
func (en *entitlements) outlookForCapacity(c *pending.Class) outlook {
	leaf, ideal := c.Path.Leaf, en.idealsOf(model.ForCapacity).Of(c.Path.Leaf)
	due := whereGuaranteed(leaf, ideal, c.Ask.Used)
	atMost := due.Raised(leaf.Used.Max(leaf.Guarantee.Vector()))
	if o := outlookToReclaim(c, leaf, atMost.Get); o.isSettled && !o.isStarved {
		o.isLasting = leaf.Parent != nil
		return o
	}
	return outlookToReclaim(c, leaf, due.Get)
}

func (en *entitlements) outlookForBalance(c *pending.Class) outlook {
	leaf := c.Path.Leaf
	return outlookToReclaim(c, leaf, whereGuaranteed(leaf, en.idealsOf(model.ForBalance).Of(leaf), c.Ask.Used).Get)
}

// outlookToReclaim is settled if what a class asks for would take a queue beyond what it is due.
func outlookToReclaim(c *pending.Class, q *state.Queue, dueOf func(resource.ID) (due int64, isNamed bool)) outlook {
	namesAny, exceeds := false, false
	for id, asked := range c.Ask.Used.All() {
		due, isNamed := dueOf(id)
		if !isNamed {
			continue
		}
		room := due - q.RemainingOf(id)
		if room <= 0 {
			return outlook{isSettled: true, side: q}
		}
		namesAny, exceeds = true, exceeds || asked > room
	}
	if exceeds {
		return outlook{isSettled: true, isStarved: true, side: q}
	}
	return outlook{isSettled: !namesAny}
}

// outlookMixed is settled if the leaf has no lower task, or if the reclaim has no entitlement to go by.
func (en *entitlements) outlookMixed(c *pending.Class, reclaim *rule) outlook {
	leaf := c.Path.Leaf
	if en.lowerUseIn(leaf, leaf.Priorities.Highest()).Largest() == 0 {
		return settledForGood
	}
	if o := reclaim.outlook(en, c); o.isSettled && o.side == nil {
		return o
	}
	return outlook{}
}

// guarantorOf returns the queue whose guarantee counts for what is asked in a leaf. That is the nearest which names any
// of it or, beside fair shares, the leaf.
func (e *env) guarantorOf(leaf *state.Queue, asks resource.Vector) *state.Queue {
	q := leaf
	for e.reclaims(policy.ReclaimGuarantee) && q.Parent != nil && !q.Guarantee.NamesAny(asks) {
		q = q.Parent
	}
	return q
}
