package state

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/internal/engine/heap"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/side"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// Job is tasks that are placed in a queue once, and are ordered and counted together there.
type Job struct {
	ID   side.ID
	Name string
	Seq  int64
	// Origin is that of its first task, and Arrival that of its earliest.
	Origin      policy.Origin
	Arrival     Arrival
	Queue       *Queue
	AccountPath *AccountPath
	// Denied is set if the job's queue is closed to its namespace. The job then takes no more tasks.
	Denied *policy.Refusal
	// IsTransferred is set once its tasks are to join a namesake in another queue. It too takes no more tasks.
	IsTransferred bool
	Totals
	// Charged counts the tasks that are placed or planned.
	Charged     int
	PlacedTasks []*Task
	// Essential counts the placed tasks that the job cannot do without.
	Essential int
	// IsAdmitted is set once a start or a plan has been committed, or the job has been admitted in order.
	IsAdmitted bool
	Lifetime
	Losses
	JobControl
	// Queued and Priorities are of its queued tasks.
	Queued     resource.Vector
	Priorities Priorities

	tasks        int
	meters       []*meter  // one for each pool in which it has run
	lastDeclared *Declared // by the last task that has joined
}

// IsRunning holds from a job's first start until it has no tasks, so that it keeps its place under a cap in between.
func (j *Job) IsRunning() bool { return j.IsAdmitted || j.Charged > 0 }

// IsRunnable holds unless a cap on jobs holds the job back, its lifetime is over, or all of it is suspended.
func (j *Job) IsRunnable() bool {
	return j.IsRunning() || !j.IsExpired && !j.isSuspended && j.AccountPath.MayAdmitJob()
}

// SizeWeight returns the job's weight in an order by size.
func (j *Job) SizeWeight() float64 {
	const mebibyte = 1 << 20
	memory := float64(j.Used.Get(resource.Memory)) + float64(j.Queued.Get(resource.Memory))
	return max(math.Log2(1+memory/mebibyte), 1)
}

// Arrival orders tasks and jobs by age. At is in microseconds of Unix time.
type Arrival struct{ At, Seq int64 }

// Compare returns a negative number if a is older than b.
func (a Arrival) Compare(b Arrival) int {
	if a.At != b.At {
		return cmp.Compare(a.At, b.At)
	}
	return cmp.Compare(a.Seq, b.Seq)
}

// Jobs is the jobs that have tasks.
type Jobs struct {
	// ByName may have the jobs of several queues under one name.
	ByName map[string][]*Job

	cluster    *Cluster
	queues     *Queues
	meters     *Meters
	controls   *Controls
	ids        side.IDs
	unadmitted []*Job // the oldest first, and only where the policy admits in order
	lifetimes  heap.Heap[*Job]
	holdovers  map[holdoverKey]*Queue // their former leaves, until the first step
	losses     map[jobName]Losses     // of the jobs that have ended with an eviction
	endings    uint64                 // of tasks that were not evicted
	sweepAt    int                    // the size at which old losses are next forgotten
}

// For returns the job that a waiting task is to join, which may be new, or else why no queue takes the task.
func (js *Jobs) For(t *Task) (*Job, *policy.Refusal) { return js.find(t, false) }

// find refuses only a task that is not running yet.
func (js *Jobs) find(t *Task, running bool) (*Job, *policy.Refusal) {
	c := js.cluster
	namesakes, requested := js.ByName[t.JobName], t.Origin.Requested
	for _, j := range namesakes {
		if j.Denied != nil && !running || j.IsTransferred {
			continue
		}
		if requested == "" || c.Policy.FirstTaskPlacesJob || strings.EqualFold(requested, j.Origin.Requested) {
			return j, nil
		}
	}
	leaf, refusal := js.leafFor(t, running)
	if leaf == nil {
		return nil, refusal
	}
	if i := slices.IndexFunc(namesakes, func(j *Job) bool { return j.Queue == leaf && !j.IsTransferred }); i >= 0 {
		return namesakes[i], nil
	}
	j := &Job{ID: js.ids.New(), Name: t.JobName, Seq: c.NextSeq(), Origin: t.Origin, Arrival: t.Arrival}
	j.Place = j.Arrival
	j.Denied = js.denialWhenFound(t.Origin, leaf, refusal)
	j.Lifetime = Lifetime{submitted: Sooner(t.Submitted, t.Created), asked: t.Lifetime}
	j.Origin.User = cmp.Or(j.Origin.User, policy.Nobody)
	js.ByName[j.Name] = append(namesakes, j)
	c.Changes.NewJobs = append(c.Changes.NewJobs, j)
	js.settle(j, leaf)
	js.recallLosses(j)
	if c.Policy.AdmitInOrder {
		js.unadmitted = append(js.unadmitted, j)
		c.admitAgain = true
	}
	return j, nil
}

