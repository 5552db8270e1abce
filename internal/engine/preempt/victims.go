package preempt

import (
	"cmp"
	"math"
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/resource"
)

// victim is what a search evicts as one: a task that its job can do without, or else a whole job.
type victim struct {
	// first is the task. For a whole job it is the driver or the oldest gang member, which stands for
	// the job when it is judged as a victim.
	first   *state.Task
	isWhole bool
	// largest is the most that one task of a whole job is charged of each resource.
	largest *resource.Vector
	// borrows is set if all of its tasks do.
	borrows bool
	cost    cost
	// isRuledOut is set while a search has no use for it.
	isRuledOut bool
	// mayMove is set if it could be moved rather than evicted, and isMoved once it is to be.
	mayMove, isMoved bool
}

// isEvictable holds for a task that is running, or is terminating only for a search's sake.
func isEvictable(t *state.Task) bool { return !t.IsTerminating() || t.IsSelected() }

func (v *victim) job() *state.Job { return v.first.Job }

// tasks yields the tasks that would go with the victim.
func (v *victim) tasks(yield func(*state.Task) bool) {
	if !v.isWhole {
		yield(v.first)
		return
	}
	for _, t := range v.job().PlacedTasks {
		if isEvictable(t) && !yield(t) {
			return
		}
	}
}

// frees returns what the victim would free beyond the selected victims: on a node, or with nil in its accounts.
func (v *victim) frees(n *state.Node) (amount resource.Vector) {
	switch {
	case v.isWhole && n == nil:
		return v.job().Remaining()
	case v.isWhole:
		for _, t := range n.Tasks {
			if t.Job == v.job() && !t.IsTerminating() {
				amount = amount.Add(t.Spec.Request)
			}
		}
	case v.first.IsTerminating():
	case n == nil:
		return *v.first.Charge
	case v.first.Node == n:
		return v.first.Spec.Request
	}
	return amount
}

// charge returns all that the victim's tasks take in their accounts, whether or not they are selected.
func (v *victim) charge() resource.Vector {
	if v.isWhole {
		return v.job().Remaining().Add(v.job().Selected)
	}
	return *v.first.Charge
}

// isLingering reports whether all of the victim's tasks are on their way out already. Its own queue's priorities do not
// cut such a victim's time short.
func (v *victim) isLingering() bool {
	for t := range v.tasks {
		if !t.IsLingering() {
			return false
		}
	}
	return true
}

// isStale reports whether plans that were made since the victim was found have ruled it out.
func (v *victim) isStale() bool {
	// A job's end would waste the evictions that have been made for it.
	return v.first.IsTerminating() || v.isWhole && v.job().Charged > len(v.job().PlacedTasks)
}

// victims finds the victims that a candidate may take, protected shares aside, and remembers them.
type victims struct {
	*candidate
	only map[*state.Task]bool // unless it is nil, no others are taken
	// reachesAny is set if the candidate may evict in some leaf that has jobs.
	reachesAny bool
	// budgeted is the leaves that it reaches under a rule which is limited per round, and that may still lose more.
	budgeted      []*state.Queue
	isBudgetSpent bool // a leaf is left out, because it has lost all that it may in this round
	byNode        map[*state.Node][]*victim
	byAccount     map[*state.Account][]*victim
	wholeJobs     map[*state.Job]*victim
}

func findVictims(c *candidate, only map[*state.Task]bool) *victims {
	vs := &victims{
		candidate: c, only: only, byNode: map[*state.Node][]*victim{},
		byAccount: map[*state.Account][]*victim{}, wholeJobs: map[*state.Job]*victim{},
	}
	if c.IsLimitedPerRound() || c.isMixed {
		c.beginRound()
	}
	switch {
	case c.IsWithin() || c.isMixed && !c.IsLimitedPerRound():
		vs.checkBudget(c.leaf)
	case c.IsLimitedPerRound():
		for _, leaf := range appendLeavesWithJobs(nil, c.state.Queues.Root) {
			vs.checkBudget(leaf)
		}
	}
	vs.reachesAny = c.anyLeafWithJobs(func(leaf *state.Queue) bool {
		_, reaches := vs.reachIn(leaf)
		return reaches && vs.hasBudget(leaf)
	})
	return vs
}

