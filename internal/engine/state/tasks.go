package state

import (
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/affinity"
	"github.com/allot-scheduler/allot/internal/engine/heap"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/side"
	"github.com/allot-scheduler/allot/internal/resource"
)

// Task is either waiting, or placed on a node. [model.Task] explains the fields that it has too.
//
// A cluster has very many tasks. So the fields that a scan reads stand first, and what is seldom set is kept apart.
type Task struct {
	// ID is the host's name for the task.
	ID string
	// Spec and Claims are those of the option by which the task is billed.
	Spec *model.Spec
	// Job is nil for another scheduler's task, and for a task that no queue takes.
	Job *Job
	// Node is nil unless the task is placed.
	Node     *Node
	history  *History // nil until something goes wrong
	Priority int32

	Gang, Separable, Replacement, IsGrowth, Resumes, IsPreempted, NeedsNode bool
	// IsSuccessor is set if it has taken the place of a move.
	IsSuccessor            bool
	isPlanned              bool // it takes its request of the node that it is nominated to
	isSelected, wasEvicted bool

	Billing
	Termination
	*Declared
	Created, Started time.Time
	// Index is for side tables.
	Index             side.ID
	Arrival           Arrival
	Claims            model.Claims
	Successor         func() *model.Successor
	Member            affinity.Member
	DisruptionBudgets []*DisruptionBudget
	// Service is nil unless the task is a replica.
	Service *Service

	logIndex            int32 // of its open eviction or assumption
	nodeIndex, jobIndex int32 // in Node.Tasks and Job.PlacedTasks
	nomination          nomination
	meteredSince        time.Time // zero until the next step, for a task that has come to its job while it ran
}

// nomination is what a task has to know of its [Assignment].
type nomination struct {
	Node  *Node
	Order int64
}

// Flavor is one way for a task to start: in which pool, and by which of its options.
type Flavor struct {
	Pool   PoolAssignment
	Option int
}

// Billing is how a task is charged to its accounts, which depends on its flavor.
type Billing struct {
	Flavor
	// Charge is the request, as accounts count it.
	Charge *resource.Vector
}

// History is what has gone wrong for a task. It outlasts the task's replacement, and ends with its start.
type History struct {
	// Cancellations counts the task's recent plans that were cancelled after they had evicted.
	Cancellations                      int
	NoPreemptionUntil, NoEvictionUntil time.Time
	// TimesOutAt is zero until the timeout of its gang has started.
	TimesOutAt time.Time
	TimedOut   bool
	// DryRunReported is set once a dry run has reported its plan, or its eviction for a maximum.
	DryRunReported bool
}

// History returns a copy of the task's history.
func (t *Task) History() History {
	if t.history == nil {
		return History{}
	}
	return *t.history
}

// AmendHistory returns the task's history, to be changed.
func (t *Task) AmendHistory() *History {
	if t.history == nil {
		t.history = new(History)
	}
	return t.history
}

// TaskOf returns the task that a member of the affinity table stands for.
func TaskOf(m *affinity.Member) *Task { return m.Task.(*Task) }

// ByArrival puts the older task first.
func ByArrival(a, b *Task) int { return a.Arrival.Compare(b.Arrival) }

// Export returns the task for another engine, with its job's origin and without the host's callbacks.
func (t *Task) Export() model.Task {
	x := model.Task{
		ID: t.ID, Job: t.JobName, Origin: t.Origin, Priority: t.Priority, Spec: t.Spec, Topology: t.Topology,
		Created: t.Created, Submitted: t.Submitted, Started: t.Started,
		Timeout: t.Timeout, RunTime: t.RunTime, Lifetime: t.Lifetime, Grace: t.Grace,
		Gang: t.Gang, Separable: t.Separable, Replacement: t.Replacement, ReplacementNode: t.ReplacementNode,
		IsGrowth: t.IsGrowth, Resumes: t.isPlanned, IsPreempted: t.IsPreempted, NeedsNode: t.NeedsNode,
	}
	if t.Job != nil {
		x.Origin, x.Submitted, x.Lifetime = t.Job.Origin, t.Job.submitted, t.Job.asked
	}
	if !t.IsPlaced() {
		x.Spec = t.OptionAt(0).Spec
		for _, option := range t.Fallbacks {
			x.Fallbacks = append(x.Fallbacks, model.Option{Spec: option.Spec})
		}
	}
	// Only the host knows where the task's successor could run.
	if t.Successor != nil {
		x.Successor = func() *model.Successor { return nil }
	}
	return x
}

