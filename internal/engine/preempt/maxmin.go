package preempt

import (
	"math"
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/fit"
	"github.com/allot-scheduler/allot/internal/engine/pending"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/entitlement"
	"github.com/allot-scheduler/allot/internal/resource"
)

// Where queues share by weight, the part of a fair share that a queue does not or cannot use is divided among the
// others. Otherwise it would stay with whoever came first.

// isMaxMin reports whether a queue's fair share depends on what other queues can use.
func isMaxMin(q *state.Queue) bool {
	return q.Parent != nil && (q.Parent.Settings.ShareBy == policy.ShareByWeight || isMaxMin(q.Parent))
}

// fairShareOf is for a queue with a runnable job. It is never less than if all queues could use their shares, so a
// queue that wants little now is told what it may grow to.
func (en *entitlements) fairShareOf(q *state.Queue) resource.Vector {
	share := en.Names.Vector(en.FairShare(q))
	if !isMaxMin(q) {
		return share
	}
	en.findMaxMinShares()
	if usable := en.usable[q]; usable != nil {
		return share.Max(en.Names.Vector(usable.Share))
	}
	return share
}

// findMaxMinShares works out all queues' shares at once. Plans change nobody's wants, so they hold for the whole step.
func (en *entitlements) findMaxMinShares() {
	if en.usable == nil {
		en.usable = map[*state.Queue]*entitlement.Usable{}
		en.describeUsable(en.state.Queues.Root).ShareOut(en.Names.Amounts(en.Capacity))
	}
}

func (en *entitlements) describeUsable(q *state.Queue) *entitlement.Usable {
	u := &entitlement.Usable{Bounds: q.Bounds}
	en.usable[q] = u
	en.work += 20
	for _, child := range q.Children {
		if child.HasRunnableJob() {
			u.Children = append(u.Children, en.describeUsable(child))
		}
	}
	if !q.IsLeaf() {
		return u
	}
	u.Used = en.Names.Amounts(q.Used)
	units, shapes := map[*pending.Class]int{}, map[*fit.Shape]bool{}
	highest := int32(math.MinInt32)
	for j := range q.Jobs {
		for c, b := range en.pending.Order.BatchesOf(j) {
			highest = max(highest, q.PriorityOf(b.Head().Priority))
			if c.Choice == 0 {
				units[c] += len(b.Entries)
			}
		}
	}
	for c, count := range units {
		entries := slices.DeleteFunc(slices.Clone(c.Head().Entries), en.isUnusable)
		if len(entries) == 0 {
			continue
		}
		// A unit counts in each pool that it may use.
		least, most := entries[0].Ask.Used, entries[0].Ask.Used
		for _, e := range entries {
			least, most = least.Min(e.Ask.Used), most.Max(e.Ask.Used)
			for _, s := range e.Shapes {
				shapes[s] = true
			}
		}
		requests := entitlement.Requests{Each: en.Names.Amounts(least), Sum: en.Names.Amounts(most.Times(count))}
		u.Waiting = append(u.Waiting, requests)
	}
	if len(u.Waiting) > 0 {
		isLower := func(t *state.Task) bool { return q.PriorityOf(t.Priority) < highest }
		evictsByPriority := en.Policy.Preemption.Within == policy.PriorityFirst
		u.MayMakeRoom = evictsByPriority && slices.ContainsFunc(q.PlacedTasks(), isLower)
		u.MaxWaiting = en.Names.Amounts(en.clampToNodes(q, shapes, en.wantedIn(q)))
	}
	return u
}

// isUnusable reports whether an entry could not start even in an empty cluster, or only as a borrower.
func (en *entitlements) isUnusable(e *pending.Entry) bool {
	terms := fit.Terms{When: state.Projected, Waive: fit.WaiveDynamicLimits | fit.WaiveUse}
	lacksNodes := func(r role) bool { return en.judge.Places(r.shape) < r.members }
	return e.Borrows || e.Spans || en.judge.CheckJobLimits(e.Job(), &e.Ask, terms).Refuses() ||
		slices.ContainsFunc(rolesOf(e), lacksNodes)
}

// clampToNodes returns as much of what a leaf wants as there is on the nodes that would take one of its shapes, were
// the other queues' tasks gone.
func (en *entitlements) clampToNodes(
	leaf *state.Queue, shapes map[*fit.Shape]bool, wanted resource.Vector,
) resource.Vector {
	var sum resource.Vector
	for n := range en.state.Nodes.Present {
		if sum.Covers(wanted) {
			break
		}
		free := n.Capacity
		for _, t := range n.Tasks {
			if t.Job == nil || t.Job.Queue == leaf {
				free = free.Sub(t.Spec.Request)
			}
		}
		for s := range shapes {
			if s.CopiesIn(free) > 0 && s.Suits(n) {
				sum = sum.Add(en.InAccounts(free, n.Assignment()))
				break
			}
		}
		en.work += 1 + (len(n.Tasks)+len(shapes))/nodesPerWork
	}
	return wanted.Min(sum)
}
