package engine

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/preempt"
	"github.com/allot-scheduler/allot/internal/engine/state"
)

// expireJobs dequeues the jobs whose lifetime is over, and returns them.
func (e *Engine) expireJobs() (expired []*state.Job) {
	for j := e.state.Jobs.DueToExpire(); j != nil; j = e.state.Jobs.DueToExpire() {
		for _, p := range slices.Clone(e.plans.List) {
			if p.Entry.Job() == j {
				e.cancel(p, model.Reason{Kind: model.LifetimeOver})
			}
		}
		e.state.Jobs.Expire(j)
		e.passOnChanges()
		expired = append(expired, j)
	}
	if len(expired) == 0 {
		return nil
	}
	for _, u := range e.pending.ByUrgency() {
		if j := u.Job(); j != nil && j.IsExpired && slices.Contains(expired, j) {
			for _, t := range u.Tasks {
				e.decided.Expired = append(e.decided.Expired, t.ID)
			}
		}
	}
	slices.Sort(e.decided.Expired)
	return expired
}

// evictExpired evicts what is running of the jobs whose lifetime is over. Nothing protects it.
func (e *Engine) evictExpired(jobs []*state.Job) {
	for _, j := range jobs {
		plan, savepoint := model.Plan{Rule: model.ForLifetime, Queue: j.Queue.Path}, e.state.Txn.Savepoint()
		for _, t := range slices.SortedFunc(slices.Values(j.PlacedTasks), state.ByArrival) {
			if t.NoEvictionUntil.After(e.state.Now) {
				e.state.Jobs.ExpireAt(j, t.NoEvictionUntil)
			} else if !t.IsTerminating() {
				plan.Victims = append(plan.Victims, preempt.Describe(e.state.Cluster, t))
				e.state.Txn.Evict(t)
			}
		}
		e.state.Txn.Commit(savepoint)
		e.passOnChanges()
		if len(plan.Victims) > 0 {
			e.decided.Plans = append(e.decided.Plans, plan)
		}
	}
}
