package sim

import (
	"fmt"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/observe/explain"
)

// PlanResult is one plan that had victims.
type PlanResult struct {
	At    float64 `json:"at"`
	Rule  string  `json:"rule"`
	Queue string  `json:"queue"`
	// For is empty under the rules "maximum" and "lifetime".
	For     []PlanTask `json:"for"`
	Victims []PlanTask `json:"victims"`
	DryRun  bool       `json:"dryRun"`
	// Spoiled says why it was dropped, if it was.
	Spoiled string `json:"spoiled,omitempty"`
}

// PlanTask is a beneficiary or a victim.
type PlanTask struct {
	Job  string `json:"job"`
	Task string `json:"task"`
	Node string `json:"node"`
}

func (s *simulation) carryOut(plan model.Plan) {
	if len(plan.Victims) == 0 {
		return
	}
	result := &PlanResult{At: s.now.Seconds(), Rule: explain.RuleName(plan.Rule), Queue: plan.Queue, For: []PlanTask{}, DryRun: plan.DryRun}
	s.plans = append(s.plans, result)
	for _, spot := range plan.Assignments {
		t := s.tasks[spot.Task]
		if result.For = append(result.For, PlanTask{t.job.Name, t.role.Name, spot.Node}); !plan.DryRun {
			s.planFor[t.id] = result
		}
	}
	for _, v := range plan.Victims {
		t := s.tasks[v.Task]
		if result.Victims = append(result.Victims, PlanTask{t.job.Name, t.role.Name, v.Node}); !plan.DryRun {
			s.evict(t, s.maxGrace)
		}
	}
	if plan.Rule == model.ForLifetime {
		s.end(s.tasks[plan.Victims[0].Task].job)
	}
}

func (s *simulation) noteSpoiled(spoiled model.Cancellation) {
	for _, spot := range spoiled.Assignments {
		if result := s.planFor[spot.Task]; result != nil {
			result.Spoiled = explain.Cancellation(spoiled.Reason, s.Names)
			delete(s.planFor, spot.Task)
		}
	}
}

func (t *task) budgetName() string { return fmt.Sprint(t.job.index, "/", t.roleIndex) }

// setState also plays the controller of the disruption budget that covers a task, if one does.
func (s *simulation) setState(t *task, to state) {
	counts := &t.job.counts[t.roleIndex]
	counts[t.state]--
	counts[to]++
	s.busy.pending += count(to == pending) - count(t.state == pending)
	if t.state = to; t.role.MaxUnavailable != nil {
		unavailable := t.role.Count - counts[running] - counts[finished]
		s.engine.SetBudget(t.budgetName(), model.Budget{Allowed: max(*t.role.MaxUnavailable-unavailable, 0), Healthy: counts[running]})
	}
}
