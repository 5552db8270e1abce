package policy

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/resource"
	"github.com/allot-scheduler/allot/internal/text/diag"
)

// Pool is some nodes whose resources are counted apart, under the names that [resource.InPool] gives them. A queue's
// guarantee and maximum in a pool are the entries of its sizes that have such names.
type Pool struct {
	Name string
	At   diag.Place
	// Selector is the labels that a node must have. A node is in the first pool that selects it, or else in none.
	Selector map[string]string
	Access   Access
	// Separate keeps the pool's nodes, and what runs on them, out of the amounts that name no pool.
	Separate bool
	// GrowsTo is what the pool has once an autoscaler has added all that it may, under plain resource names.
	GrowsTo resource.Amounts
}

// NameOrEmpty returns the pool's name, or "" for nil, which stands for the nodes that are in no pool.
func (p *Pool) NameOrEmpty() string {
	if p == nil {
		return ""
	}
	return p.Name
}

// MaxPools bounds a policy's pools, since a task is queued once for each pool that it may use.
const MaxPools = 64

// Access is which tasks may use a pool. A task names a pool if its node selector or affinity confines it to pools.
type Access string

// The choices, as policy files spell them.
const (
	Open      Access = "open"      // any task
	Lent      Access = "lent"      // the tasks that name it, and as borrowers all others but drivers
	Exclusive Access = "exclusive" // the tasks that name it
)

// PoolOf returns the pool of a node with the given labels, or nil.
func (p *Policy) PoolOf(labels map[string]string) *Pool {
	for i := range p.Pools {
		if p.Pools[i].selects(labels) {
			return &p.Pools[i]
		}
	}
	return nil
}

func (p *Pool) selects(labels map[string]string) bool {
	for key, value := range p.Selector {
		if has, labelled := labels[key]; !labelled || has != value {
			return false
		}
	}
	return true
}

// Confinement is what a task's node selector and affinity say of single node labels. Nil says nothing.
type Confinement interface {
	// Values returns the values that a label must have, and false if it need not have one of a list.
	Values(key string) (values []string, listed bool)
	// Admits reports whether a label may have a value.
	Admits(key, value string) bool
}

// PoolAssignment is a part of the cluster that a task may run in, and on which terms.
type PoolAssignment struct {
	Pool     *Pool // nil for the nodes that are in none
	Borrowed bool
}

// AssignmentsFor returns where a leaf's task may run. That is nowhere if it names only pools that are closed to the
// leaf.
func (p *Policy) AssignmentsFor(leaf *Queue, c Confinement, driver bool) (assignments []PoolAssignment) {
	namesPools := p.confines(c)
	// A queue that drains may have a default pool that this policy lacks.
	hasDefault := slices.ContainsFunc(p.Pools, func(pool Pool) bool { return pool.Name == leaf.DefaultPool })
	if !namesPools && !hasDefault {
		assignments = append(assignments, PoolAssignment{})
	}
	for i := range p.Pools {
		pool := &p.Pools[i]
		switch own := namesPools || pool.Name == leaf.DefaultPool || pool.Access == Open && !hasDefault; {
		case !pool.admittedBy(c):
		case own && (leaf.Pools == nil || slices.Contains(leaf.Pools, pool.Name)):
			assignments = append(assignments, PoolAssignment{Pool: pool})
		case !own && pool.Access == Lent && !driver && !hasDefault && !leaf.NeverBorrows:
			assignments = append(assignments, PoolAssignment{pool, true})
		}
	}
	return assignments
}

// PoolsAdmittedBy returns the pools that a task's own selector and affinity leave, whether or not it may use them. Nil
// stands for the nodes that are in none.
func (p *Policy) PoolsAdmittedBy(c Confinement) (pools []*Pool) {
	if !p.confines(c) {
		pools = append(pools, nil)
	}
	for i := range p.Pools {
		if p.Pools[i].admittedBy(c) {
			pools = append(pools, &p.Pools[i])
		}
	}
	return pools
}

// AssignmentOn returns the assignment of a leaf's task that is found on a node of a pool. The pool may be nil.
func (p *Policy) AssignmentOn(pool *Pool, leaf *Queue, c Confinement) PoolAssignment {
	return PoolAssignment{pool, pool != nil && pool.Access == Lent && pool.Name != leaf.DefaultPool && !p.confines(c)}
}

func (p *Pool) admittedBy(c Confinement) bool {
	for key, value := range p.Selector {
		if c != nil && !c.Admits(key, value) {
			return false
		}
	}
	return true
}

// confines reports whether a task can run only on nodes that are in pools. It starts from the labels for which the task
// allows a single value. If those select no pool, then every value that it allows for some further label must.
func (p *Policy) confines(c Confinement) bool {
	if c == nil {
		return false
	}
	fixed := map[string]string{}
	for _, pool := range p.Pools {
		for key := range pool.Selector {
			if values, listed := c.Values(key); listed && len(values) == 1 {
				fixed[key] = values[0]
			}
		}
	}
	if len(fixed) > 0 && p.PoolOf(fixed) != nil {
		return true
	}
	for _, pool := range p.Pools {
		for key := range pool.Selector {
			values, listed := c.Values(key)
			if !listed || len(values) < 2 {
				continue
			}
			escapes := slices.ContainsFunc(values, func(value string) bool {
				fixed[key] = value
				return p.PoolOf(fixed) == nil
			})
			delete(fixed, key)
			if !escapes {
				return true
			}
		}
	}
	return false
}

// MayUse reports whether a queue, or any that is or may be created below it, may use a pool other than as a borrower.
func (q *Queue) MayUse(pool string) bool {
	below := func(child *Queue) bool { return child != nil && child.MayUse(pool) }
	return q.Pools == nil || slices.Contains(q.Pools, pool) || below(q.Template) || below(q.ParentTemplate) ||
		slices.ContainsFunc(q.Children, below)
}
