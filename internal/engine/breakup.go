package engine

import . "github.com/allot-scheduler/allot/internal/engine/model"

// BreakUp takes the waiting gang of a task out of line. Each member must then be submitted anew or removed, before any
// step or view. Without this, each one that goes puts the rest in line again, which takes seconds for thousands.
func (e *Engine) BreakUp(id string) {
	t := e.tasks[id]
	if t == nil || t.unit == nil {
		return
	}
	u := t.unit
	if u.plan != nil {
		e.spoil(u.plan, Reason{})
	}
	e.dropUnit(u)
	for _, member := range u.tasks {
		e.newUnit([]*task{member})
	}
}
