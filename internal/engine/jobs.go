package engine

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// job is tasks that are placed in a queue once, and are ordered and counted together there.
type job struct {
	name    string
	seq     int64
	origin  policy.Origin // of its first task
	arrival arrival       // of its earliest task
	queue   *queue
	payer   *payer
	tasks   int
	// shutOut is set if the job's queue is closed to its namespace. The job then takes no more tasks.
	shutOut *policy.Refusal

	totals
	charged int     // tasks that are placed or planned
	onNodes []*task // those that are placed
	opened  bool    // a start or a plan of its has been committed, or it has been admitted in order
	hunger  hunger
	life    life
	vital   int // placed tasks that it cannot do without

	asked      resource.Vector // by its units in line
	priorities priorities      // of those
	batches    map[*class]*batch
	rank       rank // its own part of its batches' ranks
}

// running holds from a job's first start until it has no tasks, so that it keeps its place under a cap between two.
func (j *job) running() bool { return j.opened || j.charged > 0 }

// isRunnable holds unless a cap on jobs holds the job back, or its lifetime is over.
func (j *job) isRunnable() bool { return j.running() || !j.life.isOver && j.payer.mayOpenJob() }

// arrival orders tasks and jobs by age.
type arrival struct{ at, seq int64 }

func (a arrival) compare(b arrival) int {
	if a.at != b.at {
		return cmp.Compare(a.at, b.at)
	}
	return cmp.Compare(a.seq, b.seq)
}

// jobFor returns the job that a task joins, which may be new. Only a task that is not running yet can be refused.
func (e *Engine) jobFor(t *task, running bool) (*job, *policy.Refusal) {
	namesakes := e.jobs[t.Job]
	for _, j := range namesakes {
		if j.shutOut != nil && !running {
			continue
		}
		if requested := t.Origin.Requested; requested == "" || e.policy.FirstTaskPlacesJob || strings.EqualFold(requested, j.origin.Requested) {
			return j, nil
		}
	}
	leaf, refusal := e.leafFor(t, running)
	if leaf == nil {
		return nil, refusal
	}
	if i := slices.IndexFunc(namesakes, func(j *job) bool { return j.queue == leaf }); i >= 0 {
		return namesakes[i], nil
	}
	j := &job{name: t.Job, seq: e.nextSeq(), origin: t.Origin, arrival: t.arrival}
	j.shutOut = e.shutOutWhenFound(t.Origin, leaf, refusal)
	j.life.submitted, j.life.asked = sooner(t.Submitted, t.Created), t.Lifetime
	j.origin.User = cmp.Or(j.origin.User, policy.Nobody)
	e.jobs[j.name] = append(namesakes, j)
	e.placeAgain = e.placeAgain || len(e.queueless[j.name]) > 0
	if e.settle(j, leaf); e.policy.AdmitInOrder {
		e.unadmitted, e.admitAgain = append(e.unadmitted, j), true
	}
	return j, nil
}

// leafFor returns the leaf for a task's new job, or nil, and the placement rules' refusal. A job that is running, or is
// a holdover, has a leaf in spite of that.
func (e *Engine) leafFor(t *task, running bool) (*queue, *policy.Refusal) {
	metUndeclared := false
	path, refusal := e.placer.Place(t.Origin, func(path string) *policy.Queue {
		existing := e.undeclaredQueue(path)
		metUndeclared = metUndeclared || existing != nil
		return existing
	})
	former := e.restored[holdoverKeyOf(t.Job, t.Origin.Requested)]
	switch {
	case former != nil && (running || e.shutOutWhenFound(t.Origin, former, refusal) == nil):
		holdover := &job{origin: t.Origin, queue: former, opened: running}
		leaf := e.newLeafOf(holdover)
		return leaf, cmp.Or(holdover.shutOut, refusal)
	case refusal != nil && !running:
		e.pathInUse = e.pathInUse || metUndeclared
		return nil, refusal
	case refusal != nil:
		path = e.placer.Intended(t.Origin)
	}
	return e.leafAt(path, nil), refusal
}

// settle puts a job, with all that it uses, into a leaf.
func (e *Engine) settle(j *job, leaf *queue) {
	e.grantWishes(leaf, j.origin)
	j.queue, j.payer = leaf, e.payerFor(leaf, j.origin)
	leaf.jobs[j] = struct{}{}
	e.countJobsBelow(leaf, 1)
	for _, a := range j.payer.accounts {
		a.totals.add(&j.totals)
	}
	e.countRunning(j, false)
	e.setLifetime(j)
}

