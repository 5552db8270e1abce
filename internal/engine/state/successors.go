package state

import "github.com/allot-scheduler/allot/internal/engine/model"

// Place stands for the successor of a task that is to be moved, until that successor comes.
type Place struct {
	*Task
	// Of is the task that moves.
	Of *Task
	// Affected is the waiting tasks that the place's rules can stop.
	Affected []*Task

	discard func()
}

// AddPlace returns the place for a placed task's successor, which has no node yet, or nil if the task cannot have one.
// It reports no change, so a search may add places and remove them again.
func (ts *Tasks) AddPlace(of *Task) *Place {
	successor := &model.Successor{Option: model.Option{Spec: of.Spec}}
	switch {
	case ts.ByID[model.PlaceFor(of.ID)] != nil, of.Successor == nil && of.Claims != nil:
		return nil
	case of.Successor != nil:
		successor = of.Successor()
	}
	if successor == nil {
		return nil
	}
	p := &Place{Of: of, discard: successor.Discard}
	p.Task, p.Affected = ts.Add(&model.Task{
		ID: model.PlaceFor(of.ID), Job: of.JobName, Origin: of.Origin, Priority: of.Priority, Created: ts.cluster.Now,
		Spec: successor.Spec, Claims: successor.Claims,
	}, nil)
	p.Job = of.Job
	p.Job.tasks++
	return p
}

// RemovePlace undoes AddPlace, for a place that is not planned.
func (ts *Tasks) RemovePlace(p *Place) {
	ts.forget(p.Task)
	if p.discard != nil {
		p.discard()
	}
}

// IsCalledOff reports whether the task that was to move stays after all, since its eviction has failed.
func (ts *Tasks) IsCalledOff(p *Place) bool {
	t := ts.ByID[p.Of.ID]
	return t != nil && t.Arrival.Seq == p.Of.Arrival.Seq && t.IsPlaced() && !t.IsTerminating()
}
