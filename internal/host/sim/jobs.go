package sim

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/host/loop"
	"github.com/allot-scheduler/allot/internal/host/sim/scenario"
	"github.com/allot-scheduler/allot/internal/resource/quantity"
)

type job struct {
	*scenario.Job
	index      int
	queue      *queueRecord        // nil until it arrives
	evictions  []int               // by role
	counts     [][finished + 1]int // by role and state, but for unasked
	waits      []waitSum           // by role
	tasks      []*task
	driver     *task
	unfinished int
	leaving    int  // members of its gang
	isGang     bool // until a soft timeout
	ended      bool // by its lifetime or a hard timeout
}

type task struct {
	id        string
	seq       int // within the job
	job       *job
	role      *scenario.Role
	roleIndex int

	state    state
	since    time.Duration // of the wait, or of the use that is not recorded yet
	began    time.Duration // its last start
	node     *node
	ending   *loop.Timer
	started  bool // at least once
	isMember bool // of its gang's minimum
}

type state uint8

const (
	unasked state = iota
	pending
	running
	leaving
	finished
)

func newJob(index int, description *scenario.Job) *job {
	return &job{Job: description, isGang: description.Gang, waits: make([]waitSum, len(description.Roles)), index: index, evictions: make([]int, len(description.Roles)), counts: make([][finished + 1]int, len(description.Roles))}
}

func inOrder(tasks map[*task]struct{}) []*task {
	return slices.SortedFunc(maps.Keys(tasks), func(a, b *task) int {
		return cmp.Or(cmp.Compare(a.job.index, b.job.index), cmp.Compare(a.seq, b.seq))
	})
}

func (s *simulation) arrive(j *job) {
	for i, role := range j.Roles {
		for n := range role.Count {
			t := &task{seq: len(j.tasks), job: j, role: role, roleIndex: i, isMember: role.Minimum == nil || n < *role.Minimum}
			// Names need not be unique, and are there for an audit's message.
			t.id = fmt.Sprintf("%s/%s#%d.%d", j.Name, role.Name, j.index, t.seq)
			j.tasks = append(j.tasks, t)
			if role.Driver {
				j.driver = t
			}
		}
	}
	j.unfinished = len(j.tasks)
	for _, t := range j.tasks {
		if name := t.role.StartOn; name != "" && s.nodeNamed(name, t.role.At) != nil {
			s.check(t.role.At, s.loop.Adopt(s.enter(t), name))
			s.begin(t, name)
		}
	}
	s.ask(j, j.tasks...)
	s.findQueue(j)
}

// enter describes a task to the engine.
func (s *simulation) enter(t *task) model.Task {
	s.tasks[t.id] = t
	j := t.job
	spec := t.role.Spec
	if t.role.MaxUnavailable != nil {
		spec = new(*spec)
		spec.Budgets = []string{t.budgetName()}
	}
	described := model.Task{
		ID: t.id, Job: strconv.Itoa(j.index), Origin: j.Origin, Priority: j.Priority, Created: s.clock(), Spec: spec,
		Grace: t.role.GracePeriod, RunTime: t.role.RunTime, Submitted: epoch.Add(j.Arrival), Lifetime: j.Lifetime,
	}
	if t.inGang() {
		described.Gang, described.Topology, described.Timeout = len(j.tasks) > 1, j.Together, j.GangTimeout
	}
	if described.RunTime == 0 && s.KnownDurations > 0 && t.role.Duration != scenario.Forever {
		described.RunTime = max(time.Duration(min(float64(t.role.Duration)*s.KnownDurations, float64(quantity.MaxTime))), 1)
	}
	return described
}

func (t *task) inGang() bool { return t.isMember && t.job.isGang }

// ask plays a job's controller: it asks for those of the tasks that are due. A gang's minimum is asked for as a whole,
// and the job's other tasks once that has started.
func (s *simulation) ask(j *job, tasks ...*task) {
	if j.ended || j.isGang && j.leaving > 0 {
		return
	}
	want := func(t *task) model.Task {
		s.setState(t, pending)
		t.since = s.now
		return s.enter(t)
	}
	if j.isGang {
		var gang []model.Task
		for _, t := range j.tasks {
			if t.isMember && t.state == unasked {
				gang = append(gang, want(t))
			}
		}
		if len(gang) > 0 {
			s.check(j.At, s.loop.Submit(gang...))
		}
		if slices.ContainsFunc(j.tasks, func(t *task) bool { return t.isMember && t.state == pending }) {
			return
		}
	}
	for _, t := range tasks {
		if t.state == unasked && (j.driver == nil || j.driver == t || j.driver.state == running || j.driver.state == finished) {
			s.check(j.At, s.loop.Submit(want(t)))
		}
	}
}

