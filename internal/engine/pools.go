package engine

import (
	"iter"
	"math"
	"slices"

	. "github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// Nodes know plain resources alone. Accounts know pools: what runs on a pool's node is charged under the pool's names,
// and those are resources like any other to limits, shares, claims and demand. Since the charge then depends on the node,
// a unit waits in line once for each choice of pools that it has.

// mostEntries bounds those choices for a gang of unlike members.
const mostEntries = policy.MaxPools + 1

// footing is a pool, and the terms on which a task is in it. The zero footing is for the nodes that are in none.
type footing struct {
	pool               string
	separate, borrowed bool
}

func footingOf(f policy.PoolAssignment) footing {
	if f.Pool == nil {
		return footing{}
	}
	return footing{f.Pool.Name, f.Pool.Separate, f.Borrowed}
}

func (f footing) owned() footing { return footing{f.pool, f.separate, false} }

// inAccounts returns an amount of a pool's nodes as accounts count it. A borrower's names are in no limit or entitlement.
func (e *Engine) inAccounts(amount resource.Vector, f footing) resource.Vector {
	if f.pool == "" {
		return amount
	}
	counted := amount
	if f.separate {
		counted = resource.Vector{}.With(resource.Pods, amount.Get(resource.Pods))
	}
	for id, some := range amount.With(resource.Pods, 0).All() {
		counted = counted.With(e.names.InPool(id, f.pool, f.borrowed), some)
	}
	return counted
}

// inPoolsOf returns the part of some use that is in the same pools as a charge.
func (e *Engine) inPoolsOf(used resource.Vector, charge *resource.Vector) (part resource.Vector) {
	if len(e.policy.Pools) == 0 {
		return used
	}
	for id, amount := range used.All() {
		if e.namesPoolOf(*charge, id) {
			part = part.With(id, amount)
		}
	}
	return part
}

// namesPoolOf reports whether some use has anything in the pool of a resource, or like it in none. Pods are in all.
func (e *Engine) namesPoolOf(used resource.Vector, id resource.ID) bool {
	for other := range used.All() {
		if other != resource.Pods && e.names.Pool(other) == e.names.Pool(id) {
			return true
		}
	}
	return false
}

// footingChoices returns each choice of footings for a unit's tasks. Alike members of a gang share theirs.
func (e *Engine) footingChoices(u *unit) (choices [][]footing) {
	if len(e.policy.Pools) == 0 {
		return [][]footing{nil}
	}
	choices = [][]footing{make([]footing, len(u.tasks))}
	var kinds []int // the first member of each
	for i, t := range u.tasks {
		if kind := slices.IndexFunc(kinds, func(k int) bool { return areOfAKind(u.tasks[k].Spec, t.Spec) }); kind >= 0 {
			for _, choice := range choices {
				choice[i] = choice[kinds[kind]]
			}
			continue
		}
		kinds = append(kinds, i)
		var longer [][]footing
		for _, f := range e.policy.AssignmentsFor(u.job().queue.settings, t.Spec.Confinement, t.Spec.Driver) {
			for _, choice := range choices {
				choice[i] = footingOf(f)
				longer = append(longer, slices.Clone(choice))
			}
		}
		choices = longer[:min(len(longer), mostEntries)]
	}
	return choices
}

func areOfAKind(a, b *Spec) bool {
	return a == b || a.Request.Equal(b.Request) && a.Driver == b.Driver && (a.Filter == nil) == (b.Filter == nil) &&
		(a.Filter == nil || a.Filter.Key() == b.Filter.Key())
}

// setFooting is for a task that is not charged.
func (e *Engine) setFooting(t *task, f footing) {
	if t.footing, t.charge = f, &t.Spec.Request; f.pool != "" {
		t.charge = new(e.inAccounts(t.Spec.Request, f))
	}
}

func (e *Engine) footingOn(t *task, n *node) footing {
	if t.job == nil || n.pool == nil {
		return n.footing()
	}
	return footingOf(e.policy.AssignmentOn(n.pool, t.job.queue.settings, t.Spec.Confinement))
}

func (n *node) footing() footing { return footingOf(policy.PoolAssignment{Pool: n.pool}) }

// joinPool counts a present node and its tasks in the pool that the policy has it in.
func (e *Engine) joinPool(n *node) {
	e.capacity = e.capacity.Sub(n.counted)
	n.pool = e.policy.PoolOf(n.Traits.Labels)
	n.counted = e.inAccounts(n.Capacity, n.footing())
	e.capacity = e.capacity.Add(n.counted)
	for _, t := range n.tasks {
		if f := e.footingOn(t, n); f != t.footing {
			if t.awaitedBy != nil {
				e.stopAwaiting(t)
			}
			e.countPlaced(t, -1)
			e.setFooting(t, f)
			e.countPlaced(t, 1)
			e.reorder(t.job)
			e.roomFreed(n, t.job)
		}
	}
}

func (e *Engine) countPlaced(t *task, delta int) {
	shift(&e.onNodes, t.charge, delta)
	if t.job != nil {
		e.book(t, false, delta)
		e.bookDeparture(t, delta*index(t.isLeaving()), delta*index(t.state == departing))
	}
}

// couldBeDemand reports whether a new node would serve an entry. One that is not the unit's only choice needs a pool
// whose nodes would take it, or quota in a pool that it cannot use would make it demand.
func (e *Engine) couldBeDemand(u *entry) bool {
	if u.batch.class.borrows || u.spans {
		return false
	}
	suits := func(u *entry) bool {
		return !u.batch.class.borrows && !u.spans &&
			!slices.ContainsFunc(u.need().shapes, func(s *shape) bool { return e.placesFor(s) == 0 && !e.awaitsFirstNode(u, s) })
	}
	return len(u.entries) == 1 || suits(u) || !slices.ContainsFunc(u.entries, suits)
}

// awaitsFirstNode reports whether a shape's pool has no node to judge by, and seems to be meant for it: the task names
// the pool, or its leaf has a guarantee or a maximum there of something that it asks for.
func (e *Engine) awaitsFirstNode(u *entry, s *shape) bool {
	leaf, namesPools := u.job().queue, !slices.ContainsFunc(u.entries[0].footings, func(f footing) bool { return f.pool == "" })
	for id := range s.charge.All() {
		if e.names.Pool(id) != "" && !e.namesPoolOf(e.capacity, id) && (namesPools || leaf.guarantee.Vector().Add(leaf.maximum.Vector()).Get(id) > 0) {
			return true
		}
	}
	return false
}

// placesFor returns how many tasks of a shape the nodes would take if they were empty, rules between tasks aside.
func (e *Engine) placesFor(s *shape) int {
	if s.places.version == e.nodesVersion {
		return s.places.value
	}
	s.places = memo[int]{0, e.nodesVersion}
	for _, n := range e.slots {
		if n != nil && s.suits(n) {
			s.places.value += timesIn(n.Capacity.All(), s.request)
		}
	}
	return s.places.value
}

// timesIn returns how often a request fits some bounds, up to more than any gang has members.
func timesIn(bounds iter.Seq2[resource.ID, int64], request resource.Vector) int {
	times := int64(math.MaxInt32)
	for id, bound := range bounds {
		if asked := request.Get(id); asked > 0 {
			times = min(times, bound/asked)
		}
	}
	return int(times)
}
