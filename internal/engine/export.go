package engine

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/reserve"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// An engine exports its state as events, and another engine replays them, on any goroutine. The copy has nothing that
// calls back into the host: its devices are only counted, and it knows nothing of volumes.

// Event is a part of an engine's state. Exactly one of its fields is set.
type Event struct {
	node    *exportedNode
	tasks   *exportedTasks
	cluster *exportedCluster
}

type exportedNode struct {
	model.Node
	seq int64
}

// exportedTasks is a placed task, or a waiting unit.
type exportedTasks struct {
	tasks   []model.Task
	arrival state.Arrival
	node    string
	goneAt  time.Time
	job     *exportedJob // nil for another scheduler's task
}

type exportedJob struct {
	queue          string
	arrival, place state.Arrival
	isAdmitted     bool
}

type exportedCluster struct {
	now            time.Time
	names          *resource.Names
	policy         *policy.Policy
	sharedCapacity resource.Vector
	draining       map[string]*policy.Queue
	reclaimers     []string
	queueStates    map[string]model.QueueState
	jobControls    map[string]model.JobControls
	disruptions    map[string]model.DisruptionBudget
	past           model.Past
	reservations   []reserve.Exported
}

// Export yields the engine's state. The engine may take events between two, and the copy is then a little off.
func (v *views) Export() iter.Seq[Event] {
	return func(yield func(Event) bool) {
		for n := range v.state.Nodes.Present {
			if !yield(Event{node: &exportedNode{n.Node, n.Seq}}) {
				return
			}
		}
		for _, t := range v.state.Tasks.ByID {
			if tasks := v.exportTasks(t); tasks != nil && !yield(Event{tasks: tasks}) {
				return
			}
		}
		yield(Event{cluster: v.exportCluster()})
	}
}

// exportTasks returns nil for a task that has no queue, and for all of a waiting unit's tasks but the first.
func (v *views) exportTasks(t *state.Task) *exportedTasks {
	u, x := v.pending.UnitOf(t), &exportedTasks{arrival: t.Arrival}
	switch {
	case t.IsPlaced():
		x.tasks, x.node, x.goneAt = []model.Task{t.Export()}, t.Node.Name, t.EndingAt()
	case u == nil || u.Tasks[0] != t || t.Job == nil:
		return nil
	default:
		for _, member := range slices.SortedFunc(slices.Values(u.Tasks), state.ByArrival) {
			x.tasks = append(x.tasks, member.Export())
		}
		x.arrival = u.Arrival
	}
	if j := t.Job; j != nil {
		x.job = &exportedJob{j.Queue.Path, j.Arrival, j.Place, j.IsAdmitted}
	}
	return x
}

func (v *views) exportCluster() *exportedCluster {
	s := v.state
	c := &exportedCluster{
		now: s.Now, names: s.Names.Clone(), policy: s.Policy, sharedCapacity: s.SharedCapacity(),
		draining: map[string]*policy.Queue{}, disruptions: s.DisruptionBudgets.All(), past: s.Meters.Past(),
		reservations: v.reservations.Export(),
	}
	c.queueStates, c.jobControls = s.Controls.All()
	for q := range s.Queues.Root.Subtree {
		if q.Settings.Draining {
			c.draining[q.Path] = q.Settings
		}
		if q.HasReclaimed {
			c.reclaimers = append(c.reclaimers, q.Path)
		}
	}
	return c
}

// Replay returns a new engine that has the state of another, as all events of one export give it. It also returns its
// tasks: the placed ones, and then the waiting ones by age.
func Replay(events []Event) (e *Engine, tasks []model.TaskState) {
	cluster := events[len(events)-1].cluster
	var nodes []*exportedNode
	var placed, waiting []*exportedTasks
	holdovers := model.Holdovers{Draining: cluster.draining}
	for _, event := range events {
		switch x := event.tasks; {
		case event.node != nil:
			nodes = append(nodes, event.node)
		case x == nil:
		case x.node != "":
			placed = append(placed, x)
		default:
			waiting = append(waiting, x)
		}
		if x := event.tasks; x != nil && x.job != nil {
			holdover := model.Holdover{Job: x.tasks[0].Job, Requested: x.tasks[0].Origin.Requested, Queue: x.job.queue}
			holdovers.Jobs = append(holdovers.Jobs, holdover)
		}
	}
	e = New(cluster.names, cluster.policy)
	e.state.Now = cluster.now
	e.RestoreHoldovers(holdovers)
	slices.SortFunc(nodes, func(a, b *exportedNode) int { return cmp.Compare(a.seq, b.seq) })
	for _, n := range nodes {
		_ = e.SetNode(n.Node) // The first engine has taken it, as it has all that follows.
	}
	e.replayControls(cluster)
	for _, list := range [][]*exportedTasks{placed, waiting} {
		slices.SortFunc(list, func(a, b *exportedTasks) int { return a.arrival.Compare(b.arrival) })
		for _, x := range list {
			tasks = append(tasks, e.replayTasks(x)...)
		}
	}
	e.replayHistory(cluster)
	return e, tasks
}

func (e *Engine) replayControls(cluster *exportedCluster) {
	_ = e.SetSharedCapacity(cluster.sharedCapacity)
	for path, to := range cluster.queueStates {
		e.SetQueueState(path, to)
	}
	for job, controls := range cluster.jobControls {
		e.SetJobControls(job, controls)
	}
	for name, budget := range cluster.disruptions {
		e.SetDisruptionBudget(name, budget)
	}
}

func (e *Engine) replayTasks(x *exportedTasks) (states []model.TaskState) {
	// A task that has started or has been replaced while the state was exported may be there twice.
	tasks := slices.DeleteFunc(x.tasks, func(t model.Task) bool { return e.state.Tasks.ByID[t.ID] != nil })
	switch {
	case len(tasks) == 0:
		return nil
	case x.job == nil:
		_ = e.Occupy(tasks[0].ID, tasks[0].Spec, x.node)
	case x.node != "":
		_ = e.Adopt(tasks[0], x.node)
	default:
		_ = e.Submit(tasks...)
	}
	if !x.goneAt.IsZero() {
		e.SetTerminating(tasks[0].ID, x.goneAt)
	}
	if t := e.state.Tasks.ByID[tasks[0].ID]; t != nil && t.Job != nil {
		t.Job.Arrival, t.Job.Place = x.job.arrival, x.job.place
		e.state.Jobs.SetAdmitted(t.Job, x.job.isAdmitted || t.Job.IsAdmitted)
		e.pending.Order.Update(t.Job)
		e.passOnChanges()
	}
	for _, t := range tasks {
		states = append(states, model.TaskState{Task: t, IsPlaced: x.node != "", GoneAt: x.goneAt})
	}
	return states
}

func (e *Engine) replayHistory(cluster *exportedCluster) {
	e.Recall(cluster.past, cluster.now)
	e.followControls()
	e.catchUp()
	for _, path := range cluster.reclaimers {
		if q := e.state.Queues.At(path); q != nil {
			e.state.NoteReclaim(q)
		}
	}
	e.pending.Order.UpdateAll()
	e.reservations.Import(cluster.reservations)
}
