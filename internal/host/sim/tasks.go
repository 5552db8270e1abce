package sim

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/host/gang"
	"github.com/allot-scheduler/allot/internal/host/loop"
	"github.com/allot-scheduler/allot/internal/host/sim/scenario"
	"github.com/allot-scheduler/allot/internal/resource/quantity"
)

// task stands for a pod and for each pod that replaces it, or else for a placeholder. A run may have a million at a
// time, so its small fields stand together.
type task struct {
	id          string
	job         *job
	role        *role
	seq         int32 // within the job
	rank        int32 // within its entry, or among the tasks that the job's parts divide
	incarnation int32 // how many pods it has been
	isMinMember bool  // within its role's minimum, if its job is a gang

	state   state
	started bool // at least once
	// wasDelayed is set once its role's delay has begun, until its job starts afresh.
	wasDelayed bool
	since      time.Duration // of the wait, or of the use that is not recorded yet
	began      time.Duration // its last start
	node       *node
	ending     *loop.Timer     // of its delay, its run or its grace period
	request    *scaleUpRequest // or nil

	// placeholder is nil for a real task. A placeholder has no state, and is not among the tasks of its job or node.
	placeholder *placeholder
}

type state uint8

const (
	unasked state = iota
	delayed
	pending
	running
	terminating
	finished
)

func (t *task) isActive() bool { return t.state == running || t.state == finished }

func (t *task) spec() *model.Spec {
	if t.placeholder != nil {
		return t.placeholder.spec
	}
	return t.role.Spec
}

func inOrder(tasks map[*task]struct{}) []*task {
	return slices.SortedFunc(maps.Keys(tasks), func(a, b *task) int {
		return cmp.Or(cmp.Compare(a.job.index, b.job.index), cmp.Compare(a.seq, b.seq))
	})
}

// describeTask returns a task as the engine sees it, but for what its gang adds.
func (s *simulation) describeTask(t *task) model.Task {
	j, spec := t.job, t.role.Spec
	if t.role.MaxUnavailable != nil {
		spec = new(*spec)
		spec.DisruptionBudgets = []string{t.budgetName()}
	}
	return model.Task{
		ID: t.id, Job: j.key, Origin: j.Origin, Priority: j.Priority, Created: epoch.Add(t.since), Spec: spec,
		Grace: t.role.GracePeriod, RunTime: s.runTimeOf(t.role), Submitted: epoch.Add(j.Arrival), Lifetime: j.Lifetime,
		NeedsNode: t.request != nil,
	}
}

func (s *simulation) runTimeOf(r *role) time.Duration {
	if r.RunTime > 0 || s.KnownDurations == 0 || r.Duration == scenario.Forever {
		return r.RunTime
	}
	estimate := min(float64(r.Duration)*s.KnownDurations, float64(quantity.MaxTime))
	return max(time.Duration(estimate), 1)
}

// enlist adds a task to the tasks that exist.
func (s *simulation) enlist(t *task) {
	s.tasks[t.id] = t
	if len(t.spec().Rules) > 0 {
		s.withRules++
	}
}

// delist undoes enlist. It also accepts a task that was never enlisted, such as a delayed task.
func (s *simulation) delist(t *task) {
	if len(t.spec().Rules) > 0 && s.tasks[t.id] != nil {
		s.withRules--
	}
	delete(s.tasks, t.id)
}

func (s *simulation) create(t *task) {
	s.setState(t, pending)
	s.enlist(t)
	t.since = s.now
	t.incarnation++
	s.autoscaler.lastChange = s.now
	if t.job.Gang {
		member := s.gangs.Put(t.asMember(), gang.HeldBack)
		if t.job.goesSingly { // the manager forgets a gang that has no members for a while
			member.Gang().RestoreSoftTimeout()
		}
	} else {
		s.check(t.job.At, s.loop.Submit(s.describeTask(t)))
	}
}

// adopt starts a task on its "startOn" node, as a cluster would find it already running there.
func (s *simulation) adopt(t *task) {
	node := t.role.StartOn
	if s.nodeNamed(node, t.role.At) == nil {
		return
	}
	s.enlist(t)
	t.since = s.now
	described := s.describeTask(t)
	if t.job.Gang {
		s.gangs.Put(t.asMember(), gang.Bound)
	}
	if t.isMinMember && max(len(t.job.tasks), t.job.declaration.Minimum) > 1 {
		described.Gang = true
		s.gangs.Bound(t.id, t.uid())
	}
	s.check(t.role.At, s.loop.Adopt(described, node))
	s.begin(t, node)
}

// readopt tells the engine of the groups of a task that runs.
func (s *simulation) readopt(t *task) {
	member := s.gangs.Member(t.id)
	described := s.describeTask(t)
	described.Gang = member.Next() != ""
	described.Started = epoch.Add(t.began)
	s.check(t.role.At, s.loop.Adopt(member.Complete(described), t.node.Name))
}

func (s *simulation) begin(t *task, node string) {
	j := t.job
	view, _ := s.views.JobOf(t.id)
	if j.queue == nil || j.queue.path != view.Queue {
		j.queue = s.recorder.queue(view.Queue)
	}
	if t.state == pending {
		s.recorder.recordWait(t)
	}
	s.setState(t, running)
	t.since = s.now
	t.began = s.now
	s.gangs.Bound(t.id, s.gangs.Member(t.id).Next())
	if !t.started {
		t.started = true
		s.progress.Started++
	}
	t.enterNode(s.nodes[node])
	t.node.noteUse()
	s.autoscaler.lastChange = s.now
	if t.role.Duration != scenario.Forever {
		t.ending = s.after(t.role.Duration, func() { s.finish(t) })
	}
	startsGang := j.Gang && j.active == 1
	if t == j.driver || startsGang {
		s.askSoon(j)
	}
}

// remove takes a task off its node, if it has one, and out of the engine.
func (s *simulation) remove(t *task) {
	if t.node != nil {
		s.recorder.recordUse(t)
		t.leaveNode()
		s.autoscaler.lastChange = s.now
	}
	s.recorder.withdrawRequest(t)
	s.loop.Agenda.Cancel(t.ending)
	s.loop.Remove(t.id)
	s.gangs.Remove(t.id)
	s.delist(t)
	s.setState(t, unasked)
	t.ending = nil
}

// setState also plays the controller of the disruption budget that covers a task, if there is one.
func (s *simulation) setState(t *task, to state) {
	s.count(t, -1)
	t.state = to
	s.count(t, 1)
	if r := t.role; r.MaxUnavailable != nil {
		unavailable := r.Count - r.counts[running] - r.counts[finished]
		allowed := max(*r.MaxUnavailable-unavailable, 0)
		figures := model.DisruptionBudget{Allowed: allowed, Healthy: r.counts[running]}
		s.engine.SetDisruptionBudget(t.budgetName(), figures)
	}
}

func (s *simulation) count(t *task, delta int) {
	t.role.counts[t.state] += delta
	switch {
	case t.state == pending:
		s.recorder.busy.pending += delta
	case t.isActive():
		t.job.active += delta
	}
}

func (t *task) budgetName() string { return fmt.Sprint(t.job.index, "/", t.role.index) }
