package sim

import (
	"fmt"
	"strconv"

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
	active     int  // the tasks that run or have finished
	ended      bool // by its lifetime or a hard timeout

	declaration *gang.Declaration // nil unless it is a gang
	goesSingly  bool              // after a soft timeout
	// asksAgain is set while [simulation.askSoon] has the job on the agenda.
	asksAgain bool
}

// role is the state of one entry of a job's tasks.
type role struct {
	*scenario.Role
	index int
	// declared is the role as its job's gang has it, or nil. The entries of one task group share it.
	declared *gangRole
	counts   [finished + 1]int // by state, but for unasked
	totals   Counts            // only the counts over the whole run
	waits    int
	waited   float64 // seconds
}

func (r *role) meanWait() float64 { return r.waited / float64(max(r.waits, 1)) }

func newJob(index int, description *scenario.Job) *job {
	j := &job{Job: description, index: index, key: strconv.Itoa(index), roles: make([]role, len(description.Roles))}
	for i, r := range description.Roles {
		j.roles[i] = role{Role: r, index: i}
	}
	return j
}

func (s *simulation) arrive(index int) {
	j := newJob(index, s.Jobs[index])
	s.jobs.open[index] = j
	if j.Gang {
		j.declare()
	}
	j.makeTasks()
	for _, t := range j.tasks {
		if t.role.StartOn != "" {
			s.adopt(t)
		}
	}
	s.ask(j.tasks...)
	s.gangs.Tend(s.clock()) // so that jobs of one instant reach the engine in the scenario's order
	s.findQueue(j)
	s.jobs.noteIfFinished(j)
}

func countTasks(description *scenario.Job) (count int) {
	for _, r := range description.Roles {
		count += r.Count
	}
	return count
}

func (j *job) makeTasks() {
	divided := int32(0)
	j.tasks = make([]*task, 0, countTasks(j.Job))
	for i := range j.roles {
		r := &j.roles[i]
		for rank := range int32(r.Count) {
			t := &task{seq: int32(len(j.tasks)), rank: rank, job: j, role: r}
			if j.Divides(r.Role) {
				t.rank = divided
				divided++
			}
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
		if !t.isDue() {
			continue
		}
		if t.role.Delay > 0 && !t.wasDelayed {
			s.delay(t)
		} else {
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

// isDue reports whether a task's controller asks for it now.
func (t *task) isDue() bool {
	j := t.job
	if t.state != unasked || j.ended {
		return false
	}
	// Without placeholders, a gang's whole minimum must exist before its driver can start.
	if j.Gang && j.TaskGroups == nil && !j.goesSingly {
		if t.isMinMember {
			return true
		}
		if j.declaration.Minimum > 0 && j.active == 0 {
			return false
		}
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
	s.noteRun(t)
	s.remove(t)
	s.setState(t, finished)
	t.job.queue.lastFinish = s.now
	t.job.unfinished--
	s.jobs.noteIfFinished(t.job)
	s.finishDriver(t.job)
}

// finishDriver ends a driver without a duration once the job's other tasks, if it has any, have finished.
func (s *simulation) finishDriver(j *job) {
	d := j.driver
	if d != nil && d.state == running && d.role.Duration == scenario.Forever && j.unfinished == 1 && len(j.tasks) > 1 {
		s.finish(d)
	}
}
