package preempt

import (
	"cmp"
	"maps"
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/fit"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// This file explains a search in vain. It evicts all that it may from some nodes, in a transaction that it rolls back,
// and sees why the tasks that are still in the way have stayed.

// An examination looks at so many nodes beyond one for each member, and at so many tasks under a limit.
const (
	nodesExamined = 32
	tasksExamined = 1024
)

// examination is one candidate's look at what is in its way.
type examination struct {
	selection
	victims *victims
	staying map[*state.Task]inTheWay
}

// examine returns the tasks that a candidate would need to go, and cannot evict.
func examine(c *candidate) map[*state.Task]inTheWay {
	c.lacks, c.evictsEquals, c.overshoots = c.findLacks(), c.mayEvictEquals(), c.mayOvershoot()
	x := examination{newSelection(c), &victims{candidate: c}, map[*state.Task]inTheWay{}}
	defer c.state.Txn.Rollback(c.state.Txn.Savepoint())
	defer x.deselectFrom(0)
	x.examineLimit()
	if len(x.staying) == 0 {
		x.deselectFrom(0)
		x.examineNodes()
	}
	return x.staying
}

func (x *examination) examineLimit() {
	check := func() fit.Refusal {
		return x.judge.CheckJobLimits(x.entry.Job(), &x.entry.Ask, fit.Terms{When: state.Projected})
	}
	refusal := check()
	if refusal.Kind != model.QueueFull {
		return
	}
	weights, id := map[*state.Task]float64{}, refusal.Resource
	bySeq := func(a, b *state.Job) int { return cmp.Compare(a.Seq, b.Seq) }
	for _, j := range slices.SortedFunc(refusal.Account.Jobs, bySeq) {
		for _, t := range j.PlacedTasks {
			if t.Charge.Get(id) > 0 && len(weights) < tasksExamined {
				weights[t] = partOf(t.Charge.Get(id), x.asks.Get(id))
			}
		}
	}
	staying := x.evictAll(weights)
	if check().Refuses() {
		x.staying = staying
	}
}

// examineNodes leaves a gang's victims selected, since its members draw on the protected shares together.
func (x *examination) examineNodes() {
	roles := x.entry.Roles()
	left := nodesExamined + len(x.entry.Tasks)
	for n := range x.state.Nodes.Present {
		i := slices.IndexFunc(roles, func(r fit.Role) bool { return r.Shape.Suits(n) })
		if i < 0 {
			continue
		}
		staying := x.evictAll(blocking(roles[i], n))
		for t := range blocking(roles[i], n) {
			if found, stays := staying[t]; stays {
				x.staying[t] = found
			}
		}
		if !x.entry.IsGang() {
			x.deselectFrom(0)
		}
		left--
		if left == 0 {
			return
		}
	}
}

// blocking returns the tasks that keep a node from taking as many of a role's members as it could when empty.
func blocking(role fit.Role, n *state.Node) map[*state.Task]float64 {
	s, weights := role.Shape, map[*state.Task]float64{}
	wanted := s.Request.Times(min(role.Members, s.CopiesIn(n.Capacity)))
	for id := range fit.HeadroomOn(n, n.Load(state.Projected)).Missing(wanted).All() {
		for _, t := range n.Tasks {
			if amount := t.Spec.Request.Get(id); amount > 0 {
				weights[t] = max(weights[t], partOf(amount, wanted.Get(id)))
			}
		}
	}
	if kind, _ := s.Checks.Refuse(n.Slot, state.Projected); kind != 0 {
		for _, m := range s.Checks.InTheWay(kind, n.Slot, n.Members) {
			weights[state.TaskOf(m)] = 1
		}
	}
	return weights
}

func partOf(amount, whole int64) float64 { return min(float64(amount)/float64(whole), 1) }

// evictAll selects as many of some tasks as it may, and returns the others.
func (x *examination) evictAll(weights map[*state.Task]float64) map[*state.Task]inTheWay {
	staying := map[*state.Task]inTheWay{}
	for _, t := range slices.SortedFunc(maps.Keys(weights), byID) {
		if !t.IsPlaced() || t.IsTerminating() {
			continue
		}
		if blocker := x.evictOne(t); blocker.Kind != 0 {
			staying[t] = inTheWay{blocker, weights[t]}
		}
	}
	return staying
}

// evictOne selects a task, with its job if need be, or else returns why it cannot.
func (x *examination) evictOne(t *state.Task) model.Blocker {
	if t.Job == nil && t.Spec.Daemon {
		return model.Blocker{Kind: model.BlockedByDaemon}
	}
	if t.Job == nil {
		return model.Blocker{Kind: model.BlockedByStranger}
	}
	if t.Job == x.job {
		return model.Blocker{Kind: model.BlockedByOwnJob}
	}
	v, priority := victim{first: t, borrows: t.Pool.Borrowed}, t.Priority
	kind := x.victims.blockerOf(&v, priority)
	if t.IsEssential() {
		v, priority, kind = x.victims.asWhole(t.Job)
	}
	v.cost = costOf(x.Cluster, &v) // A daemon outranks a victim by the priority in its cost.
	switch {
	case kind != 0:
		return x.describe(kind, &v, priority)
	case v.isStale():
		return x.describe(model.BlockedByPlan, &v, priority)
	case x.isProtected(&v):
		return x.protectedShare(&v)
	}
	x.add(&v)
	return model.Blocker{}
}

func (x *examination) describe(kind model.BlockerKind, v *victim, priority int32) model.Blocker {
	t, leaf := v.first, v.job().Queue
	blocker := model.Blocker{Kind: kind, Queue: leaf.Path}
	switch kind {
	case model.BlockedByOtherQueue:
		return x.outOfReach(leaf)
	case model.BlockedByRound:
		// A leaf within its ideal allocation has nothing to lose in any round.
		if x.IsReclaim() && leaf != x.leaf && x.isProtected(v) {
			return x.protectedShare(v)
		}
	case model.BlockedByPriority:
		blocker.Priority = priority
	case model.BlockedByRefusal:
		blocker.Until = t.History().NoEvictionUntil
	case model.BlockedByMinimumRun:
		blocker.Until = t.Started.Add(leaf.Settings.Preemption.MinimumRun)
	}
	return blocker
}

// outOfReach tells apart the causes for which a rule does not reach a leaf.
func (x *examination) outOfReach(leaf *state.Queue) model.Blocker {
	switch {
	case x.IsWithin():
		return model.Blocker{Kind: model.BlockedByOtherQueue, Queue: leaf.Path}
	case !x.fence.Contains(leaf):
		return model.Blocker{Kind: model.BlockedByFence, Queue: x.fence.Path}
	case x.entitled != nil:
		return model.Blocker{Kind: model.BlockedByOwnQueue, Queue: x.entitled.Path}
	}
	return model.Blocker{Kind: model.BlockedByProtectionWithin, Queue: leaf.Path}
}

// protectedShare returns the share that keeps a victim, with its figures.
func (x *examination) protectedShare(v *victim) model.Blocker {
	j, leaf := v.job(), v.job().Queue
	switch x.Rule {
	case model.ForCapacity, model.ForBalance:
		if !x.keepsDrivers(v) {
			return model.Blocker{Kind: model.BlockedByDriver, Queue: leaf.Path}
		}
		ideal := whereGuaranteed(leaf, x.idealsOf(x.Rule).Protected(leaf), v.charge())
		return x.figures(model.BlockedByIdeal, leaf, &leaf.Totals, ideal, v)
	case model.ForUserLimit:
		user := j.AccountPath.UserAccount
		return x.figures(model.BlockedByUserShare, leaf, &user.Totals, x.userShares[user].Limit(), v)
	}
	for q := leaf; !q.Contains(x.leaf); q = q.Parent {
		if !x.keepsGuarantees(v, q.Contains) {
			return x.figures(model.BlockedByGuarantee, q, &q.Totals, x.guaranteeOf(q), v)
		}
		if x.reclaims(policy.ReclaimFairShare) && x.Rule != model.ForDaemon {
			break // Beside fair shares, only a leaf's guarantee is protected.
		}
	}
	share := x.shareOf(leaf)
	if !x.Policy.Preemption.PerJob {
		return x.figures(model.BlockedByFairShare, leaf, &leaf.Totals, share.whole, v)
	}
	blocker := x.figures(model.BlockedByJobShare, leaf, &j.Totals, share.whole, v)
	blocker.Keeps = scale(blocker.Keeps, share.partOf(j))
	return blocker
}

// figures are in a resource that the share names and the victim uses, and if possible that the candidate lacks.
func (x *examination) figures(
	kind model.BlockerKind, q *state.Queue, party *state.Totals, share resource.Limit, v *victim,
) model.Blocker {
	uses := x.judgedIn(v.charge())
	for _, among := range []resource.Vector{uses.Min(x.lacks), uses.Min(x.asks), uses} {
		for id := range among.All() {
			if keeps, isNamed := share.Get(id); isNamed {
				has := party.RemainingOf(id) + party.Selected.Get(id)
				return model.Blocker{Kind: kind, Queue: q.Path, Resource: id, Uses: has, Keeps: keeps}
			}
		}
	}
	return model.Blocker{Kind: kind, Queue: q.Path}
}