// IsPlaced reports whether the task is on a node.
func (t *Task) IsPlaced() bool { return t.Node != nil }

// IsPlanned reports whether the task waits for a node that a plan has given it.
func (t *Task) IsPlanned() bool { return t.isPlanned }

// NominatedNode returns the node that a reservation or a plan has for the task, or nil.
func (t *Task) NominatedNode() *Node { return t.nomination.Node }

// IsEssential reports whether the task's job ends with it.
func (t *Task) IsEssential() bool { return t.Spec.Driver || t.Gang && !t.Separable }

// Tasks is every task that the engine knows, other schedulers' too.
type Tasks struct {
	ByID map[string]*Task
	// Placed counts the tasks that are on nodes.
	Placed   int
	Services map[string]*Service
	// Sharers has the placed users of each shared claim, the oldest first.
	Sharers map[string][]*Task
	// SharedAcross has the names of the shared claims whose placed users differ in queue or user.
	SharedAcross map[string]struct{}
	// Releasing is the view of claims that goes with [Projected].
	Releasing model.Gone

	cluster      *Cluster
	jobs         *Jobs
	nodes        *Nodes
	reservations *Reservations
	disruptions  *DisruptionBudgets
	meters       *Meters
	ids          side.IDs
	lastDeclared *Declared
	releasing    heap.Heap[*Task] // by when they are overdue
	lingering    heap.Heap[*Task] // by when they will be gone
}

// Add enters a task that is in no job and on no node yet. If it replaces an old task, which has been removed, it keeps
// that task's age and history. Add also returns the waiting tasks that the new task's rules can now stop.
func (ts *Tasks) Add(d *model.Task, old *Task) (t *Task, affected []*Task) {
	c := ts.cluster
	t = &Task{
		ID: d.ID, Spec: d.Spec, Claims: d.Claims, Priority: d.Priority, Successor: d.Successor,
		Gang: d.Gang, Separable: d.Separable, Replacement: d.Replacement, IsGrowth: d.IsGrowth, Resumes: d.Resumes,
		IsPreempted: d.IsPreempted, NeedsNode: d.NeedsNode, Created: d.Created, Started: d.Started,
		Declared: ts.declaredBy(d), Index: ts.ids.New(), Arrival: Arrival{At: d.Created.UnixMicro()},
	}
	if old != nil {
		t.Arrival.Seq, t.history, t.IsSuccessor = old.Arrival.Seq, old.history, old.IsSuccessor
		t.NeedsNode = t.NeedsNode || old.NeedsNode
	} else {
		t.Arrival.Seq = c.NextSeq()
	}
	ts.ByID[t.ID] = t
	if t.RunTime > 0 {
		c.KnowsTimes = true
	}
	ts.disruptions.cover(t)
	ts.joinService(t)
	c.Mix.count(&t.Spec.Request, 1)
	t.Member.Task = t
	for _, m := range c.Affinity.Add(&t.Member, t.Spec.Traits, t.Spec.Rules) {
		affected = append(affected, TaskOf(m))
	}
	return t, affected
}

// Remove forgets a task that is placed, or that waits without a reservation.
func (ts *Tasks) Remove(t *Task) {
	if t.IsPlaced() && t.Job != nil {
		ts.jobs.noteEnd(t)
		ts.meters.noteEnd(t)
	}
	if t.IsPlaced() {
		ts.Vacate(t)
	}
	ts.forget(t)
	ts.cluster.Changes.Report(Event)
}

func (ts *Tasks) forget(t *Task) {
	ts.jobs.Release(t.Job)
	ts.cluster.Affinity.Remove(&t.Member)
	ts.disruptions.uncover(t)
	ts.leaveService(t)
	ts.cluster.Mix.count(&t.OptionAt(0).Spec.Request, -1)
	ts.ids.Free(t.Index)
	delete(ts.ByID, t.ID)
}

// CheckTotal refuses a task that would take what all placed tasks request past its bound.
func (c *Cluster) CheckTotal(spec *model.Spec) error {
	if c.Used.Add(spec.Request).Add(spec.Surcharge).Largest() > resource.MaxTotal {
		return model.ErrTooLarge
	}
	return nil
}

