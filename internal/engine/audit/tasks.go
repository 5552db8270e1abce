package audit

import (
	"iter"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/affinity"
	"github.com/allot-scheduler/allot/internal/engine/model"
)

type task struct {
	model.Task
	poolAssignment
	request amounts // what it takes of a node
	charge  amounts // what it takes of its accounts, which depends on its pool

	job  *job  // nil if it has no queue
	unit *unit // while it waits
	node *node // once it is placed

	failedStarts      int
	cancellations     int // of its recent plans that had victims
	noPreemptionUntil time.Time
	cooldownUntil     time.Time // it is no victim until then, because its eviction failed

	isSuccessor bool // it has taken the place of a move

	terminating  bool
	due          time.Time // when a terminating task should be gone
	lingersUntil time.Time
}

func (t *task) hasRule(kinds ...affinity.Kind) bool {
	return slices.ContainsFunc(t.Spec.Rules, func(r affinity.Rule) bool { return slices.Contains(kinds, r.Kind) })
}

// dependsOnOthers reports whether the end of another task can keep a task from its node.
func (t *task) dependsOnOthers() bool { return t.hasRule(affinity.Affinity, affinity.Spread) }

// isEssential reports whether a task's job is evicted with it.
func (t *task) isEssential() bool { return t.Spec.Driver || t.Gang && !t.Separable }

func (t *task) isDaemon() bool { return t.Spec.Daemon }

func (t *task) isBorrower() bool { return t.borrowed }

func highestPriority(tasks []*task) int32 {
	priority := int32(math.MinInt32)
	for _, t := range tasks {
		priority = max(priority, t.Priority)
	}
	return priority
}

// unit is the waiting tasks that must start together.
type unit struct {
	members      []*task
	class        class
	plan         *plan
	backoffUntil time.Time
	hasNoPool    bool
}

// first returns the member that stands for the unit.
func (u *unit) first() *task { return u.members[0] }

func (u *unit) job() *job { return u.first().job }

// leaf returns the path of a unit's queue, or "" if it has none.
func (u *unit) leaf() string {
	if j := u.job(); j != nil {
		return j.Queue
	}
	return ""
}

func (u *unit) has(test func(*task) bool) bool { return slices.ContainsFunc(u.members, test) }

// created returns when a unit's oldest member was created.
func (u *unit) created() time.Time {
	return slices.MinFunc(u.members, func(a, b *task) int { return a.Created.Compare(b.Created) }).Created
}

// charge returns what a unit asks of its accounts.
func (u *unit) charge() (sum amounts) {
	for _, t := range u.members {
		sum = sum.plus(t.charge, 1)
	}
	return sum
}

func (u *unit) driversCharge() (sum amounts) {
	for _, t := range u.members {
		if t.Spec.Driver {
			sum = sum.plus(t.charge, 1)
		}
	}
	return sum
}

// class is equal for units that the limits and the nodes treat alike. It is zero for a unit without a queue.
type class struct {
	leaf, user, group    string
	spec                 *model.Spec // nil for a gang of unlike members
	members              int
	running, driversOnly bool
}

func classOf(u *unit) class {
	j := u.job()
	if j == nil {
		return class{}
	}
	c := class{j.Queue, j.User, j.group, u.first().Spec, len(u.members), j.running, true}
	for _, t := range u.members {
		c.driversOnly = c.driversOnly && t.Spec.Driver
		if t.Spec != c.spec {
			c.spec = nil
		}
	}
	return c
}

// backlog is the waiting units that have no plan, by class.
type backlog map[class]map[*unit]bool

func (b backlog) add(u *unit) {
	for _, t := range u.members {
		t.unit = u
	}
	if j := u.job(); j != nil {
		j.units[u] = true
	}
	u.class = classOf(u)
	if b[u.class] == nil {
		b[u.class] = map[*unit]bool{}
	}
	b[u.class][u] = true
}

func (b backlog) remove(u *unit) {
	if j := u.job(); j != nil {
		delete(j.units, u)
	}
	delete(b[u.class], u)
	if len(b[u.class]) == 0 {
		delete(b, u.class)
	}
}

// take removes a whole class, and returns its units.
func (b backlog) take(c class) []*unit {
	units := slices.Collect(maps.Keys(b[c]))
	delete(b, c)
	return units
}

func (b backlog) all() iter.Seq[*unit] {
	return func(yield func(*unit) bool) {
		for _, units := range b {
			for u := range units {
				if !yield(u) {
					return
				}
			}
		}
	}
}

// plan is a unit to which the engine has promised nodes.
type plan struct {
	move        *move // nil unless it only keeps a place
	unit        *unit
	assignments []assignment
	hasVictims  bool
	locality    map[*task]locality // as it was when the plan was made
	// slowestDue is when the last task that was terminating on its nodes should be gone.
	slowestDue, surelySlowUntil time.Time
}

// id returns the ID of the task that a plan starts first.
func (p *plan) id() string { return p.assignments[0].task.ID }

func (p *plan) nodeOf(t *task) *node {
	i := slices.IndexFunc(p.assignments, func(a assignment) bool { return a.task == t })
	return p.assignments[i].node
}

// plans is the plans under way, the oldest first.
type plans []*plan

func (ps plans) includeJob(j *job) bool {
	return slices.ContainsFunc(ps, func(p *plan) bool { return p.unit.job() == j })
}

func (ps plans) addCharge(times int) {
	for _, p := range ps {
		for _, t := range p.unit.members {
			t.addCharge(times)
		}
	}
}

func (ps *plans) drop(p *plan) {
	p.unit.plan = nil
	*ps = slices.DeleteFunc(*ps, func(other *plan) bool { return other == p })
}