// reachIn reports whether the candidate may evict in a leaf, budgets aside, and up to which priority.
func (c *candidate) reachIn(leaf *state.Queue) (highest int64, reaches bool) {
	highest, reaches = c.reach(c, leaf)
	if c.isMixed && leaf == c.leaf {
		highest, reaches = anyPriority, c.evictsOwnLower
	}
	return highest, reaches && !leaf.Settings.Preemption.Protected
}

func (vs *victims) checkBudget(leaf *state.Queue) {
	if _, reaches := vs.reachIn(leaf); !reaches {
		return
	}
	if vs.hasBudget(leaf) {
		vs.budgeted = append(vs.budgeted, leaf)
		return
	}
	// Only a leaf that has had something to lose in this round, or has come to since, is worth waiting for.
	if isSpent := *vs.budgetOf(leaf, vs.ruleIn(leaf)) < 0; vs.Now.Before(vs.roundEnds) && (isSpent || !vs.hasRound) {
		vs.isBudgetSpent = vs.isBudgetSpent || isSpent
		vs.passAgainAt(vs.roundEnds)
	}
}

func (vs *victims) hasBudget(leaf *state.Queue) bool {
	rule := vs.ruleIn(leaf)
	return !rule.IsLimitedPerRound() || *vs.budgetOf(leaf, rule) > 0
}

// on returns the victims that would free something on a node.
func (vs *victims) on(n *state.Node) []*victim {
	found, known := vs.byNode[n]
	if known {
		return found
	}
	vs.work += len(n.Tasks)
	for _, t := range n.Tasks {
		if t.Job == nil || t.Job == vs.job || !isEvictable(t) {
			continue
		}
		if v := vs.single(t); v != nil {
			found = append(found, v)
		}
		if whole := vs.wholeJob(t.Job); whole != nil && !slices.Contains(found, whole) {
			found = append(found, whole)
		}
	}
	vs.byNode[n] = found
	return found
}

// single returns a task as a victim by itself, or nil if it is essential or not legal.
func (vs *victims) single(t *state.Task) *victim {
	v := victim{first: t, borrows: t.Pool.Borrowed}
	if t.IsEssential() || vs.blockerOf(&v, t.Priority) != 0 {
		return nil
	}
	priced := vs.priced(v)
	priced.mayMove = vs.mayMove != nil && vs.mayMove(priced)
	return priced
}

// taking returns the victims that a running task would go with. There are none for any other task.
func (vs *victims) taking(t *state.Task) (found []*victim) {
	if !t.IsPlaced() || t.IsTerminating() {
		return nil
	}
	for _, v := range vs.on(t.Node) {
		if v.first == t || v.isWhole && v.job() == t.Job {
			found = append(found, v)
		}
	}
	return found
}

// in returns the victims that are charged to an account, on whichever nodes. The cheapest come first.
func (vs *victims) in(a *state.Account) []*victim {
	found, known := vs.byAccount[a]
	if !known {
		for _, n := range vs.state.Nodes.ByName {
			for _, v := range vs.on(n) {
				if v.first.Node == n && v.job().AccountPath.Has(a) {
					found = append(found, v)
				}
			}
		}
		slices.SortFunc(found, compareVictims)
	}
	for known && len(found) > 0 && !isEvictable(found[0].first) {
		found = found[1:]
	}
	vs.byAccount[a] = found
	return found
}

func (vs *victims) priced(v victim) *victim {
	v.cost = costOf(vs.Cluster, &v)
	if vs.isOnlyPlanned(&v) {
		v.cost = cost{tier: tier{owners: v.cost.owners, priority: v.cost.priority}, tasks: v.cost.tasks}
	}
	return &v
}

