package engine

import (
	"errors"
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/pending"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/policy"
)

// Submit asks for tasks to be run. Several tasks in one call are a gang: they start together or not at all, and must
// agree in job and origin. A task that is known already is replaced, and keeps its position in the queue.
func (e *Engine) Submit(gang ...model.Task) error {
	if err := checkGang(gang); err != nil {
		return err
	}
	known := e.state.Jobs.Retain(e.state.Tasks.ByID[gang[0].ID], gang[0])
	tasks := make([]*state.Task, len(gang))
	for i, description := range shareClaims(gang) {
		description.Gang = description.Gang || len(gang) > 1
		tasks[i] = e.addTask(description)
	}
	u := e.pending.Add(tasks)
	e.joinJob(u, known)
	e.state.Jobs.Release(known)
	if gang[0].Replacement {
		e.replacements = append(e.replacements, u)
	}
	if slices.ContainsFunc(tasks, func(t *state.Task) bool { return t.Resumes }) {
		e.resuming = append(e.resuming, u)
	}
	return nil
}

func checkGang(gang []model.Task) error {
	switch len(gang) {
	case 0:
		return errors.New("a gang needs a member")
	case 1:
		return nil
	}
	ids := make(map[string]bool, len(gang))
	for _, member := range gang {
		if ids[member.ID] || member.Job != gang[0].Job || !member.Origin.Equal(gang[0].Origin) {
			return errors.New("the members of a gang must be distinct tasks of one job in one queue")
		}
		ids[member.ID] = true
	}
	return nil
}

// addTask enters a task, in place of the task that has its ID.
func (e *Engine) addTask(description model.Task) *state.Task {
	old := e.state.Tasks.ByID[description.ID]
	if old != nil {
		e.Remove(old.ID)
	}
	t, affected := e.state.Tasks.Add(&description, old)
	e.reshape(affected)
	return t
}

// reshape is for some tasks that one more rule can stop, which are then no longer like the rest of their classes.
func (p *parts) reshape(tasks []*state.Task) {
	for _, t := range tasks {
		switch u := p.pending.UnitOf(t); {
		case u == nil:
			p.plans.ReshapePlace(t)
		case u.IsQueued():
			p.reclassify(u)
		case p.plans.Of(u) != nil:
			p.plans.Reshape(p.plans.Of(u))
		}
	}
}

// joinJob has a unit join a job and be queued, or notes why no queue takes it. Without a job it finds its own.
func (p *parts) joinJob(u *pending.Unit, j *state.Job) {
	var refusal *policy.Refusal
	if j == nil {
		j, refusal = p.state.Jobs.For(u.Tasks[0])
	}
	if j == nil {
		p.passOnChanges()
		p.pending.Unplaced.Add(u, refusal)
		return
	}
	for _, t := range u.Tasks {
		p.state.Jobs.Join(t, j)
	}
	p.state.Changes.Report(state.Event)
	p.passOnChanges()
	p.enqueue(u)
}

// Adopt reports a task that is on a node already, such as after a restart or a resize. It is counted whatever the
// limits say. A task that is known already is replaced.
func (e *Engine) Adopt(description model.Task, node string) error {
	if err := e.state.CheckTotal(description.Spec); err != nil {
		return err
	}
	old := e.state.Tasks.ByID[description.ID]
	known := e.state.Jobs.Retain(old, description)
	meteredSince, isPreempted := old.PassOn()
	description.IsPreempted = description.IsPreempted || isPreempted
	if known == nil {
		meteredSince = time.Time{}
	}
	e.state.Tasks.Adopt(e.addTask(description), known, node, meteredSince)
	e.state.Jobs.Release(known)
	e.state.Controls.DrainAgainAt(time.Time{})
	e.passOnChanges()
	return nil
}

// Occupy is Adopt for another scheduler's task, which takes resources of its node but belongs to no queue.
func (e *Engine) Occupy(id string, spec *model.Spec, node string) error {
	if err := e.state.CheckTotal(spec); err != nil {
		return err
	}
	e.state.Tasks.Occupy(e.addTask(model.Task{ID: id, Spec: spec}), node)
	e.passOnChanges()
	return nil
}

// Remove forgets a task that has ended or is no longer wanted. The rest of a waiting gang go on as a smaller gang.
func (e *Engine) Remove(id string) {
	t := e.state.Tasks.ByID[id]
	if t == nil {
		return
	}
	if u := e.pending.UnitOf(t); u != nil {
		e.cancel(e.plans.Of(u), model.Reason{})
		e.dissolve(u)
		if rest := state.Without(u.Tasks, t); len(rest) > 0 && t.Job != nil {
			e.enqueue(e.pending.Add(rest))
		} else if len(rest) > 0 {
			e.pending.Unplaced.Add(e.pending.Add(rest), u.Refusal)
		}
	}
	e.state.Tasks.Remove(t)
	e.passOnChanges()
}

// BreakUp dequeues the waiting gang of a task. Each member must then be submitted anew or removed, before any step or
// view. Without this, each member that goes has the rest queued again, which takes seconds for thousands.
func (e *Engine) BreakUp(id string) {
	u := e.unitOf(id)
	if u == nil {
		return
	}
	e.cancel(e.plans.Of(u), model.Reason{})
	e.dissolve(u)
	for _, member := range u.Tasks {
		e.pending.Add([]*state.Task{member})
	}
}

// RestoreTimeout gives the waiting gang of a task the timeout that an earlier engine had started for it.
func (e *Engine) RestoreTimeout(id string, at time.Time) {
	if u := e.unitOf(id); u != nil {
		e.pending.Timeouts.Set(u, at)
	}
}

// unitOf returns the unit of a waiting task, or nil.
func (p *parts) unitOf(id string) *pending.Unit { return p.pending.UnitOf(p.state.Tasks.ByID[id]) }
