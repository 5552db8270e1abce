package engine

import (
	"cmp"
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/fit"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/pending"
	"github.com/allot-scheduler/allot/internal/engine/reserve"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/resource"
)

// accountOf returns the account whose limit a reason names, or nil.
func accountOf(u *pending.Unit, reason model.Reason) *state.Account {
	for _, a := range u.Job().AccountPath.Accounts {
		if reason.IsLimit() && a.Queue.Path == reason.Detail && a.User == reason.User && a.Group == reason.Group {
			return a
		}
	}
	return nil
}

// Inquire asks the check about one task, and reports whether that task waits. It visits the nodes, and the jobs under
// the task's limit.
func (v *views) Inquire(task string) (model.Inquiry, bool) {
	u := v.unitOf(task)
	if u == nil {
		return model.Inquiry{}, false
	}
	member := slices.Index(u.Tasks, v.state.Tasks.ByID[task])
	in := model.Inquiry{Wait: v.appendWaits(nil, u, v.demand.Reason(u))[member]}
	in.Members, in.Priority = len(u.Tasks), u.Priority
	if p := v.plans.Of(u); p != nil {
		in.Assignments = reserve.Assignments(p.Assignments)
		for _, t := range p.Awaited() {
			in.Awaits = append(in.Awaits, t.ID)
		}
	}
	if j := u.Job(); j != nil {
		in.Controls, in.Budget = j.JobControls, v.budgetOf(task, in.Reason)
	}
	if !u.IsQueued() {
		return in, true
	}
	in.Standings = v.pending.Order.Standings(u.Job())
	if r := v.reservations.Of(u); r != nil {
		in.Assignments = reserve.Assignments(r.Assignments)
	}
	in.Diagnosis, in.Nodes = v.Diagnose(in.Wait), v.state.Nodes.Count()
	in.Obstacles = v.obstaclesOf(u, member)
	in.Quota = v.quotaOf(u, in.Reason)
	in.Further = furtherMaximums(v.demand.EntryOf(u).Class(), in.Reason)
	in.Ineligibility = v.preemption.Query().Ineligibility(u)
	in.Ahead, in.Queued = v.pending.Order.Position(u.Entries[0])
	return in, true
}

// budgetOf returns the state of the budget that a task's reason names, or nil if it names none.
func (v *views) budgetOf(task string, reason model.Reason) *model.BudgetStatus {
	if reason.Kind != model.BudgetSpent {
		return nil
	}
	for _, s := range v.Budgets(task) {
		if s.Queue == reason.Detail && s.User == reason.User && s.Resource == v.state.Names.Name(reason.Resource) {
			return &s
		}
	}
	return nil
}

// quotaOf returns the state of the limit that a reason names, or nil if it names none.
func (v *views) quotaOf(u *pending.Unit, reason model.Reason) *model.Quota {
	a, id := accountOf(u, reason), reason.Resource
	if a == nil {
		return nil
	}
	var ask fit.Ask
	for _, e := range u.Entries {
		if ask.Used.Get(id) == 0 {
			ask = e.Ask
		}
	}
	quota := &model.Quota{Asked: ask.Used.Get(id)}
	requested := v.demand.In(a)
	switch reason.Kind {
	case model.TaskTooLarge:
		quota.Asked = ask.Largest.Get(id)
	case model.TooLarge:
	case model.JobsFull:
		*quota = model.Quota{
			Used: int64(a.RunningJobs), Reserved: int64(a.ReservedJobs), Demand: int64(requested.Jobs), Asked: 1,
		}
		findConsumers(quota, a, placesOf)
	case model.DriversFull:
		quota.Used, quota.Asked = a.DriversUse.Get(id), ask.DriversUse.Get(id)
		quota.Reserved = a.ReservedDrivers.Sub(keptIn(a, v.reservations.Of(u)).Drivers).Get(id)
		findConsumers(quota, a, func(j *state.Job) int64 { return j.DriversUse.Get(id) })
	default:
		quota.Used, quota.Demand = a.Placed().Get(id), requested.Asks.Get(id)
		quota.Reserved = a.Load(state.Current).Sub(a.Placed()).Sub(keptIn(a, v.reservations.Of(u)).Kept).Get(id)
		findConsumers(quota, a, func(j *state.Job) int64 { return j.Placed().Get(id) })
	}
	if reason.Kind == model.SharedClaimsFull {
		quota.Used += v.judge.PaidByOthers(a, state.Current).Get(id)
		quota.Asked = v.judge.WithJoins(&ask, a, state.Current).Get(id)
	}
	return quota
}

// placesOf returns how many places a job takes under a cap on jobs.
func placesOf(j *state.Job) int64 {
	if j.IsRunning() {
		return 1
	}
	return 0
}

// keptIn returns what a reservation, which may be nil, keeps in an account.
func keptIn(a *state.Account, r *reserve.Reservation) (sum state.ReservedAmount) {
	if r != nil {
		for _, amount := range r.Amounts {
			if amount.Account == a {
				sum.Kept, sum.Drivers = sum.Kept.Add(amount.Kept), sum.Drivers.Add(amount.Drivers)
			}
		}
	}
	return sum
}

func findConsumers(quota *model.Quota, a *state.Account, partOf func(*state.Job) int64) {
	largestFirst := func(a, b model.Consumer) int {
		return cmp.Or(
			cmp.Compare(b.Amount, a.Amount), cmp.Compare(a.Job, b.Job), cmp.Compare(a.Queue, b.Queue),
			cmp.Compare(a.User, b.User),
		)
	}
	for j := range a.Jobs {
		consumer := model.Consumer{Job: j.Name, Queue: j.Queue.Path, User: j.Origin.User, Amount: partOf(j)}
		if consumer.Amount > 0 {
			i, _ := slices.BinarySearchFunc(quota.Consumers, consumer, largestFirst)
			quota.Jobs++
			quota.Consumers = slices.Insert(quota.Consumers, i, consumer)[:min(quota.Jobs, model.MaxConsumers)]
		}
	}
}

// furtherMaximums asks the check about each account, for one resource at a time.
func furtherMaximums(c *pending.Class, first model.Reason) (reasons []model.Reason) {
	for _, a := range c.Path.Accounts {
		for id, amount := range c.Ask.Used.All() {
			reason := fit.CheckMaximum(a, new(resource.Vector{}.With(id, amount)), &fit.Terms{})
			if reason.Refuses() && !reason.Reserved && reason != first {
				reasons = append(reasons, reason)
			}
		}
	}
	return reasons
}
