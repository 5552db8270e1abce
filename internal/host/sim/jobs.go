package sim

import (
	"fmt"
	"strconv"
	"time"

	"github.com/allot-scheduler/allot/internal/host/gang"
	"github.com/allot-scheduler/allot/internal/host/sim/scenario"
)

// job is the state of a job's controller, which asks for tasks and asks again for the tasks that are evicted.
type job struct {
	*scenario.Job
	index int
	key   string       // in the engine
	queue *queueRecord // nil until the job arrives
	roles []role
	tasks []*task

	driver     *task
	unfinished int
	ended      bool // by its lifetime or a hard timeout

	declaration *gang.Declaration // nil unless it is a gang
	// Of the tasks in its gang's minimum, so many neither run nor have finished, and so many are terminating.
	lacking, terminating int
	goesSingly           bool // after a soft timeout
	// asksAgain is set while a look at its other tasks is on the agenda.
	asksAgain bool
}

// role is the state of one entry of a job's tasks.
type role struct {
	*scenario.Role
	index     int
	counts    [finished + 1]int // by state, but for unasked
	evictions int
	waits     int
	waited    float64 // seconds
}

func newJob(index int, description *scenario.Job) *job {
	j := &job{Job: description, index: index, key: strconv.Itoa(index), roles: make([]role, len(description.Roles))}
	for i, r := range description.Roles {
		j.roles[i] = role{Role: r, index: i}
	}
	return j
}

func (s *simulation) arrive(j *job) {
	j.makeTasks()
	if j.Gang {
		j.declaration = j.declare()
	}
	for _, t := range j.tasks {
		if name := t.role.StartOn; name != "" && s.nodeNamed(name, t.role.At) != nil {
			s.adopt(t, name)
		}
	}
	s.ask(j.tasks...)
	s.gangs.Tend(s.clock()) // so that jobs of one instant reach the engine in the scenario's order
	s.findQueue(j)
}

func (j *job) makeTasks() {
	for i := range j.roles {
		r := &j.roles[i]
		for n := range r.Count {
			t := &task{seq: len(j.tasks), job: j, role: r, isMinMember: j.Gang && n < r.minimum()}
			// A gang's members are ordered by ID. Names need not be unique, and are there for an audit's message.
			t.id = fmt.Sprintf("%s#%d.%07d/%s", j.Name, j.index, t.seq, r.Name)
			j.tasks = append(j.tasks, t)
			if t.isMinMember {
				j.lacking++
			}
			if r.Driver {
				j.driver = t
			}
		}
	}
	j.unfinished = len(j.tasks)
}

// ask creates the tasks that are due among some tasks of one job.
func (s *simulation) ask(tasks ...*task) {
	for _, t := range tasks {
		if t.isDue() {
			s.create(t)
		}
	}
}

func (t *task) isDue() bool {
	j := t.job
	switch {
	case t.state != unasked || j.ended:
		return false
	case t.inGang():
		return j.terminating == 0
	case j.lacking > 0 && !j.goesSingly:
		return false
	}
	return j.driver == nil || j.driver == t || j.driver.isActive()
}

// askSoon has a job ask for whatever has become due, once the present decisions are carried out.
func (s *simulation) askSoon(j *job) {
	if j.asksAgain {
		return
	}
	j.asksAgain = true
	s.after(0, func() {
		j.asksAgain = false
		s.ask(j.tasks...)
		s.finishDriver(j)
	})
}

func (s *simulation) finish(t *task) {
	s.remove(t)
	s.setState(t, finished)
	t.job.unfinished--
	s.finishDriver(t.job)
}

// finishDriver ends a driver without a duration once the job's other tasks, if it has any, have finished.
func (s *simulation) finishDriver(j *job) {
	d := j.driver
	if d != nil && d.state == running && d.role.Duration == scenario.Forever && j.unfinished == 1 && len(j.tasks) > 1 {
		s.finish(d)
	}
}

// evict ends a running task, and with it the rest of its gang, or the job that it drives. No task is given longer than
// maxGrace to terminate.
func (s *simulation) evict(t *task, maxGrace time.Duration) {
	if t.state == terminating && t.ending.At().Sub(s.clock()) > maxGrace {
		s.terminate(t, maxGrace)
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
			s.terminate(t, min(t.role.GracePeriod, maxGrace))
			t.role.evictions++
			s.recordLoss(t, s.now-t.began)
		case t.state == pending:
			s.remove(t)
		case t.state == finished && restart:
			s.setState(t, unasked)
			s.recordLoss(t, min(t.role.Duration, s.now-t.began))
			j.unfinished++
		}
	}
}

// replace follows the end of an evicted task's grace period.
func (s *simulation) replace(t *task) {
	s.remove(t)
	if t.inGang() && t.job.terminating == 0 {
		s.ask(t.job.tasks...)
	}
	s.ask(t)
}

// end evicts a job's running tasks for good, and withdraws the others.
func (s *simulation) end(j *job) {
	j.ended = true
	for _, t := range j.tasks {
		s.evict(t, s.maxGrace)
		if t.state == pending {
			s.recordWait(t)
			s.remove(t)
		}
	}
}
