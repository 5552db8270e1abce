package loop

import (
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/observe/explain"
	"github.com/allot-scheduler/allot/internal/observe/view"
)

// maxParties bounds a journal, by the victims and preemptors of all its plans. The newest plan stays whatever its size.
const maxParties = 10_000

// Journal is the recent preemptions that have victims, and what has become of them. It is not safe for concurrent use.
type Journal struct {
	// OnEnd, if set, is told of each plan once its state is final.
	OnEnd func(plan *view.Plan)

	plans    []*view.Plan // the oldest first
	parties  int
	lastID   int64
	underWay map[string]*view.Plan // by each preemptor
	victims  map[string]*Eviction
}

// Eviction is the last eviction of a task with some ID.
type Eviction struct {
	Plan *view.Plan
	// Index is the task's place among the plan's victims.
	Index int
	// IsReused is set once another task has had the ID.
	IsReused bool
}

// NewJournal returns an empty journal.
func NewJournal() *Journal {
	return &Journal{underWay: map[string]*view.Plan{}, victims: map[string]*Eviction{}}
}

// DescribePlan returns a plan as readers see it. The function identify gives a task's job, and says whether the task is
// a placeholder.
func DescribePlan(plan *model.Plan, now time.Time, identify func(id string) (view.JobName, bool)) *view.Plan {
	p := &view.Plan{
		At: now, Rule: explain.RuleName(plan.Rule), Queue: plan.Queue, Reason: explain.PlanReason(plan),
		State: view.UnderWay, Preemptors: []view.Party{},
	}
	if plan.DryRun {
		p.State = view.DryRun
	}
	for _, a := range plan.Assignments {
		if job, isPlaceholder := identify(a.Task); !isPlaceholder || len(plan.Assignments) == 1 {
			preemptor := view.Party{Pod: a.Task, Job: job, Node: a.Node, Queue: plan.Queue}
			p.Preemptors = append(p.Preemptors, preemptor)
		}
	}
	for _, v := range plan.Victims {
		victim := view.Party{Pod: v.Task, Node: v.Node, Queue: v.Queue, With: v.With, MovesTo: v.MovesTo}
		victim.Job, victim.Placeholder = identify(v.Task)
		p.Victims = append(p.Victims, victim)
	}
	return p
}

// Add numbers a plan, and keeps its state up to date from then on, even after it has been dropped for its age.
func (j *Journal) Add(p *view.Plan) {
	j.lastID++
	p.ID = j.lastID
	j.plans = append(j.plans, p)
	j.parties += len(p.Victims) + len(p.Preemptors)
	for j.parties > maxParties && len(j.plans) > 1 {
		j.dropOldest()
	}
	if p.State == view.DryRun {
		j.end(p, view.DryRun, "")
		return
	}
	for i, victim := range p.Victims {
		j.victims[victim.Pod] = &Eviction{Plan: p, Index: i}
	}
	for _, preemptor := range p.Preemptors {
		j.underWay[preemptor.Pod] = p
	}
	if len(p.Preemptors) == 0 {
		j.end(p, view.Kept, "")
	}
}

func (j *Journal) dropOldest() {
	oldest := j.plans[0]
	j.plans[0] = nil
	j.plans = j.plans[1:]
	j.parties -= len(oldest.Victims) + len(oldest.Preemptors)
	for _, victim := range oldest.Victims {
		if e := j.victims[victim.Pod]; e != nil && e.Plan == oldest {
			delete(j.victims, victim.Pod)
		}
	}
}

// Started ends the plan of a task that has started, if it has a plan.
func (j *Journal) Started(id string) {
	if p := j.underWay[id]; p != nil {
		j.end(p, view.Kept, "")
	}
}

// Cancelled ends the plan of a preemptor that the engine has given up, if it has a plan.
func (j *Journal) Cancelled(id, why string) {
	if p := j.underWay[id]; p != nil {
		j.end(p, view.Cancelled, why)
	}
}

func (j *Journal) end(p *view.Plan, state, why string) {
	p.State, p.CancelReason = state, why
	for _, preemptor := range p.Preemptors {
		if j.underWay[preemptor.Pod] == p {
			delete(j.underWay, preemptor.Pod)
		}
	}
	if j.OnEnd != nil {
		j.OnEnd(p)
	}
}

// Arrived notes a new task, which may have the ID of a former victim.
func (j *Journal) Arrived(id string) {
	if e := j.victims[id]; e != nil {
		e.IsReused = true
	}
}

// Spared notes that a victim has not been evicted after all.
func (j *Journal) Spared(id string) {
	if e := j.victims[id]; e != nil && !e.IsReused {
		e.Plan.Victims = slices.Clone(e.Plan.Victims) // readers have the old list
		e.Plan.Victims[e.Index].Spared = true
		delete(j.victims, id)
	}
}

// EvictionOf returns the last eviction of a task with an ID, or nil.
func (j *Journal) EvictionOf(id string) *Eviction { return j.victims[id] }

// NewestFirst returns a copy of the plans, which any goroutine may read.
func (j *Journal) NewestFirst() []view.Plan {
	plans := make([]view.Plan, 0, len(j.plans))
	for _, p := range slices.Backward(j.plans) {
		plans = append(plans, *p)
	}
	return plans
}