func (e *Engine) countJobsBelow(leaf *queue, delta int) {
	e.sharesChanged()
	for q := leaf; q != nil; q = q.parent {
		q.jobsBelow += delta
		q.hasReclaimed = q.hasReclaimed && q.jobsBelow > 0
	}
}

func (e *Engine) join(t *task, j *job) {
	t.job = j
	j.tasks++
	if t.arrival.compare(j.arrival) < 0 {
		j.arrival = t.arrival
	}
	if submitted := sooner(t.Submitted, t.Created); submitted.Before(j.life.submitted) || j.life.isOver {
		j.life.submitted = sooner(j.life.submitted, submitted)
		e.setLifetime(j)
	}
	if t.Origin.Namespace == j.origin.Namespace {
		j.origin.Quota = t.Origin.Quota
	}
	e.grantWishes(j.queue, t.Origin)
}

// release takes one task from a job, which may be nil, and ends the job with its last.
func (e *Engine) release(j *job) {
	if j == nil {
		return
	}
	if j.tasks--; j.tasks > 0 {
		return
	}
	e.setOpened(j, false)
	e.admitAgain = true
	if e.jobs[j.name] = slices.DeleteFunc(e.jobs[j.name], func(other *job) bool { return other == j }); len(e.jobs[j.name]) == 0 {
		delete(e.jobs, j.name)
	}
	if j.payer.release(); j.life.seat != nil {
		j.life.seat.leave()
	}
	delete(j.queue.jobs, j)
	e.countJobsBelow(j.queue, -1)
	e.dropIfIdle(j.queue)
}

func (e *Engine) setOpened(j *job, opened bool) {
	if opened = opened && !j.life.isOver; j.opened == opened {
		return
	}
	wasRunning := j.running()
	if !j.payer.capsJobs() {
		j.opened = opened
	} else {
		// Its units are no longer like those of other jobs, which need a place under the cap or do not.
		e.requeue([]*job{j}, func() { j.opened = opened })
		e.stir()
	}
	if e.countRunning(j, wasRunning); !j.running() {
		e.easeAccounts(j)
	}
}

// closeIfIdle gives up the place under a cap that a job has taken for a start or a plan that came to nothing.
func (e *Engine) closeIfIdle(j *job) {
	if j.charged == 0 && !e.policy.AdmitInOrder {
		e.setOpened(j, false)
	}
}

// admit opens the jobs that the caps have a place for, the oldest first, where the policy says so.
func (e *Engine) admit() {
	e.admitAgain = false
	e.unadmitted = slices.DeleteFunc(e.unadmitted, func(j *job) bool {
		if j.tasks > 0 && !j.opened && j.isRunnable() {
			e.setOpened(j, true)
		}
		return j.tasks == 0 || j.opened || j.life.isOver
	})
}

// findJob has a new or queueless unit join its job and get in line, or notes why no queue takes it.
func (e *Engine) findJob(u *unit, known *job) {
	j := known
	if j == nil {
		if j, u.refusal = e.jobFor(u.tasks[0], false); j == nil {
			e.noteQueueless(u, u.refusal)
			return
		}
	}
	for _, t := range u.tasks {
		e.join(t, j)
	}
	e.enqueue(u)
	e.stir()
}

func (e *Engine) noteQueueless(u *unit, refusal *policy.Refusal) {
	name := u.tasks[0].Job
	if e.queueless[name] == nil {
		e.queueless[name] = map[*unit]struct{}{}
	}
	e.queueless[name][u], u.refusal = struct{}{}, refusal
}

// placeQueueless gives the units without a queue another try, the oldest first.
func (e *Engine) placeQueueless() {
	var units []*unit
	for _, ofOneJob := range e.queueless {
		units = slices.AppendSeq(units, maps.Keys(ofOneJob))
	}
	slices.SortFunc(units, func(a, b *unit) int { return a.arrival.compare(b.arrival) })
	clear(e.queueless)
	e.placeAgain, e.pathInUse = false, false
	for _, u := range units {
		e.findJob(u, nil)
	}
}