// settle puts a job, with all that it uses, into a leaf.
func (js *Jobs) settle(j *Job, leaf *Queue) {
	js.queues.applyQuota(leaf, j.Origin)
	j.Queue, j.AccountPath = leaf, js.queues.usePath(leaf, j.Origin)
	leaf.Jobs[j] = struct{}{}
	js.queues.countJobsBelow(leaf, 1)
	for _, a := range j.AccountPath.Accounts {
		a.add(&j.Totals)
	}
	js.cluster.countRunning(j, false)
	js.controls.noteQueue(j)
	js.setLifetime(j)
}

// Join makes a task one of a job's.
func (js *Jobs) Join(t *Task, j *Job) {
	t.Job, j.lastDeclared = j, t.Declared
	j.tasks++
	js.controls.noteTasks(j)
	if t.Arrival.Compare(j.Arrival) < 0 {
		j.setArrival(t.Arrival)
	}
	if submitted := Sooner(t.Submitted, t.Created); submitted.Before(j.submitted) || j.IsExpired {
		j.submitted = Sooner(j.submitted, submitted)
		js.setLifetime(j)
	}
	if t.Origin.Namespace == j.Origin.Namespace {
		j.Origin.Quota = t.Origin.Quota
	}
	js.queues.applyQuota(j.Queue, t.Origin)
}

// Leave takes a waiting task out of its job.
func (js *Jobs) Leave(t *Task) {
	js.Release(t.Job)
	t.Job = nil
}

// Retain returns the job of an old task, which may be nil, if its replacement belongs in that job too. The job then
// outlasts the replacement, until the caller releases it. Otherwise Retain returns nil.
func (js *Jobs) Retain(old *Task, replacement model.Task) *Job {
	if old == nil || old.Job == nil || old.Job.IsTransferred || old.JobName != replacement.Job {
		return nil
	}
	replacement.Origin.Quota = old.Origin.Quota
	if !old.Origin.Equal(replacement.Origin) {
		return nil
	}
	old.Job.tasks++
	return old.Job
}

// Release takes one task from the count of a job, which may be nil, and ends the job with its last task.
func (js *Jobs) Release(j *Job) {
	if j == nil {
		return
	}
	j.tasks--
	if j.tasks > 0 {
		js.controls.noteTasks(j)
		return
	}
	js.SetAdmitted(j, false)
	js.meters.release(j)
	js.cluster.admitAgain = true
	js.ByName[j.Name] = Without(js.ByName[j.Name], j)
	if len(js.ByName[j.Name]) == 0 {
		delete(js.ByName, j.Name)
	}
	js.ids.Free(j.ID)
	js.rememberLosses(j)
	j.timer.Remove()
	js.queues.releasePath(j.AccountPath)
	delete(j.Queue.Jobs, j)
	js.queues.countJobsBelow(j.Queue, -1)
	js.queues.dropIfIdle(j.Queue)
}

// SetAdmitted gives a job its place under the caps on jobs, or takes the place away.
func (js *Jobs) SetAdmitted(j *Job, admitted bool) {
	admitted = admitted && !j.IsExpired
	if j.IsAdmitted == admitted {
		return
	}
	c, wasRunning := js.cluster, j.IsRunning()
	j.IsAdmitted = admitted
	if j.AccountPath.CapsJobs() {
		c.Changes.Report(Event)
		c.Changes.Reclassified = append(c.Changes.Reclassified, j)
	}
	c.countRunning(j, wasRunning)
	if !j.IsRunning() {
		c.Changes.Accounts = append(c.Changes.Accounts, j.AccountPath.Accounts...)
	}
}

// UnadmitIfIdle gives up the place under a cap that a job has taken for a start or a plan that came to nothing.
func (js *Jobs) UnadmitIfIdle(j *Job) {
	if j.Charged == 0 && !js.cluster.Policy.AdmitInOrder {
		js.SetAdmitted(j, false)
	}
}

// inOrder returns all jobs, the oldest first.
func (js *Jobs) inOrder() []*Job {
	jobs := slices.Concat(slices.Collect(maps.Values(js.ByName))...)
	slices.SortFunc(jobs, bySeq)
	return jobs
}

// awaitAdmission has a job that has given up its place under the caps be admitted in order again.
func (js *Jobs) awaitAdmission(j *Job) {
	if i, found := slices.BinarySearchFunc(js.unadmitted, j, bySeq); js.cluster.Policy.AdmitInOrder && !found {
		js.unadmitted = slices.Insert(js.unadmitted, i, j)
	}
}

// AdmitInOrder admits the jobs that the caps have a place for, the oldest first, where the policy says so.
func (js *Jobs) AdmitInOrder() {
	if !js.cluster.admitAgain {
		return
	}
	js.cluster.admitAgain = false
	for _, j := range js.unadmitted {
		if j.tasks > 0 && j.IsRunnable() {
			js.SetAdmitted(j, true)
		}
	}
	js.unadmitted = slices.DeleteFunc(js.unadmitted, func(j *Job) bool {
		return j.tasks == 0 || j.IsAdmitted || j.IsExpired
	})
}
