package audit

import (
	"maps"
	"slices"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// footing is a task's pool by its name, and its terms there.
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

func (l *ledger) poolOf(n *node) footing {
	return footingOf(policy.PoolAssignment{Pool: l.policy.PoolOf(n.traits.Labels)})
}

func (l *ledger) isInPoolOf(t *task, n *node) bool {
	return l.poolOf(n) == footing{t.footing.pool, t.footing.separate, false}
}

// counted returns an amount under the names that accounts have for it.
func (l *ledger) counted(plain amounts, f footing) (counted amounts) {
	if f.pool == "" {
		return plain
	}
	pool := map[bool]string{false: f.pool, true: resource.Borrowed(f.pool)}[f.borrowed]
	byName := resource.Amounts{}
	for id, amount := range plain {
		if name := l.name(id); amount > 0 && name != resource.PodsName {
			byName[resource.InPool(name, pool)] = amount
		}
		if !f.separate || l.name(id) == resource.PodsName {
			byName[l.name(id)] = amount
		}
	}
	return amountsOf(l.names.Vector(byName))
}

// assume is for a task that is not charged.
func (l *ledger) assume(t *task, f footing) { t.footing, t.charge = f, l.counted(t.request, f) }

func (l *ledger) assumeOn(t *task, n *node) {
	switch {
	case n.traits == nil:
		l.assume(t, footing{})
	case t.job == nil:
		l.assume(t, l.poolOf(n))
	default:
		l.assume(t, footingOf(l.policy.AssignmentOn(l.policy.PoolOf(n.traits.Labels), l.queues[t.job.Queue].settings, t.Spec.Confinement)))
	}
}

// recount follows a change that may have put a present node in another pool.
func (l *ledger) recount(n *node) {
	counted := l.counted(n.capacity, l.poolOf(n))
	l.capacity, n.counted, l.resized = l.capacity.plus(n.counted, -1).plus(counted, 1), counted, true
	if len(l.policy.Pools) == 0 && !l.hadPools {
		return
	}
	l.hadPools = true
	for _, t := range slices.Collect(maps.Keys(n.tasks)) {
		l.lift(t)
		l.assumeOn(t, n)
		l.put(t, n)
	}
}

func (l *ledger) footingsFor(t *task) (footings []footing) {
	for _, f := range l.policy.AssignmentsFor(l.queues[t.job.Queue].settings, t.Spec.Confinement, t.Spec.Driver) {
		footings = append(footings, footingOf(f))
	}
	return footings
}

// anyChoice assumes each choice of pools for a waiting unit in turn, until a test holds. It leaves the first assumed.
func (l *ledger) anyChoice(u *unit, test func() bool) bool {
	if len(l.policy.Pools) == 0 {
		return test()
	}
	defer l.assumeFirstChoice(u)
	var choose func(i int) bool
	choose = func(i int) bool {
		if i == len(u.members) {
			return test()
		}
		t := u.members[i]
		footings := l.footingsFor(t)
		if like := slices.IndexFunc(u.members[:i], func(other *task) bool { return other.Spec == t.Spec }); like >= 0 {
			footings = []footing{u.members[like].footing}
		}
		return slices.ContainsFunc(footings, func(f footing) bool {
			l.assume(t, f)
			return choose(i + 1)
		})
	}
	return choose(0)
}

// assumeFirstChoice reports whether a unit with a queue has any.
func (l *ledger) assumeFirstChoice(u *unit) bool {
	for _, t := range u.members {
		footings := l.footingsFor(t)
		if len(footings) == 0 {
			return false
		}
		l.assume(t, footings[0])
	}
	return true
}

// firstChoiceOf returns what a unit in line asks for by its first choice, whichever is assumed.
func (l *ledger) firstChoiceOf(u *unit) (charge amounts) {
	for _, t := range u.members {
		charge = charge.plus(l.counted(t.request, l.footingsFor(t)[0]), 1)
	}
	return charge
}

func (u *unit) borrows() bool {
	return slices.ContainsFunc(u.members, func(t *task) bool { return t.footing.borrowed })
}

// inPoolsOf returns the part of some use that is in the pools of a charge.
func (l *ledger) inPoolsOf(used, charge amounts) amounts {
	if len(l.policy.Pools) == 0 {
		return used
	}
	part := make(amounts, len(used))
	for id, amount := range used {
		if l.usesPoolOf(charge, id) {
			part[id] = amount
		}
	}
	return part
}

func (l *ledger) usesPoolOf(used amounts, id int) bool {
	_, wanted := resource.SplitPool(l.name(id))
	for other, amount := range used {
		if name, pool := resource.SplitPool(l.name(other)); amount > 0 && name != resource.PodsName && pool == wanted {
			return true
		}
	}
	return false
}

// onNodes returns what all placed tasks are charged, other schedulers' included.
func (l *ledger) onNodes() (sum amounts) {
	for t := range l.placed {
		sum = sum.plus(t.charge, 1)
	}
	return sum
}
