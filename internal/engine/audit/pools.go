package audit

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// pool identifies a pool across policies. The zero value stands for the nodes that are in none.
type pool struct {
	name     string
	separate bool
}

func poolFrom(p *policy.Pool) pool {
	if p == nil {
		return pool{}
	}
	return pool{p.Name, p.Separate}
}

// poolAssignment is a task's pool, and its terms there.
type poolAssignment struct {
	pool     pool
	borrowed bool
}

// pools works out which pools a task may use under one policy, and what it is charged there.
type pools struct {
	catalog
	policy *policy.Policy
	tree   *tree
}

// charge returns an amount under the names that accounts have for it.
func (p pools) charge(plain amounts, a poolAssignment) amounts {
	poolName := a.pool.name
	if poolName == "" {
		return plain
	}
	if a.borrowed {
		poolName = resource.Borrowed(poolName)
	}
	charge := resource.Amounts{}
	for id, amount := range plain {
		name := p.name(id)
		if amount > 0 && name != resource.PodsName {
			charge[resource.InPool(name, poolName)] = amount
		}
		if !a.pool.separate || name == resource.PodsName {
			charge[name] = amount
		}
	}
	return p.indexed(charge)
}

// assign changes a task's charge, so the task must not be counted in its accounts.
func (p pools) assign(t *task, a poolAssignment) {
	t.poolAssignment = a
	t.charge = p.charge(t.request, a)
}

// assignOn gives a task the pool of a node.
func (p pools) assignOn(t *task, n *node) {
	var a poolAssignment
	if n.isPresent() {
		a.pool = n.pool
		if t.job != nil {
			leaf := p.tree.leafOf(t.job).settings
			a.borrowed = p.policy.AssignmentOn(p.policy.PoolOf(n.traits.Labels), leaf, t.Spec.Confinement).Borrowed
		}
	}
	p.assign(t, a)
}

// choicesFor returns the assignments that are open to a task with a queue, in the policy's order.
func (p pools) choicesFor(t *task) (choices []poolAssignment) {
	for _, a := range p.policy.AssignmentsFor(p.tree.leafOf(t.job).settings, t.Spec.Confinement, t.Spec.Driver) {
		choices = append(choices, poolAssignment{poolFrom(a.Pool), a.Borrowed})
	}
	return choices
}

// isOpenTo reports whether a task may use the pool that it is assigned to.
func (p pools) isOpenTo(t *task) bool { return slices.Contains(p.choicesFor(t), t.poolAssignment) }

// anyChoice assigns each choice of pools to a waiting unit in turn, until a test passes. Alike members get the same
// pool. It leaves the first choice assigned.
func (p pools) anyChoice(u *unit, test func() bool) bool {
	if len(p.policy.Pools) == 0 {
		return test()
	}
	defer p.assignFirstChoice(u)
	var choose func(i int) bool
	choose = func(i int) bool {
		if i == len(u.members) {
			return test()
		}
		t := u.members[i]
		choices := p.choicesFor(t)
		alike := slices.IndexFunc(u.members[:i], func(other *task) bool { return other.Spec == t.Spec })
		if alike >= 0 {
			choices = []poolAssignment{u.members[alike].poolAssignment}
		}
		return slices.ContainsFunc(choices, func(a poolAssignment) bool {
			p.assign(t, a)
			return choose(i + 1)
		})
	}
	return choose(0)
}

// assignFirstChoice returns false if some member of a unit has no choice at all.
func (p pools) assignFirstChoice(u *unit) bool {
	for _, t := range u.members {
		choices := p.choicesFor(t)
		if len(choices) == 0 {
			return false
		}
		p.assign(t, choices[0])
	}
	return true
}

// firstChoiceCharge returns what a queued unit asks for by its first choice, whichever choice is assigned.
func (p pools) firstChoiceCharge(u *unit) (sum amounts) {
	for _, t := range u.members {
		sum = sum.plus(p.charge(t.request, p.choicesFor(t)[0]), 1)
	}
	return sum
}

// restrict returns the part of some use that is in the pools of a charge.
func (p pools) restrict(used, charge amounts) amounts {
	if len(p.policy.Pools) == 0 {
		return used
	}
	part := make(amounts, len(used))
	for id, amount := range used {
		if p.usesPoolOf(charge, id) {
			part[id] = amount
		}
	}
	return part
}

// usesPoolOf reports whether some use includes anything in the pool that a resource belongs to.
func (p pools) usesPoolOf(used amounts, id int) bool {
	_, wanted := resource.SplitPool(p.name(id))
	for other, amount := range used {
		name, poolName := resource.SplitPool(p.name(other))
		if amount > 0 && name != resource.PodsName && poolName == wanted {
			return true
		}
	}
	return false
}
