package engine

import (
	. "github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/resource"
)

// CheckGrowth returns the fixed limit that refuses each growth, or the zero Reason. It charges nothing.
//
// The tasks have been adopted at their new sizes. Each growth is checked as if only the earlier growths that pass had
// happened, so a task that grows too far costs no other task its growth.
func (e *Engine) CheckGrowth(growths []Growth) []Reason {
	e.refresh()
	tasks, added := make([]*task, len(growths)), make([]resource.Vector, len(growths))
	for i, g := range growths {
		if t := e.tasks[g.Task]; t != nil && t.placed() && t.job != nil {
			tasks[i], added[i] = t, e.inAccounts(t.Spec.Request.Sub(g.Granted), t.footing)
			t.job.shiftUse(&added[i], -1)
		}
	}
	reasons := make([]Reason, len(growths))
	for i, t := range tasks {
		if t == nil {
			continue
		}
		reasons[i] = e.checkAdded(t, growths[i].Granted, added[i])
		if !reasons[i].Refuses() {
			t.job.shiftUse(&added[i], 1)
		}
	}
	for i, t := range tasks {
		if reasons[i].Refuses() {
			t.job.shiftUse(&added[i], 1)
		}
	}
	return reasons
}

// checkAdded puts the check to what a task has added. The limits that move are for starts, and so is held quota.
func (e *Engine) checkAdded(t *task, granted, added resource.Vector) Reason {
	growth := ask{use: use{used: added}}
	for id, amount := range t.Spec.Request.All() {
		if amount > granted.Get(id) {
			growth.largest = growth.largest.With(id, amount)
		}
	}
	reason, _ := e.checkLimits(t.job.payer, &growth, false, terms{waive: waiveGates | waiveQueueUse | waiveUserUse})
	if reason.Refuses() {
		return reason
	}
	for _, a := range t.job.payer.accounts {
		if reason := a.checkMaximum(&added, &terms{}); reason.Refuses() && !reason.Reserved {
			return reason
		}
	}
	return Reason{}
}

func (j *job) shiftUse(amount *resource.Vector, delta int) {
	for _, a := range j.payer.accounts {
		shift(&a.used, amount, delta)
	}
}
