package scenario

import (
	"cmp"
	"path"

	"github.com/allot-scheduler/allot/internal/host/sim/scenario/containers"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// The names of an app's tasks. The workers of a device have its name before theirs, as in "gpu-worker".
const masterName, workerName = "master", "worker"

// noTerms is shared by the jobs of all apps, and never changed.
var noTerms = &JobTerms{}

// addApps makes a job of each app of the history. The scenario has its nodes, its policies and its other jobs.
func (r *reader) addApps() {
	h := r.history
	defer h.notes.warn(r.report)
	finders, hasDevices := newQueueFinders(r.Scenario), r.hasDevices()
	jobs := make([]*Job, len(h.apps))
	for i, app := range h.apps {
		jobs[i] = r.jobOf(app)
		if app.IsCollapsed && hasDevices {
			h.note(app.App, `apps may have lost their GPU-seconds to a tool that keeps one of several "entry" keys, `+
				"as jq does: use the download as it came")
		}
		r.fitToNodes(app)
		// A job has the same tasks under every policy, so they go by the first.
		app.sizes.Largest = finders.first().largestTask(jobs[i])
	}
	r.growWorkers(h.apps)
	for i, app := range h.apps {
		if r.report.Stopped() {
			return
		}
		r.addRoles(jobs[i], app)
		r.addJob(jobs[i], nil)
		r.dated = append(r.dated, datedArrival{app.At, app.arrival, &jobs[i].Arrival})
	}
}

// jobOf returns an app's job without its tasks.
func (r *reader) jobOf(app *pastApp) *Job {
	entry, user := app.entry, cmp.Or(app.User, policy.Nobody)
	job := &Job{
		At: app.At, Name: app.ID, Priority: app.Priority, Gang: entry.gang, JobTerms: noTerms,
		Origin: policy.Origin{
			Requested: app.Queue, Job: app.Name, User: user, Groups: entry.groups[user],
			Namespace: entry.namespace, NamespaceImplied: entry.isNamespaceImplied,
		},
		past: &pastQueue{name: app.Queue, fallback: entry.queue, hasGroups: entry.groups[user] != nil},
	}
	r.completeOrigin(job)
	return job
}

func (r *reader) addRoles(job *Job, app *pastApp) {
	tasks, runTime := app.divide(), app.totals.RunTime
	add := func(role Role, label string, request resource.Amounts) {
		made := r.appRole(app.entry, label, request)
		made.Driver = role.Driver
		made.specs = app.entry.specs
		role.At, role.GracePeriod = app.At, app.entry.gracePeriod
		role.Spec = r.sharedSpec(&made, job.Origin.Namespace)
		r.countTasks(app.At, role.Count, app.entry.pod.size)
		job.Roles = append(job.Roles, &role)
	}
	if tasks.Master != nil {
		master := Role{Count: 1, Duration: runTime, RoleTerms: &RoleTerms{Name: masterName, Driver: true}}
		// A master waits for its workers, as in YARN. In a gang they start with it, and some may end before it.
		if len(tasks.Workers) > 0 && !job.Gang {
			master.Duration = Forever
		}
		add(master, app.MasterLabel, tasks.Master)
	}
	for _, g := range tasks.Workers {
		worker := Role{Count: g.Count, Duration: g.Duration, RoleTerms: &RoleTerms{Name: nameOf(g)}}
		if !job.Gang {
			worker.Delay = runTime - g.Duration
		}
		add(worker, app.Label, g.Request)
	}
}

func nameOf(g containers.Group) string {
	if g.Device == "" {
		return workerName
	}
	return path.Base(g.Device) + "-" + workerName
}

// appRole returns what the spec of an app's task is made from.
func (r *reader) appRole(entry *appsEntry, label string, request resource.Amounts) roleEntry {
	role := roleEntry{Role: Role{RoleTerms: &RoleTerms{}}, pod: entry.pod}
	role.pod.request = request
	role.pod.rules.NodeSelector = r.labelsFor(label, entry.pod.rules.NodeSelector)
	return role
}
