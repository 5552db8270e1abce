package share

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/entitlement"
	"github.com/allot-scheduler/allot/internal/resource"
)

// MaxMin is the max-min fair shares, which [entitlement.Usable.ShareOut] defines.
type MaxMin struct {
	wants
	tree    mirror[usable]
	trimmed []*node[usable] // the leaves that have lost requests since the last update began
}

// usable is what a queue uses, and what more it could use.
type usable struct {
	isActive bool // it has a runnable job
	// work is that of the subtree, and workBelow that of a parent's children.
	work, workBelow int
	parties         []entitlement.Party // by resource, before its use caps them

	// These are a leaf's. Of its requests, only those that fit its share are kept.
	used, maxWaiting resource.Vector
	all, kept        []requests
	mayMakeRoom      bool

	// columns is a parent's, by resource.
	columns []column
}

// column is how a parent divides one resource.
type column struct {
	isShared bool // by the parent and all above it
	shares   entitlement.Division
	// totals has what each child can use as the maximum of its party.
	totals entitlement.Division
	sizes  []size // by child, side by side, since each division looks at them all
}

// size is what a leaf's largest request depends on in one resource, besides the leaf's share.
type size struct {
	largest int64
	// beside is the use that the request must fit beside.
	beside int64
}

// Update follows the changes since the last update, and returns its work.
func (x *MaxMin) Update() (work int) {
	x.tree.follow(x.state, x.refresh)
	for _, leaf := range x.trimmed {
		// The tree may have been built anew.
		if x.tree.of(leaf.queue) == leaf {
			x.keep(leaf, leaf.record.all)
		}
	}
	x.trimmed = nil
	for division := 1; ; division++ {
		x.divide()
		// Without the worst leaf's requests, the shares may grow enough for those of the others.
		worst, excess := x.findWorst()
		switch {
		case worst == nil || division > entitlement.MaxDivisions:
			return x.tree.of(x.state.Queues.Root).record.work
		case division < entitlement.MaxDivisions:
			x.trim([]*node[usable]{worst}, func(size float64) bool { return size >= excess })
		default:
			x.trim(x.findOversized(), func(size float64) bool { return size > 1 })
		}
	}
}

// Of returns a queue's share as of the last update.
func (x *MaxMin) Of(q *state.Queue) (share resource.Vector) {
	n := x.tree.of(q)
	for i, id := range x.tree.ids {
		if amount, isShared := x.shareOf(n, i); isShared {
			share = share.With(id, amount)
		}
	}
	return share
}

// In is Of for one resource.
func (x *MaxMin) In(q *state.Queue, id resource.ID) int64 {
	if i := slices.Index(x.tree.ids, id); i >= 0 {
		if amount, isShared := x.shareOf(x.tree.of(q), i); isShared {
			return amount
		}
	}
	return 0
}

func (x *MaxMin) shareOf(n *node[usable], i int) (share int64, isShared bool) {
	if n.parent == nil {
		return x.state.Capacity.Get(x.tree.ids[i]), true
	}
	c := &n.parent.record.columns[i]
	return c.shares.Share(n.number), c.isShared
}

func (x *MaxMin) columnsOf(parent *node[usable]) []column {
	if u := &parent.record; u.columns == nil {
		u.columns = make([]column, len(x.tree.ids))
		for i, id := range x.tree.ids {
			isShared := parent.queue.ShareOn.Has(id) && (parent.parent == nil || x.columnsOf(parent.parent)[i].isShared)
			u.columns[i] = column{isShared: isShared, sizes: make([]size, len(parent.children))}
		}
	}
	return parent.record.columns
}

func (x *MaxMin) refresh(n *node[usable]) {
	q, u := n.queue, &n.record
	workBefore := u.work
	u.isActive, u.work, u.all = q.Parent == nil || q.HasRunnableJob(), 0, nil
	if u.isActive {
		u.work = workPerMaxMin + u.workBelow
	}
	if q.IsLeaf() && u.isActive {
		x.describe(q, u)
	}
	u.kept = u.all
	if n.parent != nil {
		n.parent.record.workBelow += u.work - workBefore
		x.enter(n)
	}
}

func (x *MaxMin) describe(leaf *state.Queue, u *usable) {
	all, shapes := x.requestsIn(leaf)
	u.used, u.all = leaf.Used, all
	if len(all) == 0 {
		return
	}
	u.mayMakeRoom = x.state.Policy.Preemption.Within == policy.PriorityFirst && mayMakeRoom(leaf)
	maxWaiting, work := x.clampToNodes(leaf, shapes, x.wantedIn(leaf))
	u.maxWaiting, u.work = maxWaiting, u.work+work+len(leaf.Jobs)
}

// enter gives a queue its terms in its parent's divisions.
func (x *MaxMin) enter(n *node[usable]) {
	q, u, columns := n.queue, &n.record, x.columnsOf(n.parent)
	for i := len(u.parties); i < len(columns) && u.isActive; i++ {
		u.parties = append(u.parties, q.Bounds.PartyTo(x.state.Names.Name(x.tree.ids[i])))
	}
	for i := range columns {
		var party entitlement.Party
		var total int64
		var its size
		if u.isActive {
			party = u.parties[i]
			total, its = x.totalOf(n, i)
		}
		if q.Parent.Settings.ShareBy == policy.ShareByWeight {
			party.Maximum = min(party.Maximum, total)
		}
		if party.Maximum == 0 {
			party = entitlement.Party{}
		}
		c := &columns[i]
		c.sizes[n.number] = its
		c.shares.Set(n.number, party)
		if n.parent.parent != nil {
			c.totals.Set(n.number, entitlement.Party{Minimum: total, Maximum: total})
		}
	}
}

// totalOf returns what an active queue can use of a resource and, for a leaf, the size of its requests.
func (x *MaxMin) totalOf(n *node[usable], i int) (total int64, its size) {
	u, id := &n.record, x.tree.ids[i]
	if n.queue.IsLeaf() {
		for k := range u.kept {
			total = min(total+min(u.kept[k].sum.Get(id), resource.MaxTotal), u.maxWaiting.Get(id))
			its = u.sizeOf(id, max(its.largest, u.kept[k].each.Get(id)))
		}
		total = min(total+u.used.Get(id), resource.MaxTotal-1)
	} else {
		total = x.columnsOf(n)[i].totals.Most()
	}
	if maximum, capped := n.queue.Maximum.Get(id); capped {
		total = min(total, maximum)
	}
	return total, its
}

func (u *usable) sizeOf(id resource.ID, amount int64) size {
	switch {
	case id == resource.Pods:
		return size{}
	case u.mayMakeRoom:
		return size{largest: amount}
	}
	return size{amount, u.used.Get(id)}
}

// needed returns how much of a share the leaf needs for its request. Where the leaf has its share already, the request
// counts alone: nothing is left there to pass on, and the share may yet grow.
func (s size) needed(share int64) int64 {
	if s.largest > 0 && s.beside < share {
		return s.largest + s.beside
	}
	return s.largest
}

func (x *MaxMin) divide() {
	for _, parent := range x.tree.parents {
		columns := x.columnsOf(parent)
		for i := range columns {
			if share, _ := x.shareOf(parent, i); columns[i].isShared {
				columns[i].shares.Divide(share)
			}
		}
	}
}
