package share

import (
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/policy/entitlement"
	"github.com/allot-scheduler/allot/internal/resource"
)

// Ideals is the ideal allocation, which [entitlement.Demand.Allocate] defines.
type Ideals struct {
	wants
	balances bool
	tree     mirror[[]demand] // by resource
	total    resource.Vector
}

// demand is what a queue has and wants of one resource.
type demand struct {
	used, wanted int64
	protected    int64 // the use of the subtree's leaves that give nothing up
	*children          // nil for a leaf
}

// children is the same for a parent's children. Those with a guarantee are served first, in proportion to it.
type children struct {
	used, protected    int64
	guaranteed, others entitlement.Division
}

// Update follows the changes since the last update, and returns its work.
func (x *Ideals) Update() (work int) {
	s := x.state
	x.tree.follow(s, x.refresh)
	// Other schedulers' tasks take resources that no queue can be given.
	x.total = s.Capacity.Sub(s.Used.Sub(s.Queues.Root.Placed()))
	for i, id := range x.tree.ids {
		if id == resource.Pods {
			continue
		}
		for _, parent := range x.tree.parents {
			ideal, c := x.idealOf(parent, i), x.demandsOf(parent)[i].children
			c.guaranteed.Divide(ideal - c.others.Least())
			c.others.Divide(ideal - c.guaranteed.Shared())
		}
		work += workPerIdeal * s.Queues.LeavesWithJobs
	}
	return work + s.Queues.Root.JobsBelow
}

func (x *Ideals) demandsOf(n *node[[]demand]) []demand {
	if n.record == nil {
		n.record = make([]demand, len(x.tree.ids))
		for i := 0; i < len(n.record) && !n.queue.IsLeaf(); i++ {
			n.record[i].children = &children{}
		}
	}
	return n.record
}

func (x *Ideals) refresh(n *node[[]demand]) {
	q, demands := n.queue, x.demandsOf(n)
	var wanted resource.Vector
	if q.IsLeaf() {
		wanted = x.wantedIn(q)
	}
	for i, id := range x.tree.ids {
		before, now := demands[i], &demands[i]
		most := x.describe(now, q, id, wanted.Get(id))
		if n.parent != nil {
			siblings := x.demandsOf(n.parent)[i].children
			siblings.used += now.used - before.used
			siblings.protected += now.protected - before.protected
			siblings.set(n.number, partyOf(now, q, id, most))
		}
	}
}

// describe brings a queue's demand up to date, and returns the most that it could be given.
func (x *Ideals) describe(d *demand, q *state.Queue, id resource.ID, wanted int64) (most int64) {
	if c := d.children; c != nil {
		d.used, d.protected = c.used, c.protected
		return min(c.guaranteed.Most()+c.others.Most(), resource.MaxTotal-1)
	}
	*d = demand{used: q.Used.Get(id), wanted: wanted}
	if q.Settings.Preemption.Protected {
		d.protected = d.used
	}
	most = min(d.used+wanted, resource.MaxTotal)
	if guarantee, _ := q.Guarantee.Get(id); !x.balances {
		most = min(most, max(d.used, guarantee))
	}
	return most
}

func partyOf(d *demand, q *state.Queue, id resource.ID, most int64) entitlement.Party {
	guarantee, _ := q.Guarantee.Get(id)
	if maximum, capped := q.Maximum.Get(id); capped {
		most = min(most, maximum)
	}
	least := max(min(d.used, guarantee), d.protected)
	return entitlement.Party{Weight: float64(guarantee), Minimum: least, Maximum: max(most, least)}
}

func (c *children) set(number int, p entitlement.Party) {
	var guaranteed, other entitlement.Party
	switch {
	case p.Maximum == 0:
	case p.Weight > 0:
		guaranteed = p
	default:
		other = entitlement.Party{Weight: 1, Minimum: p.Minimum, Maximum: p.Maximum}
	}
	c.guaranteed.Set(number, guaranteed)
	c.others.Set(number, other)
}

func (x *Ideals) idealOf(n *node[[]demand], i int) int64 {
	if n.parent == nil {
		return x.total.Get(x.tree.ids[i])
	}
	siblings := n.parent.record[i].children
	return siblings.guaranteed.Share(n.number) + siblings.others.Share(n.number)
}

// Of returns the ideal of a leaf that has jobs, in the resources that it shares on.
func (x *Ideals) Of(leaf *state.Queue) resource.Limit { return x.limitOf(leaf, x.idealOf) }

// Protected is Of, but never below what the leaf wants of its guarantee.
func (x *Ideals) Protected(leaf *state.Queue) resource.Limit {
	return x.limitOf(leaf, func(n *node[[]demand], i int) int64 {
		guarantee, _ := leaf.Guarantee.Get(x.tree.ids[i])
		return max(x.idealOf(n, i), min(n.record[i].used+n.record[i].wanted, guarantee))
	})
}

func (x *Ideals) limitOf(leaf *state.Queue, amountOf func(n *node[[]demand], i int) int64) resource.Limit {
	n, ids := x.tree.of(leaf), x.tree.ids
	return resource.LimitOf(len(ids), func(i int) (resource.ID, int64, bool) {
		if id := ids[i]; id != resource.Pods && leaf.ShareOn.Has(id) {
			return id, amountOf(n, i), true
		}
		return 0, 0, false
	})
}
