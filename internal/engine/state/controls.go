package state

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// Controls is what people have set for queues and jobs. It is keyed by name, and so holds for those yet to come.
type Controls struct {
	// PausesHaveChanged is for the engine to clear.
	PausesHaveChanged bool
	// DrainAt is when the drained queues may next have a task to evict. The engine clears it.
	DrainAt time.Time

	jobs    *Jobs
	budgets *Budgets
	queues  map[string]model.QueueState // by path, in lower case
	byJob   map[string]model.JobControls
	// These count the jobs' controls that have a Nice, and a QueueNice.
	nice, queueNice int
	toReview        []*Job // that may have come to be suspended as a whole, or no longer to be
	toReorder       []*Job // whose tenants' jobs may have to trade places
}

// JobControl is a job's controls, and what has come of them.
type JobControl struct {
	model.JobControls
	// Place is the age by which the job is ordered. It is the job's arrival, unless its tenant's jobs have traded.
	Place Arrival

	suspended   int  // tasks
	isSuspended bool // all of its tasks were at the last step
}

// Suspension is why some waiting tasks are not queued, though their queue takes them. The zero value is none.
type Suspension struct {
	model.Reason
	// These are set for a budget.
	Period   policy.Period
	RenewsAt time.Time
}

// always is a time that has passed.
var always = time.Time{}.Add(1)

func newControls(jobs *Jobs, budgets *Budgets) *Controls {
	return &Controls{
		jobs: jobs, budgets: budgets, queues: map[string]model.QueueState{}, byJob: map[string]model.JobControls{},
	}
}

// SetQueue sets the state of a subtree.
func (cs *Controls) SetQueue(path string, state model.QueueState) {
	path = strings.ToLower(path)
	if cs.queues[path] == state {
		return
	}
	cs.queues[path] = state
	if state == model.Active {
		delete(cs.queues, path)
	}
	cs.PausesHaveChanged = true
	cs.DrainAgainAt(time.Time{})
}

// DrainAgainAt has the drained queues looked at by a time. The zero time is the next step's.
func (cs *Controls) DrainAgainAt(at time.Time) {
	if len(cs.queues) > 0 {
		cs.DrainAt = Sooner(cs.DrainAt, Later(at, always))
	}
}

// StateOf returns the state that stops most among those of a queue and its ancestors, and the path that has it.
func (cs *Controls) StateOf(q *Queue) (state model.QueueState, path string) {
	for ; q != nil && len(cs.queues) > 0; q = q.Parent {
		if own := cs.queues[strings.ToLower(q.Path)]; own > state {
			state, path = own, q.Path
		}
	}
	return state, path
}

// DrainedJobs returns the jobs of the drained queues that have placed tasks, the oldest first.
func (cs *Controls) DrainedJobs() (jobs []*Job) {
	for path, state := range cs.queues {
		if q := cs.jobs.queues.ByPath[path]; q != nil && state == model.Drained {
			jobs = slices.AppendSeq(jobs, q.Account.Jobs)
		}
	}
	jobs = slices.DeleteFunc(jobs, func(j *Job) bool { return len(j.PlacedTasks) == 0 })
	slices.SortFunc(jobs, bySeq)
	return slices.Compact(jobs)
}

func bySeq(a, b *Job) int { return cmp.Compare(a.Seq, b.Seq) }

// SetJob sets the controls of the jobs that have a name, and returns those whose QueueNice has changed.
func (cs *Controls) SetJob(name string, controls model.JobControls) (reordered []*Job) {
	before := cs.byJob[name]
	cs.countNice(before, -1)
	cs.countNice(controls, 1)
	cs.byJob[name] = controls
	if controls == (model.JobControls{}) {
		delete(cs.byJob, name)
	}
	cs.PausesHaveChanged = cs.PausesHaveChanged || controls.IsPaused != before.IsPaused
	for _, j := range cs.jobs.ByName[name] {
		queueNice := j.QueueNice
		j.setControls(controls)
		if controls.Nice != before.Nice {
			cs.toReorder = append(cs.toReorder, j)
		}
		if j.QueueNice != queueNice {
			reordered = append(reordered, j)
		}
	}
	return reordered
}

