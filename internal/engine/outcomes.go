package engine

import (
	"time"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/state"
)

// These events tell what has become of a placed task.

// placed returns a task that is on a node, or nil.
func (p *parts) placed(id string) *state.Task {
	if t := p.state.Tasks.ByID[id]; t != nil && t.IsPlaced() {
		return t
	}
	return nil
}

// ConfirmStart reports when the start of a task took effect.
func (e *Engine) ConfirmStart(id string, started time.Time) {
	if t := e.placed(id); t != nil && !started.IsZero() {
		e.state.Tasks.SetStarted(t, started)
	}
}

// StartFailed reports that a start could not be carried out. The task gives back its resources and quota, and waits
// again after a backoff.
func (e *Engine) StartFailed(id string, now time.Time) {
	t := e.placed(id)
	if t == nil || t.Job == nil || t.IsEnding() {
		return
	}
	e.state.Tasks.Vacate(t)
	e.passOnChanges()
	e.state.Jobs.UnadmitIfIdle(t.Job)
	e.passOnChanges()
	e.pending.BackOff(t, now)
}

// SetTerminating reports that a task is being deleted, and should be gone at the given time. It keeps its resources and
// quota until it is removed.
func (e *Engine) SetTerminating(id string, goneAt time.Time) {
	if t := e.placed(id); t != nil && !t.IsTerminating() {
		e.state.Tasks.Terminate(t, goneAt)
		e.passOnChanges()
	}
}

// EvictionFailed reports that an eviction could not be carried out. The task stays, and its plan is cancelled.
func (e *Engine) EvictionFailed(id string, now time.Time) {
	t := e.placed(id)
	if t == nil || !t.IsTerminating() {
		return
	}
	e.state.Tasks.Reinstate(t)
	t.AmendHistory().NoEvictionUntil = now.Add(model.EvictionCooldown)
	e.state.Controls.DrainAgainAt(t.History().NoEvictionUntil)
	if t.Job != nil && t.Job.IsExpired {
		e.state.Jobs.ExpireAt(t.Job, t.History().NoEvictionUntil)
	}
	e.passOnChanges()
}

// CheckGrowth returns the fixed limit that refuses each growth, or the zero Reason. It charges nothing. The tasks have
// been adopted at their new sizes. Each growth is checked as if only the earlier growths that pass had happened.
func (e *Engine) CheckGrowth(growths []model.Growth) []model.Reason {
	e.catchUp()
	tasks := make([]*state.Task, len(growths))
	for i, g := range growths {
		if t := e.placed(g.Task); t != nil && t.Job != nil {
			tasks[i] = t
		}
	}
	return e.judge.CheckGrowth(tasks, growths)
}
