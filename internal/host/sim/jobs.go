package sim

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/allot-scheduler/allot/internal/host/gang"
	"github.com/allot-scheduler/allot/internal/host/sim/scenario"
	"github.com/allot-scheduler/allot/internal/policy"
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
	active     int  // the tasks that run or have finished
	ended      bool // by its lifetime or a hard timeout

	declaration *gang.Declaration // nil unless it is a gang
	goesSingly  bool              // after a soft timeout
	// asksAgain is set while a look at its other tasks is on the agenda.
	asksAgain bool
}

// role is the state of one entry of a job's tasks.
type role struct {
	*scenario.Role
	index int
	// declared is the role as its job's gang has it, or nil. The entries of one task group share it.
	declared                           *gangRole
	counts                             [finished + 1]int // by state, but for unasked
	evictions                          int
	expiredPlaceholders                int
	scaleUpRequests, scaleUpsWithdrawn int
	waits                              int
	waited                             float64 // seconds
}

func newJob(index int, description *scenario.Job) *job {
	j := &job{Job: description, index: index, key: strconv.Itoa(index), roles: make([]role, len(description.Roles))}
	for i, r := range description.Roles {
		j.roles[i] = role{Role: r, index: i}
	}
	return j
}

func (s *simulation) arrive(j *job) {
	if j.Gang {
		j.declare()
	}
	j.makeTasks()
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
		for range r.Count {
			t := &task{seq: len(j.tasks), job: j, role: r}
			if j.Gang {
				t.isMinMember = r.declared.made < r.declared.minimum
				r.declared.made++
			}
			// A gang's members are ordered by ID. Names need not be unique, and are there for an audit's message.
			t.id = fmt.Sprintf("%s#%d.%07d/%s", j.Name, j.index, t.seq, r.Name)
			j.tasks = append(j.tasks, t)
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
		switch {
		case !t.isDue():
		case t.role.Delay > 0 && !t.wasDelayed:
			s.delay(t)
		default:
			s.create(t)
		}
	}
}

func (s *simulation) delay(t *task) {
	s.setState(t, delayed)
	t.wasDelayed = true
	t.ending = s.after(t.role.Delay, func() {
		s.setState(t, unasked)
		s.ask(t)
	})
}

func (t *task) isDue() bool {
	j := t.job
	switch {
	case t.state != unasked || j.ended:
		return false
	case j.TaskGroups != nil: // placeholders stand for the tasks that wait for the driver
	case t.inGang():
		return true
	case j.awaitsMinimum():
		return false
	}
	return j.driver == nil || j.driver == t || j.driver.isActive()
}

// awaitsMinimum reports whether the job is a gang that has yet to start.
func (j *job) awaitsMinimum() bool {
	return j.Gang && j.declaration.Minimum > 0 && j.active == 0 && !j.goesSingly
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

// evict ends a running task, and with a driver its whole job. No task is given longer than maxGrace to terminate.
func (s *simulation) evict(t *task, maxGrace time.Duration) {
	switch {
	case t.state == terminating && t.ending.At().Sub(s.clock()) > maxGrace:
		s.terminate(t, maxGrace)
	case t.state == running && t == t.job.driver:
		s.restart(t.job, maxGrace)
	case t.state == running:
		s.evictAlone(t, maxGrace)
	}
}

func (s *simulation) evictAlone(t *task, maxGrace time.Duration) {
	s.terminate(t, min(t.role.GracePeriod, maxGrace))
	t.role.evictions++
	s.recordLoss(t, s.now-t.began)
}

// restart ends all of a job's tasks, and has the finished tasks run again.
func (s *simulation) restart(j *job, maxGrace time.Duration) {
	for _, t := range j.tasks {
		t.wasDelayed = false
		switch t.state {
		case running:
			s.evictAlone(t, maxGrace)
		case delayed, pending:
			s.remove(t)
		case finished:
			s.setState(t, unasked)
			s.recordLoss(t, min(t.role.Duration, s.now-t.began))
			j.unfinished++
		}
	}
}

// fail ends the first running task with the given names, if there is one. It gets no grace period.
func (s *simulation) fail(jobName, taskName string) {
	for _, j := range s.jobs {
		if j.Name != jobName {
			continue
		}
		i := slices.IndexFunc(j.tasks, func(t *task) bool { return t.state == running && t.role.Name == taskName })
		if i >= 0 {
			s.evict(j.tasks[i], policy.Never)
			s.replace(j.tasks[i])
			return
		}
	}
}

// replace follows the end of an evicted task's grace period.
func (s *simulation) replace(t *task) {
	s.remove(t)
	if t == t.job.driver {
		s.ask(t.job.tasks...)
	} else {
		s.ask(t)
	}
}

// end evicts a job's running tasks for good, and withdraws the others.
func (s *simulation) end(j *job) {
	j.ended = true
	for _, t := range j.tasks {
		s.evict(t, s.maxGrace)
		if t.state == pending {
			s.recordWait(t)
		}
		if t.state == pending || t.state == delayed {
			s.remove(t)
		}
	}
}
