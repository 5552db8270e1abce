package engine

import (
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/fit"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/preempt"
	"github.com/allot-scheduler/allot/internal/engine/side"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// views has the engine's queries, which change no decision. They are for calling after a step, since limits follow the
// cluster only then.
type views struct {
	parts
	obstacles side.Table[state.Cached[obstacles]] // by shape
	lacks     side.Table[state.Cached[lack]]      // by class
	shortages *fit.Shortages
}

// Queues yields every queue, declared or not: parents before their children, and those in the order in which they came.
func (v *views) Queues() iter.Seq[model.QueueView] {
	return func(yield func(model.QueueView) bool) {
		for q := range v.state.Queues.Root.Subtree {
			if !yield(model.QueueView{Path: q.Path, Settings: q.Settings, Used: q.Placed()}) {
				return
			}
		}
	}
}

// QueueStatuses returns the status of all queues, in the order of Queues.
func (v *views) QueueStatuses() []model.QueueStatus {
	all := make([]model.QueueStatus, 0, len(v.state.Queues.ByPath))
	all = v.appendStatuses(all, v.state.Queues.Root, v.preemption.Query(), true)
	slow := map[string]resource.Vector{}
	for _, p := range v.plans.List {
		for q := p.Entry.Job().Queue; q != nil && p.IsSlow(v.state.Now); q = q.Parent {
			slow[q.Path] = slow[q.Path].Add(p.Entry.Ask.Used)
		}
	}
	budgets := v.state.Budgets.Statuses(v.state.Queues)
	for i := range all {
		all[i].Demand = all[i].Demand.Add(slow[all[i].Path])
		all[i].Budgets = budgets[all[i].Path]
	}
	return all
}

// appendStatuses is for a subtree. It is told whether weights divide the cluster down to there.
func (v *views) appendStatuses(
	all []model.QueueStatus, q *state.Queue, query preempt.Query, byWeight bool,
) []model.QueueStatus {
	s := model.QueueStatus{
		Path: q.Path, Settings: q.Settings, Declared: !q.Undeclared, Guarantee: q.Guarantee, Maximum: q.Maximum,
		Used: q.Placed(), Terminating: q.Terminating.Used, Demand: v.demand.In(&q.Account).Asks,
		Jobs: q.JobsBelow, RunningJobs: q.RunningJobs,
	}
	s.State, _ = v.state.Controls.StateOf(q)
	if q.HalfLife() > 0 {
		s.PastUse = new(v.state.DescribePastUse(&q.Account))
	}
	isIdeal := v.state.Policy.Preemption.Reclaim == policy.ReclaimCapacity
	switch {
	case q.Parent == nil || q.JobsBelow == 0:
	case isIdeal && q.IsLeaf():
		s.Share = query.IdealShare(q)
	case !isIdeal && byWeight && q.HasRunnableJob():
		s.Share = query.FairShare(q)
	}
	if q.IsLeaf() {
		s.Waiting = q.Queued.Add(q.Planned).Add(q.Suspended)
	}
	own := len(all)
	all = append(all, s)
	for _, child := range q.Children {
		next := len(all)
		all = v.appendStatuses(all, child, query, byWeight && q.Settings.ShareBy.ByWeight())
		all[own].Waiting = all[own].Waiting.Add(all[next].Waiting)
		if isIdeal && q.Parent != nil {
			all[own].Share = all[own].Share.Add(all[next].Share)
		}
	}
	return all
}

// Capacity returns what all nodes have and what all tasks use, other schedulers' too, as accounts count them.
func (v *views) Capacity() (capacity, used resource.Vector) { return v.state.Capacity, v.state.Used }

// Nodes yields the nodes that are in the cluster, in no particular order. The engine may take events between two.
func (v *views) Nodes() iter.Seq[model.NodeView] {
	return func(yield func(model.NodeView) bool) {
		for n := range v.state.Nodes.Present {
			view := model.NodeView{
				Name: n.Name, Pool: n.Assignment().Name, Capacity: n.Capacity, Used: n.Placed(),
				Reserved: n.Load(state.Current).Sub(n.Placed()), Tasks: len(n.Tasks),
			}
			if !yield(view) {
				return
			}
		}
	}
}

// NodeUse yields the name of every node, absent or not, with what its tasks use. The order is not defined.
func (v *views) NodeUse() iter.Seq2[string, resource.Vector] {
	return func(yield func(string, resource.Vector) bool) {
		for name, n := range v.state.Nodes.ByName {
			if !yield(name, n.Placed()) {
				return
			}
		}
	}
}

// JobOf returns the job of a task, and false if it has none: it is unknown, another scheduler's, or without a queue.
func (v *views) JobOf(task string) (model.JobView, bool) {
	t := v.state.Tasks.ByID[task]
	if t == nil || t.Job == nil {
		return model.JobView{}, false
	}
	o := &t.Job.Origin
	return model.JobView{
		ID: t.Job.Seq, Queue: t.Job.Queue.Path, User: o.User, Name: t.Job.Name,
		Groups: o.Groups, Requested: o.Requested,
		Group: t.Job.AccountPath.Group,
	}, true
}

// ChargeOf returns what a placed task takes of its accounts, which in a pool is under the pool's names.
func (v *views) ChargeOf(task string) resource.Vector {
	if t := v.placed(task); t != nil {
		return *t.Charge
	}
	return resource.Vector{}
}

// TimesOutAt returns when the waiting gang of a task times out, or zero if its timeout has not started.
func (v *views) TimesOutAt(task string) time.Time {
	if u := v.unitOf(task); u != nil {
		return u.TimesOutAt()
	}
	return time.Time{}
}

// Reservations returns the plans' reservations and then the others, each in the order in which they are served.
func (v *views) Reservations() (all []model.Reservation) {
	for _, p := range v.plans.List {
		all = append(all, p.View())
	}
	for _, r := range v.reservations.List {
		all = append(all, r.View())
	}
	return all
}

// Marks returns what an autoscaler must know of the nodes that have reservations or plans, by name.
func (v *views) Marks() map[string]model.Mark { return v.demand.Marks(v.plans.List) }

// SuitsClosedPool reports whether the spec of a task that has just started admits a node in a pool closed to it.
func (v *views) SuitsClosedPool(task string) bool {
	t := v.placed(task)
	return t != nil && t.Job != nil && v.demand.SuitsClosedPool(t)
}

// Holdovers asks the placement rules about every job, so it is for the time after a change of policy.
func (v *views) Holdovers() model.Holdovers {
	return v.state.Jobs.Holdovers(maps.Keys(v.state.Jobs.ByName))
}

// HoldoversLeft returns what is left of some holdovers. Only a new policy makes more.
func (v *views) HoldoversLeft(before model.Holdovers) model.Holdovers {
	names := map[string]bool{}
	for _, holdover := range before.Jobs {
		names[holdover.Job] = true
	}
	return v.state.Jobs.Holdovers(maps.Keys(names))
}

// NamespaceRefusals says, once each and in order, which queues are closed to a namespace whose jobs run in them or ask
// for them.
func (v *views) NamespaceRefusals() []string {
	messages := map[string]bool{}
	for _, namesakes := range v.state.Jobs.ByName {
		for _, j := range namesakes {
			if j.Denied != nil {
				messages[j.Denied.Message] = true
			}
		}
	}
	for u := range v.pending.Unplaced.All {
		if u.Refusal.OfNamespace {
			messages[u.Refusal.Message] = true
		}
	}
	return slices.Sorted(maps.Keys(messages))
}

// Budgets returns the budgets that the job of a task is under.
func (v *views) Budgets(task string) (all []model.BudgetStatus) {
	if t := v.state.Tasks.ByID[task]; t != nil && t.Job != nil {
		for _, a := range t.Job.AccountPath.Accounts {
			if a.Group == "" {
				all = append(all, v.state.Budgets.StatusOf(a.Queue, a.User)...)
			}
		}
	}
	return all
}

// AwaitsTurn reports whether a task waits, and may start without anybody doing anything.
func (v *views) AwaitsTurn(task string) bool {
	u := v.unitOf(task)
	return u != nil && u.Job() != nil && !u.Job().IsExpired && (u.Suspension == nil || !u.Suspension.IsPause())
}

// Namespaces returns, by the path of each leaf, the namespaces of its jobs in order. It leaves out a job that is there
// although the leaf is closed to it.
func (v *views) Namespaces() map[string][]string {
	byLeaf := map[string][]string{}
	for q := range v.state.Queues.Root.Subtree {
		namespaces := map[string]bool{}
		for j := range q.Jobs {
			if j.Denied == nil {
				namespaces[j.Origin.Namespace] = true
			}
		}
		if len(namespaces) > 0 {
			byLeaf[q.Path] = slices.Sorted(maps.Keys(namespaces))
		}
	}
	return byLeaf
}

// IsPaused reports whether a task's job or queue is paused.
func (v *views) IsPaused(task string) bool {
	t := v.state.Tasks.ByID[task]
	return t != nil && t.Job != nil && v.state.Controls.PauseOf(t.Job).Refuses()
}
