package audit

import (
	"iter"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/engine"
	"github.com/allot-scheduler/allot/internal/engine/topology"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// ledger is the auditor's own record of the cluster.
type ledger struct {
	names    *resource.Names
	placer   *policy.Placer
	declared map[string]*policy.Queue

	nodes   map[string]*node
	present []*node
	tasks   map[string]*task
	placed  map[*task]struct{}
	// repelling is the placed tasks that have anti-affinity, which spares most starts a pass over all tasks.
	repelling map[*task]struct{}
	waiting   map[likeness]map[*unit]struct{}
	queueUse  map[string]amounts
}

type node struct {
	name     string
	traits   *topology.Traits // nil while the node is not in the cluster
	capacity amounts
	used     amounts
}

type task struct {
	engine.Task
	request amounts
	queue   string // empty if it has none
	unit    *unit  // while it waits
	node    *node  // once it is placed
	foreign bool
	leaving bool
}

// unit is the waiting tasks that must start together.
type unit struct {
	members      []*task
	mayRestUntil time.Time
	likeness     likeness
}

// likeness is equal for units that either can all start or none can. Spec is nil for a gang of unlike members.
type likeness struct {
	queue   string
	spec    *engine.Spec
	members int
}

func newLedger(names *resource.Names, p *policy.Policy) ledger {
	l := ledger{
		names:     names,
		nodes:     map[string]*node{},
		tasks:     map[string]*task{},
		placed:    map[*task]struct{}{},
		repelling: map[*task]struct{}{},
	}
	l.setPolicy(p)
	return l
}

func (l *ledger) setPolicy(p *policy.Policy) {
	l.placer, l.declared = policy.NewPlacer(p), maps.Collect(p.Queues())
	l.queueUse, l.waiting = map[string]amounts{}, map[likeness]map[*unit]struct{}{}
	for _, t := range l.tasks {
		if t.node != nil {
			l.joinQueue(t)
		} else if t == t.unit.members[0] {
			l.wait(t.unit)
		}
	}
}

func (l *ledger) node(name string) *node {
	if l.nodes[name] == nil {
		l.nodes[name] = &node{name: name}
	}
	return l.nodes[name]
}

func (l *ledger) setNode(description engine.Node) {
	n := l.node(description.Name)
	if n.traits == nil {
		l.present = append(l.present, n)
	}
	n.traits, n.capacity = &description.Traits, amountsOf(description.Capacity)
}

func (l *ledger) removeNode(name string) {
	l.node(name).traits = nil
	l.present = slices.DeleteFunc(l.present, func(n *node) bool { return n.name == name })
}

// add records a task, which the caller must then have wait or place.
func (l *ledger) add(description engine.Task) *task {
	l.remove(description.ID)
	t := &task{Task: description, request: amountsOf(description.Spec.Request)}
	l.tasks[t.ID] = t
	return t
}

func (l *ledger) remove(id string) {
	t := l.tasks[id]
	delete(l.tasks, id)
	switch {
	case t == nil:
	case t.node != nil:
		t.node.used = t.node.used.plus(t.request, -1)
		charge(l.queueUse, t.queue, t.request, -1)
		delete(l.placed, t)
		delete(l.repelling, t)
	default:
		u := t.unit
		l.stopWaiting(u)
		if u.members = slices.DeleteFunc(u.members, func(member *task) bool { return member == t }); len(u.members) > 0 {
			l.wait(u)
		}
	}
}

func (l *ledger) wait(u *unit) {
	queue, _ := l.placer.Place(u.members[0].Origin)
	u.likeness = likeness{queue, u.members[0].Spec, len(u.members)}
	for _, t := range u.members {
		t.unit, t.queue = u, queue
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
	if delete(l.waiting[u.likeness], u); len(l.waiting[u.likeness]) == 0 {
		delete(l.waiting, u.likeness)
	}
}

func (l *ledger) place(t *task, n *node) {
	t.unit, t.node = nil, n
	n.used = n.used.plus(t.request, 1)
	l.placed[t] = struct{}{}
	if slices.ContainsFunc(t.Spec.Rules, func(r topology.Rule) bool { return r.Kind == topology.AntiAffinity }) {
		l.repelling[t] = struct{}{}
	}
	l.joinQueue(t)
}

func (l *ledger) joinQueue(t *task) {
	if t.foreign {
		return
	}
	var err error
	if t.queue, err = l.placer.Place(t.Origin); err != nil {
		t.queue = l.placer.Nearest(t.Origin)
	}
	charge(l.queueUse, t.queue, t.request, 1)
}

// upFrom yields a queue's path and its ancestors'.
func upFrom(queue string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for path := queue; path != "" && yield(path); {
			path, _ = policy.SplitPath(path)
		}
	}
}

func charge(use map[string]amounts, queue string, request amounts, times int64) {
	for path := range upFrom(queue) {
		use[path] = use[path].plus(request, times)
	}
}

func (l *ledger) maximum(path string) resource.Amounts {
	if q := l.declared[path]; q != nil {
		return q.Maximum
	}
	parent, _ := policy.SplitPath(path)
	return l.declared[parent].Template.Maximum
}

// fullQueue returns a queue on the path whose maximum does not admit request on top of use, or "" if all do.
func (l *ledger) fullQueue(use map[string]amounts, queue string, request amounts) string {
	for path := range upFrom(queue) {
		for name, bound := range l.maximum(path) {
			id := int(l.names.ID(name))
			if request.of(id) > 0 && use[path].of(id)+request.of(id) > bound {
				return path
			}
		}
	}
	return ""
}

func (u *unit) request() amounts {
	var total amounts
	for _, t := range u.members {
		total = total.plus(t.request, 1)
	}
	return total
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