func (j *Job) setControls(controls model.JobControls) {
	for q := j.Queue; q != nil && controls.QueueNices != nil; q = q.Parent {
		controls.QueueNice = cmp.Or((*controls.QueueNices)[strings.ToLower(q.Path)], controls.QueueNice)
	}
	j.JobControls = controls
}

func (cs *Controls) countNice(controls model.JobControls, delta int) {
	if controls.Nice != 0 {
		cs.nice += delta
	}
	if controls.QueueNice != 0 || controls.QueueNices != nil {
		cs.queueNice += delta
	}
}

// HasQueueNice reports whether some job has a QueueNice.
func (cs *Controls) HasQueueNice() bool { return cs.queueNice > 0 }

// All returns copies of what has been set.
func (cs *Controls) All() (map[string]model.QueueState, map[string]model.JobControls) {
	return maps.Clone(cs.queues), maps.Clone(cs.byJob)
}

// noteQueue follows a job's coming into a leaf.
func (cs *Controls) noteQueue(j *Job) {
	if len(cs.byJob) > 0 {
		j.setControls(cs.byJob[j.Name])
	}
}

// afterPolicy is for jobs that may have come into paused queues.
func (cs *Controls) afterPolicy() {
	cs.PausesHaveChanged = cs.PausesHaveChanged || len(cs.queues) > 0
	cs.DrainAgainAt(time.Time{})
}

// PauseOf returns why nothing of a job may start, or the zero Reason.
func (cs *Controls) PauseOf(j *Job) model.Reason {
	if state, path := cs.StateOf(j.Queue); state != model.Active {
		return model.Reason{Kind: model.QueuePaused, Detail: path}
	}
	if j.IsPaused {
		return model.Reason{Kind: model.JobPaused}
	}
	return model.Reason{}
}

// MaySuspend is quick, and false only if [Controls.SuspensionOf] would find nothing for any of a job's tasks.
func (cs *Controls) MaySuspend(j *Job) bool {
	isSpent := func(b *Budget) bool { return b.isSpent }
	return j.IsPaused || len(cs.queues) > 0 || slices.ContainsFunc(cs.budgets.on(j.AccountPath), isSpent)
}

// SuspensionOf returns what keeps some tasks of a job from being queued. A replacement is no new work, so no budget
// stops it.
func (cs *Controls) SuspensionOf(j *Job, tasks []*Task, areReplacements bool) Suspension {
	if pause := cs.PauseOf(j); pause.Refuses() || areReplacements {
		return Suspension{Reason: pause}
	}
	return cs.budgets.refusal(j.AccountPath, func(id resource.ID) bool {
		asks := func(o model.Option) bool { return o.Spec.Request.Get(id) > 0 || o.Spec.Surcharge.Get(id) > 0 }
		return slices.ContainsFunc(tasks, func(t *Task) bool {
			return asks(t.OptionAt(0)) || slices.ContainsFunc(t.Fallbacks, asks)
		})
	})
}

// CountSuspended adds some of a job's tasks to those that are suspended, or with a delta of -1 takes them out.
func (cs *Controls) CountSuspended(j *Job, tasks []*Task, delta int) {
	j.suspended += delta * len(tasks)
	for _, t := range tasks {
		resource.Shift(&j.Queue.Suspended, &t.OptionAt(0).Spec.Request, delta)
	}
	cs.noteTasks(j)
}

// noteTasks follows a change to the number of a job's tasks, or of those that are suspended.
func (cs *Controls) noteTasks(j *Job) {
	if j.isSuspended != (j.suspended == j.tasks) {
		cs.toReview = append(cs.toReview, j)
	}
}

// ReviewSuspendedJobs takes a job whose tasks are all suspended out of the fair shares, and has it give up its place
// under the caps on jobs. Otherwise it would keep others waiting, with nothing to start.
func (cs *Controls) ReviewSuspendedJobs() {
	js := cs.jobs
	for _, j := range cs.toReview {
		if j.tasks == 0 || j.isSuspended == (j.suspended == j.tasks) {
			continue
		}
		j.isSuspended = !j.isSuspended
		js.cluster.reportShares(j.Queue)
		js.cluster.admitAgain = true
		if j.isSuspended {
			js.SetAdmitted(j, false)
			js.awaitAdmission(j)
		}
	}
	cs.toReview = emptied(cs.toReview)
}