func (s *simulation) begin(t *task, nodeName string) {
	j := t.job
	if view, _ := s.views.JobOf(t.id); j.queue == nil || j.queue.path != view.Queue {
		j.queue = s.queue(view.Queue)
	}
	if t.state == pending {
		s.recordWait(t)
	}
	if !t.started {
		t.started = true
		s.progress.Started++
	}
	s.setState(t, running)
	t.since, t.began, t.node = s.now, s.now, s.nodes[nodeName]
	s.journal.Started(t.id)
	t.node.tasks[t] = struct{}{}
	if t.role.Duration != scenario.Forever {
		t.ending = s.after(t.role.Duration, func() { s.finish(t) })
	}
	if t == j.driver || t.inGang() && t.seq == slices.IndexFunc(j.tasks, (*task).inGang) {
		s.after(0, func() {
			s.ask(j, j.tasks...)
			s.finishDriver(j)
		})
	}
}

func (s *simulation) finish(t *task) {
	s.withdraw(t)
	s.setState(t, finished)
	t.job.unfinished--
	s.finishDriver(t.job)
}

// finishDriver ends a driver without a duration once the job's other tasks, if it has any, have finished.
func (s *simulation) finishDriver(j *job) {
	if d := j.driver; d != nil && d.state == running && d.role.Duration == scenario.Forever && j.unfinished == 1 && len(j.tasks) > 1 {
		s.finish(d)
	}
}

// withdraw takes a task off its node, if it has one, and out of the engine.
func (s *simulation) withdraw(t *task) {
	if t.node != nil {
		s.recordUse(t)
		delete(t.node.tasks, t)
	}
	s.loop.Agenda.Cancel(t.ending)
	s.loop.Remove(t.id)
	delete(s.tasks, t.id)
	s.setState(t, unasked)
	t.node, t.ending = nil, nil
}

// evict ends a running task, and with it the rest of its gang, or the job that it drives. None of them is given longer
// than maxGrace to leave.
func (s *simulation) evict(t *task, maxGrace time.Duration) {
	if t.state == leaving && t.ending.At().Sub(s.clock()) > maxGrace {
		s.leaveAfter(t, maxGrace)
	}
	if t.state != running {
		return
	}
	j, ended := t.job, []*task{t}
	restart := t == j.driver || t.inGang() && j.driver != nil && j.driver.state == running
	if restart || t.inGang() {
		ended = j.tasks
	}
	for _, t := range ended {
		switch {
		case t.state == running:
			s.leaveAfter(t, min(t.role.GracePeriod, maxGrace))
			s.setState(t, leaving)
			j.leaving += count(t.inGang())
			j.evictions[t.roleIndex]++
			s.recordLoss(t, s.now-t.began)
		case t.state == pending:
			s.withdraw(t)
		case t.state == finished && restart:
			s.setState(t, unasked)
			s.recordLoss(t, min(t.role.Duration, s.now-t.began))
			j.unfinished++
		}
	}
}

func (s *simulation) leaveAfter(t *task, grace time.Duration) {
	s.loop.SetTerminating(t.id, epoch.Add(s.now+grace))
	s.loop.Agenda.Cancel(t.ending)
	t.ending = s.after(grace, func() { s.leave(t) })
}

// leave ends an evicted task's grace period.
func (s *simulation) leave(t *task) {
	s.withdraw(t)
	t.job.leaving -= count(t.inGang())
	s.ask(t.job, t)
}

func count(b bool) int {
	if b {
		return 1
	}
	return 0
}

func (t *task) budgetName() string { return fmt.Sprint(t.job.index, "/", t.roleIndex) }

// setState also plays the controller of the disruption budget that covers a task, if one does.
func (s *simulation) setState(t *task, to state) {
	counts := &t.job.counts[t.roleIndex]
	counts[t.state]--
	counts[to]++
	s.busy.pending += count(to == pending) - count(t.state == pending)
	if t.state = to; t.role.MaxUnavailable != nil {
		unavailable := t.role.Count - counts[running] - counts[finished]
		s.engine.SetBudget(t.budgetName(), model.Budget{Allowed: max(*t.role.MaxUnavailable-unavailable, 0), Healthy: counts[running]})
	}
}
