package engine

import (
	"iter"
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/demand"
	"github.com/allot-scheduler/allot/internal/engine/fit"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/pending"
)

// UpdateDemand gives and withdraws scale-up requests. It returns every waiting task with its reason, the most urgent
// first and then the oldest. It is for calling after a step, since limits follow the cluster only then.
func (e *Engine) UpdateDemand() model.Waits {
	units := e.pending.ByUrgency()
	waits := make(model.Waits, 0, len(units))
	for _, run := range e.demand.Update(units) {
		waits = e.appendRun(waits, run)
	}
	return waits
}

// appendRun describes a unit only if it may differ from the unit before it.
func (v *views) appendRun(waits model.Waits, run demand.Run) model.Waits {
	var last *pending.Batch // of the unit before, if that has nothing of its own to tell
	lackPlaces := v.reservations.LackingPlaces(run.Units[0])
	for _, u := range run.Units {
		var batch *pending.Batch
		if v.waitsAsItsBatch(u) && !slices.Contains(lackPlaces, u) {
			batch = u.Entries[0].Batch
		}
		if batch != nil && batch == last {
			waits = waits.WithAlike(u.Tasks[0].ID)
			continue
		}
		var scaleUp *model.ScaleUp
		if requested := v.requestedEntry(u, *run.Reason); requested != nil {
			scaleUp = v.demand.ScaleUp(requested)
		}
		for w := range v.waitsOf(u, *run.Reason, slices.Contains(lackPlaces, u)) {
			w.ScaleUp = scaleUp
			waits = waits.With(w)
		}
		last = batch
		if scaleUp != nil {
			last = nil
		}
	}
	return waits
}

func (v *views) waitsAsItsBatch(u *pending.Unit) bool {
	return u.IsQueued() && len(u.Tasks) == 1 && !u.Tasks[0].History().NoPreemptionUntil.After(v.state.Now)
}

// appendWaits is for a unit by itself, and leaves out what new nodes must be like.
func (v *views) appendWaits(waits []model.Wait, u *pending.Unit, reason model.Reason) []model.Wait {
	return slices.AppendSeq(waits, v.waitsOf(u, reason, slices.Contains(v.reservations.LackingPlaces(u), u)))
}

// waitsOf yields the state of each of a unit's tasks.
func (v *views) waitsOf(u *pending.Unit, reason model.Reason, lacksPlace bool) iter.Seq[model.Wait] {
	return func(yield func(model.Wait) bool) {
		requested := v.requestedEntry(u, reason)
		w := v.waitOfUnit(u, reason, requested)
		w.LacksPlace = lacksPlace
		for i, t := range u.Tasks {
			w.Task = t.ID
			if requested != nil {
				w.Pool = requested.Shapes[i].Pool.Name
			}
			if t.IsPlanned() {
				w.Reason.Detail = t.NominatedNode().Name
			} else {
				w.Failure = v.preemption.Failure(u, t)
			}
			if !yield(w) {
				return
			}
		}
	}
}

// waitOfUnit returns what the waits of a unit's tasks have in common.
func (v *views) waitOfUnit(u *pending.Unit, reason model.Reason, requested *pending.Entry) model.Wait {
	if requested != nil && !reason.NeedsNode() {
		reason.IsSlow = true
	}
	w := model.Wait{Reason: reason, PercentLimit: v.percentLimit(u, reason)}
	switch reason.Kind {
	case model.NoNodesForGang:
		w.HasGivenUp = requested.Class().HasGivenUp
	case model.ScaleUpPaused:
		w.PausedUntil = v.demand.PausedUntil(u)
	case model.BudgetSpent:
		w.Period, w.RenewsAt = u.Suspension.Period, u.Suspension.RenewsAt
	}
	if j := u.Job(); j != nil {
		w.Queue = j.Queue.Path
	}
	if r := v.reservations.Of(u); r != nil {
		w.Reserves, w.QuotaOnly, w.Expected = true, len(r.Assignments) == 0, r.Expected
	}
	return w
}

// requestedEntry returns the entry for which a unit has a scale-up request, or nil.
func (v *views) requestedEntry(u *pending.Unit, reason model.Reason) *pending.Entry {
	if reason.NeedsNode() {
		return v.demand.EntryOf(u)
	}
	if p := v.plans.Of(u); p != nil && p.IsSlow(v.state.Now) {
		return p.Entry
	}
	return nil
}

// percentLimit looks in the other pools only for a unit that no node would take, even when empty.
func (v *views) percentLimit(u *pending.Unit, reason model.Reason) (none model.Reason) {
	if v.followsNodes(u, reason) {
		return reason
	}
	if !reason.NeedsNode() || len(u.Entries) < 2 || v.judge.Places(v.demand.EntryOf(u).Shapes[0]) > 0 {
		return none
	}
	for _, e := range u.Entries {
		if other := e.Class().CheckLimits(fit.WaiveNodes).Reason; v.followsNodes(u, other) {
			return other
		}
	}
	return none
}

func (v *views) followsNodes(u *pending.Unit, reason model.Reason) bool {
	if reason.Kind != model.QueueFull && reason.Kind != model.TooLarge {
		return false
	}
	a := accountOf(u, reason)
	return a != nil && a.FollowsNodes(v.state.Names.Name(reason.Resource))
}
