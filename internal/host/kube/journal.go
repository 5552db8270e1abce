package kube

import (
	"context"
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/observe/explain"
	"github.com/allot-scheduler/allot/internal/observe/metrics"
	"github.com/allot-scheduler/allot/internal/observe/view"
)

// mostParties bounds a journal, by the victims and beneficiaries of all its plans. The newest stays whatever its size.
const mostParties = 10_000

// journal is the recent plans that have victims. It belongs to the owner.
type journal struct {
	meter    *metrics.Meter
	plans    []*view.Plan // the oldest first
	parties  int
	lastID   int64
	underWay map[string]*view.Plan // by each beneficiary
	victims  map[string]*fate
}

// fate is the last eviction of a pod of some name.
type fate struct {
	plan  *view.Plan
	index int // among its victims
	// isReused is set once another pod has had the name.
	isReused bool
}

func newJournal(meter *metrics.Meter) journal {
	return journal{meter: meter, underWay: map[string]*view.Plan{}, victims: map[string]*fate{}}
}

// describePlan must come before the victims' records change.
func (s *Scheduler) describePlan(plan *model.Plan, now time.Time) *view.Plan {
	p := &view.Plan{At: now, Rule: explain.RuleName(plan.Rule), Queue: plan.Queue, Reason: explain.PlanReason(plan), State: view.UnderWay, Preemptors: []view.Party{}}
	if plan.DryRun {
		p.State = view.DryRun
	}
	for _, spot := range plan.Assignments {
		if record := s.pods[spot.Task]; record.standIn == nil || len(plan.Assignments) == 1 {
			p.Preemptors = append(p.Preemptors, view.Party{Pod: spot.Task, Job: record.jobName(), Node: spot.Node, Queue: plan.Queue})
		}
	}
	for _, v := range plan.Victims {
		p.Victims = append(p.Victims, view.Party{Pod: v.Task, Job: s.pods[v.Task].jobName(), Node: v.Node, Queue: v.Queue, With: v.With, Placeholder: s.pods[v.Task].standIn != nil})
	}
	return p
}

func (j *journal) add(p *view.Plan) {
	j.lastID++
	p.ID, j.plans, j.parties = j.lastID, append(j.plans, p), j.parties+len(p.Victims)+len(p.Preemptors)
	for ; j.parties > mostParties && len(j.plans) > 1; j.plans[0], j.plans = nil, j.plans[1:] {
		j.parties -= len(j.plans[0].Victims) + len(j.plans[0].Preemptors)
		for _, v := range j.plans[0].Victims {
			if f := j.victims[v.Pod]; f != nil && f.plan == j.plans[0] {
				delete(j.victims, v.Pod)
			}
		}
	}
	for i, v := range p.Victims {
		if p.State != view.DryRun {
			j.victims[v.Pod] = &fate{plan: p, index: i}
		}
	}
	switch {
	case p.State == view.DryRun:
		j.end(p, view.DryRun, "")
	case len(p.Preemptors) == 0:
		j.end(p, view.Kept, "")
	default:
		for _, party := range p.Preemptors {
			j.underWay[party.Pod] = p
		}
	}
}

// settle ends the plan of a pod, if it has one.
func (j *journal) settle(beneficiary, state, why string) {
	if p := j.underWay[beneficiary]; p != nil {
		j.end(p, state, why)
	}
}

func (j *journal) end(p *view.Plan, state, why string) {
	p.State, p.CancelReason = state, why
	for _, party := range p.Preemptors {
		if j.underWay[party.Pod] == p {
			delete(j.underWay, party.Pod)
		}
	}
	j.meter.PlanEnded(p.Rule, state)
}

// noteNew follows the coming of a pod.
func (j *journal) noteNew(key string) {
	if f := j.victims[key]; f != nil {
		f.isReused = true
	}
}

// spare notes that a victim has not been deleted after all.
func (j *journal) spare(victim string) {
	if f := j.victims[victim]; f != nil && !f.isReused {
		f.plan.Victims = slices.Clone(f.plan.Victims) // readers have the old list
		f.plan.Victims[f.index].Spared = true
		delete(j.victims, victim)
	}
}

func (j *journal) newestFirst() []view.Plan {
	plans := make([]view.Plan, 0, len(j.plans))
	for _, p := range slices.Backward(j.plans) {
		plans = append(plans, *p)
	}
	return plans
}

// Plans returns the recent ones, the newest first.
func (s *Scheduler) Plans(ctx context.Context) (plans []view.Plan, err error) {
	err = s.lend(ctx, func() { plans = s.journal.newestFirst() })
	return plans, err
}
