package state

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/policy/entitlement"
	"github.com/allot-scheduler/allot/internal/resource"
)

// fairShares is a queue's part in the instantaneous fair shares. A parent divides anew only when one of its children
// has come to have a runnable job, or no longer has.
type fairShares struct {
	number  int  // among its parent's children
	isParty bool // to its parent's divisions

	// These are a parent's.
	divisions []division
	basis     Generations // in which all children were last looked at
	dividedIn uint64      // the generation of usage
	lookedAt  uint64      // the revision up to which the changed children have been
}

type division struct {
	entitlement.Division
	id resource.ID
}

// FairShare returns what a queue with a runnable job is due among all such queues: its instantaneous fair share. It
// names the resources that the queue's ancestors all share on.
func (c *Cluster) FairShare(q *Queue) resource.Limit {
	if q.Parent == nil {
		return c.Capacity.Limit()
	}
	c.divideShare(q.Parent)
	divisions := q.Parent.divisions
	return resource.LimitOf(len(divisions), func(i int) (resource.ID, int64, bool) {
		return divisions[i].id, divisions[i].Share(q.number), true
	})
}

// FairShareIn is FairShare for one resource.
func (c *Cluster) FairShareIn(q *Queue, id resource.ID) (share int64, isShared bool) {
	if q.Parent == nil {
		return c.Capacity.Get(id), c.Capacity.Get(id) > 0
	}
	c.divideShare(q.Parent)
	for i := range q.Parent.divisions {
		if d := &q.Parent.divisions[i]; d.id == id {
			return d.Share(q.number), true
		}
	}
	return 0, false
}

func (c *Cluster) divideShare(parent *Queue) {
	if parent.dividedIn == c.Generation.Usage && parent.basis.Nodes == c.Generation.Nodes {
		return
	}
	parent.dividedIn = c.Generation.Usage
	children := parent.ChangedSince(parent.lookedAt)
	basis := Generations{Nodes: c.Generation.Nodes, Tree: c.Generation.Tree, Caps: c.Generation.Caps}
	if parent.basis.Nodes != basis.Nodes || parent.basis.Tree != basis.Tree {
		c.resetDivisions(parent)
	}
	if parent.basis != basis {
		children = slices.Values(parent.Children)
	}
	for child := range children {
		c.setParty(child, child.HasRunnableJob())
	}
	parent.basis, parent.lookedAt = basis, parent.Revision
	share := c.Capacity
	if parent.Parent != nil {
		share = c.FairShare(parent).Vector()
	}
	for i := range parent.divisions {
		parent.divisions[i].Divide(share.Get(parent.divisions[i].id))
	}
}

func (c *Cluster) resetDivisions(parent *Queue) {
	parent.divisions = nil
	for id := range c.FairShare(parent).All() {
		if parent.ShareOn.Has(id) {
			parent.divisions = append(parent.divisions, division{id: id})
		}
	}
	for i, child := range parent.Children {
		child.number, child.isParty = i, false
	}
}

func (c *Cluster) setParty(child *Queue, isParty bool) {
	if child.isParty == isParty {
		return
	}
	child.isParty = isParty
	for i := range child.Parent.divisions {
		d := &child.Parent.divisions[i]
		var party entitlement.Party
		if isParty {
			party = child.Bounds.PartyTo(c.Names.Name(d.id))
		}
		d.Set(child.number, party)
	}
}
