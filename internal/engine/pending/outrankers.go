package pending

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/side"
	"github.com/allot-scheduler/allot/internal/engine/state"
)

// guaranteed is the classes that draw on the guarantee of some queue above them. In a busy cluster few do, since those
// are served first.
type guaranteed struct {
	classes side.Set[*Class]
	// hadRoom tells, by queue, whether its use was below its guarantee in some resource at the last look.
	hadRoom  side.Table[bool]
	lookedAt uint64 // the revision of the root
}

// follow looks at the queues of a subtree that have changed or, below a guarantee that has, at all.
func (g *guaranteed) follow(o *Order, q *state.Queue, isAffected bool) {
	if q.Parent != nil {
		hadRoom, hasRoom := g.hadRoom.Of(q.ID), !q.Used.Covers(q.Guarantee.Vector())
		isAffected = isAffected || *hadRoom || hasRoom
		*hadRoom = hasRoom
	}
	if q.IsLeaf() {
		for _, c := range o.ClassesIn(q) {
			g.classes.Put(c.ID, c, c.drawsOnSomeGuarantee())
		}
		return
	}
	children := q.ChangedSince(g.lookedAt)
	if isAffected {
		children = slices.Values(q.Children)
	}
	for child := range children {
		g.follow(o, child, isAffected)
	}
}

func (c *Class) drawsOnSomeGuarantee() bool {
	for q := c.Path.Leaf; q.Parent != nil; q = q.Parent {
		if q.Guarantee.NamesAny(c.Ask.Used) && unmetGuarantee(q, &c.Ask.Used, 1) < 1 {
			return true
		}
	}
	return false
}

// MayBeOutranked is quick, and false only if no unit outranks an entry.
func (p *Pending) MayBeOutranked(e *Entry) bool {
	if p.hasRanksAbove(e.Priority) {
		return true
	}
	// Only a guarantee is left, which is no right over a unit that has one too.
	return p.state.Queues.HasGuarantees && !e.Class().drawsOnAllGuarantees()
}

// drawsOnAllGuarantees reports whether the class is due something at every level above it.
func (c *Class) drawsOnAllGuarantees() bool {
	due := nothingDue
	for q := c.Path.Leaf; q.Parent != nil; q = q.Parent {
		due = dueIn(q, &c.Ask.Used, due)
		if due.unmet >= 1 {
			return false
		}
	}
	return true
}

// hasRanksAbove reports whether anything but a guarantee could rank a unit above those of some priority.
func (p *Pending) hasRanksAbove(priority int32) bool {
	return p.hasOtherRanks() || p.replacements > 0 || p.state.Priorities.Highest() > priority
}

// hasOtherRanks reports whether a unit may be ranked above or below its own priority.
func (p *Pending) hasOtherRanks() bool {
	return p.state.Queues.ShiftsPriorities || p.state.Controls.HasQueueNice()
}

// Outrankers returns, in no particular order, the classes that could outrank some unit of a given priority or more.
func (p *Pending) Outrankers(priority int32) (classes []*Class) {
	g, root := &p.guaranteed, p.state.Queues.Root
	if p.state.Queues.HasGuarantees {
		g.follow(p.Order, root, false)
		g.lookedAt = root.Revision
	}
	if !p.hasRanksAbove(priority) {
		return slices.Clone(g.classes.Values)
	}
	for _, c := range p.Classes.Values {
		isHigher := c.Head().Priority > priority || c.FirstBatch().Job.Priorities.Highest() > priority
		if isHigher || c.IsReplacement || p.hasOtherRanks() || g.classes.Has(c.ID) {
			classes = append(classes, c)
		}
	}
	return classes
}