// Adopt places a new task that is found running, whatever the limits say. It joins a given job, or else its own.
// If it replaces a placed task of the given job, meteredSince is that task's.
func (ts *Tasks) Adopt(t *Task, j *Job, node string, meteredSince time.Time) {
	if j == nil {
		j, _ = ts.jobs.find(t, true)
	}
	ts.jobs.Join(t, j)
	ts.Occupy(t, node)
	ts.meters.adopt(t, meteredSince)
	ts.jobs.SetAdmitted(j, true)
	ts.cluster.Changes.Recharged = append(ts.cluster.Changes.Recharged, j)
}

// Occupy is Adopt without a job, for another scheduler's task.
func (ts *Tasks) Occupy(t *Task, node string) {
	c, n := ts.cluster, ts.nodes.named(node)
	if t.Started.IsZero() {
		t.Started = t.Created
	}
	c.assign(t, c.assignmentOn(t, n))
	ts.place(t, n, nil)
	c.Changes.Report(Event | PlansAtRisk)
	c.reportCounters()
}

// SetStarted corrects the time at which a placed task began to run.
func (ts *Tasks) SetStarted(t *Task, at time.Time) {
	t.Started = at
	ts.nodes.project(t.Node)
}

// Vacate gives a placed task's resources and quota back for good.
func (ts *Tasks) Vacate(t *Task) {
	n := t.Node
	ts.meters.count(t, -1)
	ts.stopLingering(t)
	ts.setPhase(t, Running)
	ts.unplace(t)
	if t.Claims != nil {
		ts.cluster.Changes.Report(NodeAnswers)
	}
	ts.cluster.reportFreed(n, t.Job)
	ts.nodes.ForgetIfUnused(n)
}

// place and its inverse, unplace, are the only ways for a task to come onto a node and to leave it.
func (ts *Tasks) place(t *Task, n *Node, gone model.Gone) {
	c := ts.cluster
	c.charge(t, Current, 1)
	t.Node, t.nodeIndex = n, int32(len(n.Tasks))
	n.Tasks = append(n.Tasks, t)
	t.takeClaims(n, gone)
	if j := t.Job; j != nil {
		t.jobIndex = int32(len(j.PlacedTasks))
		j.PlacedTasks = append(j.PlacedTasks, t)
	}
	ts.countOnNode(t, n, 1)
	if n.IsPresent() {
		c.Affinity.Place(&t.Member, n.Slot)
	}
	ts.nodes.reindex(n)
}

func (ts *Tasks) unplace(t *Task) {
	c, n := ts.cluster, t.Node
	c.charge(t, Current, -1)
	t.releaseClaims()
	t.Node = nil
	n.Tasks[len(n.Tasks)-1].nodeIndex = t.nodeIndex
	n.Tasks = deleteUnordered(n.Tasks, t.nodeIndex)
	if j := t.Job; j != nil {
		j.PlacedTasks[len(j.PlacedTasks)-1].jobIndex = t.jobIndex
		j.PlacedTasks = deleteUnordered(j.PlacedTasks, t.jobIndex)
	}
	ts.countOnNode(t, n, -1)
	if n.IsPresent() {
		c.Affinity.Lift(&t.Member)
	}
	ts.nodes.reindex(n)
}

func (ts *Tasks) countOnNode(t *Task, n *Node, delta int) {
	resource.Shift(&n.Used, &t.Spec.Request, delta)
	resource.Shift(&ts.cluster.Used, t.Charge, delta)
	if t.Job == nil {
		ts.cluster.Generation.Outside++
	} else if t.IsEssential() {
		t.Job.Essential += delta
	}
	ts.Placed += delta
	t.countByPriority(delta)
	t.countAsHealthy(n, delta)
	ts.countSharer(t, delta)
}

// countAsHealthy adds a task on a node to the counts that leave out ending tasks, or with a delta of -1 takes it out.
func (t *Task) countAsHealthy(n *Node, delta int) {
	if t.IsEnding() {
		return
	}
	if t.Service != nil {
		t.Service.count(n, delta)
	}
	if !t.Spec.Unready {
		for _, b := range t.DisruptionBudgets {
			b.healthy += delta
		}
	}
}

// deleteUnordered puts the last task in the place of another.
func deleteUnordered(tasks []*Task, i int32) []*Task {
	last := len(tasks) - 1
	tasks[i] = tasks[last]
	return slices.Delete(tasks, last, last+1)
}
