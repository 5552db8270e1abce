package audit

import (
	"math"
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/affinity"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// ledger is the auditor's own record of the cluster.
type ledger struct {
	source Engine // for which queues there are, and which job each task is in
	names  *resource.Names
	policy *policy.Policy
	now    time.Time

	nodes    map[string]*node
	present  []*node
	capacity amounts // as accounts count it
	hadPools bool

	tasks  map[string]*task
	placed map[*task]struct{}
	// repelling is the placed tasks that have anti-affinity, which spares most starts a pass over all tasks.
	repelling map[*task]struct{}
	leaving   map[*task]struct{}
	lingering map[*task]struct{}
	plans     []*plan // the oldest first
	waiting   map[likeness]map[*unit]struct{}

	budgets map[string]*budget

	tree
	jobs     map[int64]*job
	accounts map[accountID]*account
}

type node struct {
	name     string
	traits   *affinity.Traits // nil while the node is not in the cluster
	capacity amounts
	used     amounts
	counted  amounts // its capacity, as accounts count it
	tasks    map[*task]struct{}
}

type task struct {
	model.Task
	request, charge amounts // of a node, and of accounts
	footing         footing
	job             *job  // nil if it has no queue
	unit            *unit // while it waits
	node            *node // once it is placed
	refusals        int

	leaving                bool
	overdueAt, sparedUntil time.Time
	lingersUntil           time.Time
	spoiled                int
}

// unit is the waiting tasks that must start together.
type unit struct {
	members    []*task
	restsUntil time.Time
	likeness   likeness
	plan       *plan
	hasNoPool  bool
}

// likeness is equal for units that the limits and the nodes treat alike. It is zero for those without a queue.
type likeness struct {
	leaf, user, group    string
	spec                 *model.Spec // nil for a gang of unlike members
	members              int
	running, driversOnly bool
}

func newLedger(source Engine, names *resource.Names, p *policy.Policy) ledger {
	l := ledger{
		source:    source,
		names:     names,
		nodes:     map[string]*node{},
		tasks:     map[string]*task{},
		placed:    map[*task]struct{}{},
		repelling: map[*task]struct{}{},
		leaving:   map[*task]struct{}{},
		lingering: map[*task]struct{}{},
		waiting:   map[likeness]map[*unit]struct{}{},
		budgets:   map[string]*budget{},
		jobs:      map[int64]*job{},
	}
	l.setPolicy(p)
	return l
}

func (l *ledger) node(name string) *node {
	if l.nodes[name] == nil {
		l.nodes[name] = &node{name: name, tasks: map[*task]struct{}{}}
	}
	return l.nodes[name]
}

func (l *ledger) setNode(description model.Node) {
	n := l.node(description.Name)
	if n.traits == nil {
		l.present = append(l.present, n)
	}
	n.capacity, n.traits = amountsOf(description.Capacity), &description.Traits
	l.recount(n)
}

func (l *ledger) removeNode(name string) {
	n := l.node(name)
	l.capacity, n.capacity, n.counted, l.resized = l.capacity.plus(n.counted, -1), nil, nil, true
	n.traits, l.present = nil, slices.DeleteFunc(l.present, func(other *node) bool { return other == n })
}

// add records a task that the engine has just been given. The caller must then have it wait, or place it.
func (l *ledger) add(description model.Task) *task {
	t := &task{Task: description, request: amountsOf(description.Spec.Request)}
	t.charge = t.request
	l.findJob(t) // first, so that a job outlasts the replacement of its only task
	if old := l.tasks[t.ID]; old != nil {
		l.remove(t.ID)
		t.spoiled, t.sparedUntil = old.spoiled, old.sparedUntil
	}
	l.tasks[t.ID] = t
	return t
}

func (l *ledger) remove(id string) {
	t := l.tasks[id]
	if t == nil {
		return
	}
	delete(l.tasks, id)
	if u := t.unit; u == nil {
		l.lift(t)
		delete(l.leaving, t)
		delete(l.lingering, t)
	} else {
		if u.plan != nil {
			l.spoil(u.plan)
		}
		l.stopWaiting(u)
		if u.members = slices.DeleteFunc(u.members, func(member *task) bool { return member == t }); len(u.members) > 0 {
			l.wait(u)
		}
	}
	l.leaveJob(t)
}

func (l *ledger) wait(u *unit) {
	u.hasNoPool = u.job() != nil && !l.assumeFirstChoice(u)
	l.file(u)
}

// file puts a waiting unit with those that are like it.
func (l *ledger) file(u *unit) {
	u.likeness = likeness{}
	if j := u.members[0].job; j != nil {
		u.likeness = likeness{j.Queue, j.User, j.group, u.members[0].Spec, len(u.members), j.running, true}
		j.units[u] = struct{}{}
	}
	for _, t := range u.members {
		t.unit, u.likeness.driversOnly = u, u.likeness.driversOnly && t.Spec.Driver
		if t.Spec != u.likeness.spec {
			u.likeness.spec = nil
		}
	}
	if l.waiting[u.likeness] == nil {
		l.waiting[u.likeness] = map[*unit]struct{}{}
	}
	l.waiting[u.likeness][u] = struct{}{}
}

func (l *ledger) stopWaiting(u *unit) {
	if j := u.job(); j != nil {
		delete(j.units, u)
	}
	if delete(l.waiting[u.likeness], u); len(l.waiting[u.likeness]) == 0 {
		delete(l.waiting, u.likeness)
	}
}

func (l *ledger) place(t *task, n *node) {
	t.unit = nil
	if l.put(t, n); t.job != nil {
		l.setRunning(t.job, true)
	}
}

// put and its inverse, lift, change the totals alone.
func (l *ledger) put(t *task, n *node) {
	t.node = n
	n.used = n.used.plus(t.request, 1)
	l.placed[t], n.tasks[t] = struct{}{}, struct{}{}
	if slices.ContainsFunc(t.Spec.Rules, func(r affinity.Rule) bool { return r.Kind == affinity.AntiAffinity }) {
		l.repelling[t] = struct{}{}
	}
	if t.job != nil {
		l.charge(t, 1)
	}
}

func (l *ledger) lift(t *task) {
	delete(t.node.tasks, t)
	t.node.used, t.node = t.node.used.plus(t.request, -1), nil
	delete(l.placed, t)
	delete(l.repelling, t)
	if t.job != nil {
		l.charge(t, -1)
	}
}

func (l *ledger) refuse(t *task, now time.Time) {
	l.lift(t)
	l.closeIfIdle(t.job)
	l.wait(&unit{members: []*task{t}, restsUntil: now.Add(min(time.Second<<min(t.refusals, 10), model.MaxStartBackoff))})
	t.refusals++
}

func (l *ledger) closeIfIdle(j *job) {
	if j.charged == 0 && !l.hasPlan(j) && !l.policy.AdmitInOrder {
		l.setRunning(j, false)
	}
}

func (l *ledger) leave(t *task, due time.Time) {
	t.leaving, t.overdueAt, l.leaving[t] = true, due.Add(model.OverdueTimeout), struct{}{}
}

func (l *ledger) evict(t *task) {
	if !t.lingers() {
		l.spendBudgets(t)
	}
	l.leave(t, l.now.Add(l.graceOf(t)))
}

func (u *unit) job() *job { return u.members[0].job }

// isInLine holds for a unit with a queue that may be tried.
func (l *ledger) isInLine(u *unit) bool {
	return u.job() != nil && !u.restsUntil.After(l.now) && !u.hasNoPool && !l.isOver(u.job())
}

// request returns what a unit asks of its accounts, and what its drivers do.
func (u *unit) request() (all, ofDrivers amounts) {
	for _, t := range u.members {
		if all = all.plus(t.charge, 1); t.Spec.Driver {
			ofDrivers = ofDrivers.plus(t.charge, 1)
		}
	}
	return all, ofDrivers
}

// roomFor returns how many times over a node has room for a request.
func (n *node) roomFor(request amounts) int64 {
	times := int64(math.MaxInt32)
	for id, asked := range request {
		if free := n.capacity.of(id) - n.used.of(id); asked > 0 && free < asked {
			return 0
		} else if asked > 0 {
			times = min(times, free/asked)
		}
	}
	return times
}

func (u *unit) leaf() string {
	if j := u.job(); j != nil {
		return j.Queue
	}
	return ""
}
