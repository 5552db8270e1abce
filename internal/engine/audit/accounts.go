package audit

import (
	"maps"
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/entitlement"
	"github.com/allot-scheduler/allot/internal/resource"
)

type job struct {
	model.JobView
	group          string
	accounts       []*account // its queue's, user's and group's at every level, whether limited or not
	tasks, charged int
	used           amounts
	running        bool
	wasOver        bool // at the last step
	submitted      time.Time
	lifetime       time.Duration // that it asks for
	units          map[*unit]struct{}
}

type accountID struct{ queue, user, group string }

type account struct {
	accountID
	used, driversUse           amounts
	drivers, jobs, runningJobs int
}

func (l *ledger) account(id accountID) *account {
	if l.accounts[id] == nil {
		l.accounts[id] = &account{accountID: id}
	}
	return l.accounts[id]
}

// setPolicy starts all accounts afresh.
func (l *ledger) setPolicy(p *policy.Policy) {
	former := l.jobs
	l.policy, l.jobs, l.accounts = p, map[int64]*job{}, map[accountID]*account{}
	l.readTree()
	units := l.takeUnits(func(likeness) bool { return true })
	for _, t := range l.tasks {
		t.job = nil // a waiting task may have lost its queue
		if l.findJob(t); t.job != nil && t.node != nil {
			l.charge(t, 1)
		}
	}
	for id, j := range l.jobs {
		l.setRunning(j, former[id].running && (j.charged > 0 || !former[id].wasOver))
		j.submitted, j.lifetime = former[id].submitted, former[id].lifetime
		j.wasOver = former[id].wasOver && l.isOver(j)
	}
	for _, n := range l.present {
		l.recount(n)
	}
	l.readTree()
	for _, u := range units {
		l.wait(u)
	}
}

func (l *ledger) takeUnits(wanted func(likeness) bool) (taken []*unit) {
	for like, units := range l.waiting {
		if wanted(like) {
			taken = slices.AppendSeq(taken, maps.Keys(units))
			delete(l.waiting, like)
		}
	}
	return taken
}

// catchUp learns of the queues and jobs that the engine has made or dropped by itself.
func (l *ledger) catchUp() {
	l.readTree()
	for _, u := range l.takeUnits(func(like likeness) bool { return like.leaf == "" }) {
		for _, t := range u.members {
			l.findJob(t)
		}
		l.wait(u)
	}
	for _, j := range l.jobs {
		if j.wasOver = l.isOver(j); j.wasOver && j.charged == 0 {
			l.setRunning(j, false)
		}
	}
	if !l.policy.AdmitInOrder {
		return
	}
	for _, id := range slices.Sorted(maps.Keys(l.jobs)) {
		l.setRunning(l.jobs[id], l.isRunnable(l.jobs[id]))
	}
}

// isRunnable reports whether neither a cap on jobs nor its lifetime holds a job back.
func (l *ledger) isRunnable(j *job) bool {
	return j.running || !l.isOver(j) && !slices.ContainsFunc(j.accounts, func(a *account) bool {
		return slices.ContainsFunc(l.limitsOn(a), func(limit policy.Limit) bool { return limit.MaxJobs != nil && a.runningJobs >= *limit.MaxJobs })
	})
}

func (l *ledger) findJob(t *task) {
	view, found := l.source.JobOf(t.ID)
	if !found {
		return
	}
	if l.jobs[view.ID] == nil {
		l.jobs[view.ID] = l.newJob(view)
		l.jobs[view.ID].submitted, l.jobs[view.ID].lifetime = t.Created, t.Lifetime
	}
	t.job = l.jobs[view.ID]
	t.job.tasks++
	for _, at := range []time.Time{t.Created, t.Submitted} {
		if !at.IsZero() && at.Before(t.job.submitted) {
			t.job.submitted = at
		}
	}
}