// wholeJob returns a job as one victim, or nil if it has no essential task or is not legal.
func (vs *victims) wholeJob(j *state.Job) *victim {
	if j.Essential == 0 {
		return nil
	}
	whole, known := vs.wholeJobs[j]
	if known {
		return whole
	}
	vs.work += len(j.PlacedTasks)
	if v, _, blocker := vs.asWhole(j); v.first != nil && blocker == 0 {
		whole = vs.priced(v)
	}
	vs.wholeJobs[j] = whole
	return whole
}

// asWhole returns a job as one victim, with its highest priority and what makes it illegal, if anything. The victim
// has no first task if no essential task is evictable.
func (vs *victims) asWhole(j *state.Job) (v victim, priority int32, blocker model.BlockerKind) {
	v, priority = victim{isWhole: true, borrows: true, largest: &resource.Vector{}}, math.MinInt32
	for _, t := range j.PlacedTasks {
		if !isEvictable(t) {
			continue
		}
		priority = max(priority, t.Priority)
		if vs.isImmune(t) {
			blocker = model.BlockedByDaemon
		} else if t.History().NoEvictionUntil.After(vs.Now) {
			blocker = model.BlockedByRefusal
		}
		v.borrows = v.borrows && t.Pool.Borrowed
		resource.Raise(v.largest, t.Charge)
		if t.IsEssential() && (v.first == nil || standsForJob(t, v.first)) {
			v.first = t
		}
	}
	if v.first != nil {
		blocker = cmp.Or(vs.blockerOf(&v, priority), blocker)
	}
	return v, priority, blocker
}

// standsForJob reports whether an essential task stands for its job before another: a driver first, and then the older.
func standsForJob(t, other *state.Task) bool {
	if t.Spec.Driver != other.Spec.Driver {
		return t.Spec.Driver
	}
	return state.ByArrival(t, other) < 0
}

// blockerOf judges a victim of another job by all but the protected shares. It returns zero for a legal victim, and
// [model.BlockedByOtherQueue] for any victim that is out of the search's reach.
func (vs *victims) blockerOf(v *victim, priority int32) model.BlockerKind {
	t, j := v.first, v.job()
	settings, rule := &j.Queue.Settings.Preemption, vs.ruleIn(j.Queue)
	sparesDrivers := settings.ProtectedDrivers || rule.IsWithin() && vs.Policy.Preemption.WithinSparesDrivers
	switch {
	case vs.isImmune(t):
		return model.BlockedByDaemon
	case vs.takesOverInOwnLeaf(v, priority):
		return 0
	case vs.only != nil && !vs.only[t]:
		return model.BlockedByOtherQueue
	case settings.Protected:
		return model.BlockedByProtection
	case t.Spec.Driver && sparesDrivers:
		return model.BlockedByDriver
	case rule == model.ForPriority && v.isLingering():
		return model.BlockedByGrace
	}
	if !vs.recalls(v) {
		if blocker := vs.blockerIn(j, priority); blocker != 0 {
			return blocker
		}
	}
	switch {
	case !vs.hasLasted(t.History().NoEvictionUntil):
		return model.BlockedByRefusal
	case settings.MinimumRun != 0 && !vs.hasLasted(t.Started, settings.MinimumRun):
		return model.BlockedByMinimumRun
	}
	return 0
}

// blockerIn is the part of blockerOf that does not apply to a borrower.
func (vs *victims) blockerIn(j *state.Job, priority int32) model.BlockerKind {
	switch highest, reaches := vs.reachIn(j.Queue); {
	case !reaches:
		return model.BlockedByOtherQueue
	case int64(priority) > highest:
		return model.BlockedByPriority
	case !vs.hasBudget(j.Queue):
		return model.BlockedByRound
	case j.Queue == vs.leaf:
		return vs.blockerInOwnLeaf(j, priority)
	}
	return 0
}
