package engine

import (
	"slices"
	"time"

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

// evictExpired evicts what is running of the jobs whose lifetime is over.
func (e *Engine) evictExpired(jobs []*state.Job) {
	for _, j := range jobs {
		if retryAt := e.evictJob(j, model.Plan{Rule: model.ForLifetime, Queue: j.Queue.Path}); !retryAt.IsZero() {
			e.state.Jobs.ExpireAt(j, retryAt)
		}
	}
}

// evictJob makes all that is running of a job the victims of a plan. Nothing protects it. It returns the first time at
// which a task whose eviction has failed may be evicted again, or zero.
func (e *Engine) evictJob(j *state.Job, plan model.Plan) (retryAt time.Time) {
	savepoint := e.state.Txn.Savepoint()
	for _, t := range slices.SortedFunc(slices.Values(j.PlacedTasks), state.ByArrival) {
		if t.History().NoEvictionUntil.After(e.state.Now) {
			retryAt = state.Sooner(retryAt, t.History().NoEvictionUntil)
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
	return retryAt
}
