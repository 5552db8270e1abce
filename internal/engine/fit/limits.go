package fit

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/resource"
)

// CheckLimits is the half of the check that does not depend on the node. It tests the lasting limits first, since a
// user should hear of those.
//
// A fixed limit belongs to an account, and a refused task is tried again when that account's use falls. Any other limit
// is dynamic: its refusal names no account, and the task is tried again after every event.
func (f *Judge) CheckLimits(path *state.AccountPath, ask *Ask, needsAdmission bool, terms Terms) Refusal {
	if !path.Leaf.LargestTask.IsUnlimited() {
		if refusal := checkLargestTask(path.Leaf, &ask.Largest); refusal.Refuses() {
			return refusal
		}
	}
	for _, a := range path.Accounts {
		if !a.HasLimits() {
			continue
		}
		if reason := CheckMaximum(a, &ask.Used, &terms); reason.Refuses() {
			return Refusal{Reason: reason, Account: a}
		}
		if needsAdmission && !admitsJob(a, terms.When) {
			return Refusal{Reason: jobsFull(a), Account: a}
		}
	}
	if !f.hasDynamicLimits(path, ask) {
		return Refusal{}
	}
	// This too is dynamic, but it guards a maximum, and so binds even a task that has passed it before.
	if reason := f.checkSharedClaims(path, ask, &terms); reason.Refuses() || terms.waives(WaiveDynamicLimits) {
		return Refusal{Reason: reason}
	}
	return Refusal{Reason: f.checkDynamicLimits(path, ask, &terms)}
}

// IsUnlimited reports whether no limit depends on what some accounts use.
func (f *Judge) IsUnlimited(path *state.AccountPath) bool {
	// The share of any leaf's drivers may depend on what the whole tree uses.
	return !f.state.Queues.LimitsDrivers && path.Leaf.Settings.UserLimit == nil &&
		!slices.ContainsFunc(path.Accounts, (*state.Account).HasLimits)
}

// CheckJobLimits is CheckLimits for some tasks of a job.
func (f *Judge) CheckJobLimits(j *state.Job, ask *Ask, terms Terms) Refusal {
	return f.CheckLimits(j.AccountPath, ask, !j.IsRunning(), terms)
}

func limitReason(kind model.ReasonKind, a *state.Account) model.Reason {
	return model.Reason{Kind: kind, Detail: a.Queue.Path, User: a.User, Group: a.Group}
}

func jobsFull(a *state.Account) model.Reason {
	reason := limitReason(model.JobsFull, a)
	reason.Bound, reason.Reserved = int64(a.MaxJobs), !a.IsFullOfJobs()
	return reason
}

func checkLargestTask(leaf *state.Queue, request *resource.Vector) Refusal {
	id, stops := leaf.LargestTask.Stops(resource.Vector{}, *request)
	if !stops {
		return Refusal{}
	}
	bound, _ := leaf.LargestTask.Get(id)
	reason := model.Reason{Kind: model.TaskTooLarge, Resource: id, Bound: bound, Detail: leaf.Path}
	return Refusal{Reason: reason, Account: &leaf.Account}
}

func admitsJob(a *state.Account, when state.When) bool { return a.JobsLoad(when) < a.MaxJobs }

// CheckMaximum is the part of CheckLimits that concerns one account's maximum.
func CheckMaximum(a *state.Account, request *resource.Vector, terms *Terms) model.Reason {
	if a.Maximum.IsUnlimited() {
		return model.Reason{}
	}
	kind := model.TooLarge
	id, stops := a.Maximum.Stops(resource.Vector{}, *request)
	if !stops && !terms.waivesUseOf(a) {
		kind = model.QueueFull
		id, stops = a.Maximum.Stops(a.Load(terms.When), *request)
	}
	if !stops {
		return model.Reason{}
	}
	reason := limitReason(kind, a)
	reason.Resource = id
	reason.Bound, _ = a.Maximum.Get(id)
	reason.Reserved = HeadroomIn(a, a.Placed()).Admits(*request)
	return reason
}

// CheckGrowth returns the fixed limit that refuses each growth of some placed tasks, which may be nil. It charges
// nothing. The tasks are charged at their new sizes already. Each growth is checked as if only the earlier growths that
// pass had happened, so a task that grows too far costs no other task its growth.
func (f *Judge) CheckGrowth(tasks []*state.Task, growths []model.Growth) []model.Reason {
	txn := f.state.Txn
	defer txn.Rollback(txn.Savepoint())
	added := make([]resource.Vector, len(tasks))
	charge := func(i, delta int) {
		for _, a := range tasks[i].Job.AccountPath.Accounts {
			txn.ChargeAccount(a, added[i], delta)
		}
	}
	for i, t := range tasks {
		if t != nil {
			added[i] = f.state.InAccounts(t.Spec.Request.Sub(growths[i].Granted), t.Pool)
			charge(i, -1)
		}
	}
	reasons := make([]model.Reason, len(tasks))
	for i, t := range tasks {
		if t == nil {
			continue
		}
		reasons[i] = f.checkAdded(t, growths[i].Granted, added[i])
		if !reasons[i].Refuses() {
			charge(i, 1)
		}
	}
	return reasons
}

// checkAdded judges what a task has added. Dynamic limits and reserved quota stop only starts.
func (f *Judge) checkAdded(t *state.Task, granted, added resource.Vector) model.Reason {
	ask := Ask{Use: state.Use{Used: added}}
	for id, amount := range t.Spec.Request.All() {
		if amount > granted.Get(id) {
			ask.Largest = ask.Largest.With(id, amount)
		}
	}
	path := t.Job.AccountPath
	if refusal := f.CheckLimits(path, &ask, false, Terms{Waive: WaiveDynamicLimits | WaiveUse}); refusal.Refuses() {
		return refusal.Reason
	}
	for _, a := range path.Accounts {
		if reason := CheckMaximum(a, &added, &Terms{}); reason.Refuses() && !reason.Reserved {
			return reason
		}
	}
	return model.Reason{}
}
