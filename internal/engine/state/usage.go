package state

import (
	"github.com/allot-scheduler/allot/internal/engine/affinity"
	"github.com/allot-scheduler/allot/internal/resource"
)

// When is one of two pictures of the cluster. A start is checked in the first, and a plan in the second.
// The first counts what plans take beyond their victims, so no start can break a plan.
type When = affinity.When

const (
	// Current has every placed task, and what reservations take beyond the tasks that they wait for.
	Current = affinity.Current
	// Projected lacks the releasing tasks, and has the planned tasks.
	Projected = affinity.Projected
)

// Usage is what the tasks of a node, a job or an account request.
type Usage struct {
	// Used includes the planned tasks, since a plan is a placement that waits.
	Used resource.Vector
	// Planned and Releasing are parts of Used.
	Planned, Releasing resource.Vector
}

// Placed returns what is used by the tasks that are on nodes.
func (u *Usage) Placed() resource.Vector { return u.Used.Sub(u.Planned) }

func (u *Usage) load(r *reservedSum, when When) resource.Vector {
	load := u.Used
	switch {
	case when == Projected:
		resource.Shift(&load, &u.Releasing, -1)
		if r.firmCount > 0 {
			resource.Shift(&load, &r.firm, 1)
		}
	case r.count > 0:
		resource.Shift(&load, &r.kept, 1)
		resource.Shift(&load, &r.overlap, -1)
	}
	return load
}

// Totals is the usage of a job or an account, with what its entitlements depend on besides.
type Totals struct {
	Usage
	Drivers    int
	DriversUse resource.Vector
	// Terminating is a part of Used, and Releasing is a part of that.
	Terminating Use
	// Selected is the part of Terminating that only the open transaction has evicted.
	Selected resource.Vector
}

// Remaining returns the use that counts toward entitlement.
func (t *Totals) Remaining() resource.Vector { return t.Used.Sub(t.Terminating.Used) }

// RemainingOf is Remaining for one resource.
func (t *Totals) RemainingOf(id resource.ID) int64 {
	return max(t.Used.At(id)-t.Terminating.Used.At(id), 0)
}

func (t *Totals) add(other *Totals) {
	t.Usage = Usage{t.Used.Add(other.Used), t.Planned.Add(other.Planned), t.Releasing.Add(other.Releasing)}
	t.Drivers += other.Drivers
	t.DriversUse = t.DriversUse.Add(other.DriversUse)
	t.Terminating.Add(other.Terminating)
}

// Use is what some tasks take of their accounts.
type Use struct {
	Used       resource.Vector
	Drivers    int
	DriversUse resource.Vector
}

// Add adds the use of some other tasks.
func (u *Use) Add(other Use) {
	u.Used = u.Used.Add(other.Used)
	u.Drivers += other.Drivers
	u.DriversUse = u.DriversUse.Add(other.DriversUse)
}

// AllTotals yields a job's totals, and the totals of each of its accounts.
func (j *Job) AllTotals(yield func(*Totals) bool) {
	if !yield(&j.Totals) {
		return
	}
	for _, a := range j.AccountPath.Accounts {
		if !yield(&a.Totals) {
			return
		}
	}
}

// charge adds a task to its job, if it has one, and to the job's accounts. With a delta of -1 it takes the task out.
func (c *Cluster) charge(t *Task, when When, delta int) {
	j := t.Job
	if j == nil {
		return
	}
	wasRunning := j.IsRunning()
	j.Charged += delta
	for totals := range j.AllTotals {
		resource.Shift(&totals.Used, t.Charge, delta)
		if when == Projected {
			resource.Shift(&totals.Planned, t.Charge, delta)
		}
		if t.Spec.Driver {
			totals.Drivers += delta
			resource.Shift(&totals.DriversUse, t.Charge, delta)
		}
	}
	c.countRunning(j, wasRunning)
}

// chargeTermination adds a placed task to the totals that its phase belongs in, or with a delta of -1 takes it out.
func (c *Cluster) chargeTermination(t *Task, delta int) {
	if t.Job == nil || !t.IsTerminating() {
		return
	}
	for totals := range t.Job.AllTotals {
		resource.Shift(&totals.Terminating.Used, t.Charge, delta)
		if t.Phase == Releasing {
			resource.Shift(&totals.Releasing, t.Charge, delta)
		}
		if t.Spec.Driver {
			totals.Terminating.Drivers += delta
			resource.Shift(&totals.Terminating.DriversUse, t.Charge, delta)
		}
	}
	c.NoteUse(t.Job.AccountPath)
}

// NoteUse follows a change to what some accounts use, have queued or have reserved.
func (c *Cluster) NoteUse(path *AccountPath) {
	c.revise(path.Leaf)
	path.Leaf.activity.noteChange(path.UserAccount)
}

// countRunning follows a change that may have made a job run, or stop running.
func (c *Cluster) countRunning(j *Job, wasRunning bool) {
	c.NoteUse(j.AccountPath)
	if j.IsRunning() == wasRunning {
		return
	}
	delta := 1
	if wasRunning {
		delta = -1
	}
	for _, a := range j.AccountPath.Accounts {
		wasFull := a.IsFullOfJobs()
		a.RunningJobs += delta
		if a.IsFullOfJobs() != wasFull && a != j.AccountPath.UserAccount {
			c.Generation.Caps++
		}
	}
	if j.IsExpired {
		c.admitAgain = true
	}
}