func (l *ledger) newJob(view model.JobView) *job {
	if l.account(accountID{queue: view.Queue}).jobs == 0 {
		l.readTree()
	}
	var path []*policy.Queue
	for q := range l.queues[view.Queue].upward() {
		path = append(path, q.settings)
	}
	j := &job{JobView: view, group: policy.ChargedGroup(path, view.Groups), units: map[*unit]struct{}{}}
	for q := range l.queues[view.Queue].upward() {
		j.accounts = append(j.accounts, l.account(accountID{queue: q.path}), l.account(accountID{queue: q.path, user: j.User}))
		if j.group != "" {
			j.accounts = append(j.accounts, l.account(accountID{queue: q.path, group: j.group}))
		}
	}
	for _, a := range j.accounts {
		a.jobs++
	}
	return j
}

func (l *ledger) leaveJob(t *task) {
	if t.job == nil {
		return
	}
	if t.job.tasks--; t.job.tasks == 0 {
		l.setRunning(t.job, false)
		delete(l.jobs, t.job.ID)
		for _, a := range t.job.accounts {
			a.jobs--
		}
	}
}

func (l *ledger) charge(t *task, times int) {
	t.job.charged, t.job.used = t.job.charged+times, t.job.used.plus(t.charge, int64(times))
	for _, a := range t.job.accounts {
		if a.used = a.used.plus(t.charge, int64(times)); t.Spec.Driver {
			a.drivers, a.driversUse = a.drivers+times, a.driversUse.plus(t.charge, int64(times))
		}
	}
}

func (l *ledger) setRunning(j *job, running bool) {
	if j.running == running {
		return
	}
	j.running = running
	for _, a := range j.accounts {
		a.runningJobs += map[bool]int{true: 1, false: -1}[running]
	}
	for _, u := range slices.Collect(maps.Keys(j.units)) {
		l.stopWaiting(u)
		l.file(u)
	}
}

// limitsOn returns the fixed limits on an account.
func (l *ledger) limitsOn(a *account) (limits []policy.Limit) {
	q := l.queues[a.queue]
	limit := &policy.Limit{Maximum: q.bounds.Maximum, MaxJobs: q.settings.MaxJobs}
	if a.group != "" {
		limit = q.settings.LimitOnGroup(a.group)
	} else if a.user != "" {
		limit = q.settings.LimitOnUser(a.user)
	}
	if limit != nil {
		limits = append(limits, *limit)
	}
	if a.user == "" || q.settings.Parent || q.settings.UserLimit == nil {
		return limits
	}
	for name, guarantee := range q.bounds.Guarantee {
		most, capped := entitlement.UserCap(q.settings.UserLimit, a.user, entitlement.Leaf{Resource: name, Guarantee: guarantee})
		if capped && q.sharesOn(name) && most < l.capacity.of(int(l.names.ID(name))) {
			limits = append(limits, policy.Limit{Maximum: resource.Amounts{name: most}})
		}
	}
	return limits
}

func (l *ledger) passes(maximum resource.Amounts, used, request amounts) bool {
	for name, bound := range maximum {
		if id := int(l.names.ID(name)); request.of(id) > 0 && used.of(id)+request.of(id) > bound {
			return true
		}
	}
	return false
}

// stop is a limit that refuses a unit.
type stop struct {
	kind model.ReasonKind
	accountID
}

// fixedStops returns every fixed limit that refuses a unit.
func (l *ledger) fixedStops(u *unit) (stops []stop) {
	j := u.job()
	request, _ := u.request()
	for _, t := range u.members {
		if l.passes(l.queues[j.Queue].settings.LargestTask, nil, t.request) {
			stops = append(stops, stop{model.TaskTooLarge, accountID{queue: j.Queue}})
		}
	}
	for _, a := range j.accounts {
		for _, limit := range l.limitsOn(a) {
			if l.passes(limit.Maximum, nil, request) {
				stops = append(stops, stop{model.TooLarge, a.accountID})
			} else if l.passes(limit.Maximum, a.used, request) {
				stops = append(stops, stop{model.QueueFull, a.accountID})
			}
			if !j.running && limit.MaxJobs != nil && a.runningJobs >= *limit.MaxJobs {
				stops = append(stops, stop{model.JobsFull, a.accountID})
			}
		}
	}
	return stops
}
