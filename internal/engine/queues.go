package engine

import (
	"cmp"
	"maps"
	"slices"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

type queue struct {
	path     string
	settings *policy.Queue
	parent   *queue
	children []*queue
	created  bool // by a placement rule; it goes with its last job
	seq      int64

	guarantee, maximum resource.Limit
	// yardstick is what use is divided by to give a share. The cluster stands in for the resources that it omits.
	yardstick resource.Limit

	jobs       map[string]*job
	used       resource.Vector // by the subtree
	priorities priorities      // of the subtree's units in line

	seat  seat[*queue] // in the parent's ready line
	ready line[*queue] // the children with something to try
	awake line[*class] // a leaf's classes that are worth trying
	next  *class       // whose turn it is in the subtree, or nil
	// unmet is below 1 while the next task would be served from a guarantee: this queue's, or one further down.
	unmet float64

	stopped line[*class] // asleep until this queue's maximum has room
	eased   bool         // it is in sleepers.easedQueues
}

type job struct {
	name       string
	queue      *queue
	arrival    arrival // of its earliest task
	tasks      int
	used       resource.Vector
	priorities priorities // of its units in line
	batches    map[*class]*batch
	rank       rank // its own part of its batches' ranks
}

// arrival orders tasks and jobs by age.
type arrival struct{ at, seq int64 }

func (a arrival) compare(b arrival) int {
	return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.seq, b.seq))
}

// SetPolicy replaces the policy. Every task is placed in a queue anew, so the accounts come out as they would after a
// restart. Nothing is stopped, even in a queue that is now over its maximum.
func (e *Engine) SetPolicy(p *policy.Policy) {
	units := e.waitingUnits()
	for _, u := range units {
		e.dequeue(u)
	}
	e.placer = policy.NewPlacer(p)
	e.queues = map[string]*queue{}
	e.root = e.addQueue(nil, policy.RootName, p.Root)

	for _, t := range slices.SortedFunc(maps.Values(e.tasks), func(a, b *task) int { return a.arrival.compare(b.arrival) }) {
		if t.foreign {
			continue
		}
		e.joinJob(t)
		if t.placed() {
			t.job.account(t.Spec.Request, resource.Vector.Add)
		}
	}
	for _, u := range units {
		e.enqueue(u)
	}

	e.nodeChoice = newNodeChoice(p.Nodes, e.names)
	for _, n := range e.slots {
		if n != nil {
			e.reindex(n)
		}
	}
}

// addQueue builds a subtree.
func (e *Engine) addQueue(parent *queue, path string, settings *policy.Queue) *queue {
	q := &queue{
		path:      path,
		settings:  settings,
		parent:    parent,
		seq:       e.nextSeq(),
		guarantee: e.names.Limit(settings.Guarantee),
		maximum:   e.names.Limit(settings.Maximum),
		jobs:      map[string]*job{},
	}
	q.seat.owner = q
	e.queues[path] = q
	if parent != nil {
		parent.children = append(parent.children, q)
		if parent.settings.ShareBy == policy.ShareByGuarantee {
			q.yardstick = e.names.Limit(q.nearestBounds())
		}
	}
	for _, child := range settings.Children {
		e.addQueue(q, path+"."+child.Name, child)
	}
	return q
}

// nearestBounds returns, for each resource, the queue's guarantee or else the nearest maximum on its path.
func (q *queue) nearestBounds() resource.Amounts {
	bounds := resource.Amounts{}
	fill := func(amounts resource.Amounts) {
		for name, amount := range amounts {
			if bounds[name] == 0 && amount > 0 {
				bounds[name] = amount
			}
		}
	}
	fill(q.settings.Guarantee)
	for above := q; above != nil; above = above.parent {
		fill(above.settings.Maximum)
	}
	return bounds
}

// joinJob places a task in a queue, and there in its job. A waiting task that no queue takes is left without a job.
// One that is on a node already is always counted somewhere.
func (e *Engine) joinJob(t *task) {
	since := t.arrival
	if t.job != nil {
		since = t.job.arrival // under the previous policy
	}
	t.job = nil
	path, err := e.placer.Place(t.Origin)
	if err != nil {
		if !t.placed() {
			return
		}
		path = e.placer.Nearest(t.Origin)
	}
	q := e.queues[path]
	if q == nil {
		parentPath, _ := policy.SplitPath(path)
		parent := e.queues[parentPath]
		q = e.addQueue(parent, path, parent.settings.Template)
		q.created = true
	}
	j := q.jobs[t.Job]
	if j == nil {
		j = &job{name: t.Job, queue: q, arrival: since}
		q.jobs[t.Job] = j
	}
	if since.compare(j.arrival) < 0 {
		j.arrival = since
	}
	j.tasks++
	t.job = j
}

func (e *Engine) leaveJob(t *task) {
	j := t.job
	if j == nil {
		return
	}
	t.job = nil
	if j.tasks--; j.tasks > 0 {
		return
	}
	q := j.queue
	delete(q.jobs, j.name)
	if q.created && len(q.jobs) == 0 {
		delete(e.queues, q.path)
		q.parent.children = slices.DeleteFunc(q.parent.children, func(child *queue) bool { return child == q })
	}
}

// account adds a request to, or takes it from, the use of the job and of every queue above it.
func (j *job) account(request resource.Vector, apply func(total, request resource.Vector) resource.Vector) {
	j.used = apply(j.used, request)
	for q := j.queue; q != nil; q = q.parent {
		q.used = apply(q.used, request)
	}
}
