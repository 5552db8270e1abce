package sim

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/allot-scheduler/allot/internal/engine"
	"github.com/allot-scheduler/allot/internal/scenario"
)

type job struct {
	*scenario.Job
	index      int
	queue      *queueRecord // nil until it arrives
	evictions  []int        // by role
	tasks      []*task
	driver     *task
	unfinished int
	leaving    int
}

type task struct {
	id        string
	seq       int // within the job
	job       *job
	role      *scenario.Role
	roleIndex int

	state   state
	since   time.Duration // of the wait, or of the use that is not recorded yet
	node    *node
	ending  *appointment
	started bool // at least once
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
	return &job{Job: description, index: index, evictions: make([]int, len(description.Roles))}
}

func inOrder(tasks map[*task]struct{}) []*task {
	return slices.SortedFunc(maps.Keys(tasks), func(a, b *task) int {
		return cmp.Or(cmp.Compare(a.job.index, b.job.index), cmp.Compare(a.seq, b.seq))
	})
}

func (s *simulation) arrive(j *job) {
	for i, role := range j.Roles {
		for range role.Count {
			t := &task{seq: len(j.tasks), job: j, role: role, roleIndex: i}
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
			s.check(t.role.At, s.engine.Adopt(s.enter(t), name))
			s.begin(t, name)
		}
	}
	s.ask(j, j.tasks...)
	s.findQueue(j)
}

// enter describes a task to the engine.
func (s *simulation) enter(t *task) engine.Task {
	s.tasks[t.id] = t
	j := t.job
	return engine.Task{
		ID: t.id, Job: strconv.Itoa(j.index), Origin: j.Origin, Priority: j.Priority, Created: s.clock(s.now), Spec: t.role.Spec,
	}
}

// ask plays a job's controller: it asks for those of the tasks that are due. A gang is asked for as a whole.
func (s *simulation) ask(j *job, tasks ...*task) {
	if j.Gang && j.leaving > 0 {
		return
	}
	if j.Gang {
		tasks = j.tasks
	}
	var due []engine.Task
	for _, t := range tasks {
		driven := j.driver == nil || j.driver == t || j.driver.state == running || j.driver.state == finished
		if t.state == unasked && (driven || j.Gang) {
			t.state, t.since = pending, s.now
			due = append(due, s.enter(t))
		}
	}
	size := 1
	if j.Gang {
		size = max(len(due), 1)
	}
	for unit := range slices.Chunk(due, size) {
		s.check(j.At, s.engine.Submit(unit...))
	}
}

func (s *simulation) begin(t *task, nodeName string) {
	j := t.job
	if view, _ := s.views.JobOf(t.id); j.queue == nil || j.queue.path != view.Queue {
		j.queue = s.queue(view.Queue)
	}
	if t.state == pending {
		j.queue.waits = append(j.queue.waits, s.now-t.since)
	}
	if !t.started {
		t.started = true
		s.progress.Started++
	}
	t.state, t.since, t.node = running, s.now, s.nodes[nodeName]
	t.node.tasks[t] = struct{}{}
	if t.role.Duration != scenario.Forever {
		t.ending = s.agenda.add(s.now+t.role.Duration, func() { s.finish(t) })
	}
	if t == j.driver {
		s.agenda.add(s.now, func() {
			s.ask(j, j.tasks...)
			s.finishDriver(j)
		})
	}
}

func (s *simulation) finish(t *task) {
	s.withdraw(t)
	t.state = finished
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
	s.agenda.cancel(t.ending)
	s.engine.Remove(t.id)
	delete(s.tasks, t.id)
	t.state, t.node, t.ending = unasked, nil, nil
}

// evict ends a running task, and with it the rest of its gang, or the job that it drives.
func (s *simulation) evict(t *task) {
	if t.state != running {
		return
	}
	j, ended := t.job, []*task{t}
	restart := t == j.driver || j.Gang && j.driver != nil && j.driver.state == running
	if restart || j.Gang {
		ended = j.tasks
	}
	for _, t := range ended {
		switch {
		case t.state == running:
			s.engine.Leave(t.id)
			s.agenda.cancel(t.ending)
			t.state, t.ending = leaving, s.agenda.add(s.now+t.role.GracePeriod, func() { s.leave(t) })
			j.leaving++
			j.evictions[t.roleIndex]++
		case t.state == pending:
			s.withdraw(t)
		case t.state == finished && restart:
			t.state = unasked
			j.unfinished++
		}
	}
}

// leave ends an evicted task's grace period.
func (s *simulation) leave(t *task) {
	s.withdraw(t)
	t.job.leaving--
	s.ask(t.job, t)
}
