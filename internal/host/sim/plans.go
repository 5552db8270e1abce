package sim

import (
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/host/loop"
	"github.com/allot-scheduler/allot/internal/observe/explain"
	"github.com/allot-scheduler/allot/internal/observe/view"
)

// PlanResult is one preemption that had victims.
type PlanResult struct {
	At    float64 `json:"at"`
	Rule  string  `json:"rule"`
	Queue string  `json:"queue"`
	// For is the preemptors. It is empty under the rules "maximum" and "lifetime".
	For     []PlanTask `json:"for"`
	Victims []PlanTask `json:"victims"`
	DryRun  bool       `json:"dryRun"`
	// CancelReason says why the preemption was cancelled, if it was.
	CancelReason string `json:"spoiled,omitempty"`
}

// PlanTask is a preemptor or a victim.
type PlanTask struct {
	Job  string `json:"job"`
	Task string `json:"task"`
	Node string `json:"node"`
	// MovesTo is the node that is reserved for a victim that is moved.
	MovesTo string `json:"movesTo,omitempty"`
	// Placeholder is set if it only stands for such a task.
	Placeholder bool `json:"placeholder,omitempty"`
}

func (s *simulation) carryOut(plan *model.Plan) {
	if len(plan.Victims) == 0 {
		return
	}
	// The result names tasks by their roles, so the journal needs no names of jobs.
	entry := loop.DescribePlan(plan, s.clock(), func(id string) (view.JobName, bool) {
		return view.JobName{}, s.tasks[id].placeholder != nil
	})
	s.plans = append(s.plans, &PlanResult{
		At: s.now.Seconds(), Rule: entry.Rule, Queue: entry.Queue, DryRun: plan.DryRun,
		For: s.planTasks(entry.Preemptors), Victims: s.planTasks(entry.Victims),
	})
	s.journal.Add(entry)
	if !plan.DryRun {
		for _, victim := range plan.Victims {
			// This leaves a placeholder to the manager of gangs.
			s.evict(s.tasks[victim.Task], s.policy.Preemption.MaxGracePeriod)
		}
	}
	if plan.Rule == model.ForLifetime {
		s.end(s.tasks[plan.Victims[0].Task].job)
	}
}

func (s *simulation) planTasks(parties []view.Party) []PlanTask {
	tasks := make([]PlanTask, len(parties))
	for i, party := range parties {
		t := s.tasks[party.Pod]
		tasks[i] = PlanTask{
			Job: t.job.Name, Task: t.role.Name, Node: party.Node, MovesTo: party.MovesTo,
			Placeholder: t.placeholder != nil,
		}
	}
	return tasks
}

func (s *simulation) noteCancelled(cancelled model.Cancellation) {
	for _, preemptor := range cancelled.Assignments {
		s.journal.Cancelled(preemptor.Task, explain.Cancellation(cancelled.Reason, s.Names))
	}
}

// notePlanEnd relies on the journal's numbering of plans, which begins at 1.
func (s *simulation) notePlanEnd(plan *view.Plan) {
	s.plans[plan.ID-1].CancelReason = plan.CancelReason
}
