package preempt

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/state"
)

// A search first leaves every protected share whole. It overshoots only if that finds nothing, or ends a job of which
// a part would do.

// mayOvershoot reports whether the candidate may take, as a last resort, a victim that is only in part borrowed. The
// ideal allocation always does so.
func (c *candidate) mayOvershoot() bool {
	return c.Policy.Preemption.Overshoot && (c.Rule == model.ForGuarantee || c.Rule == model.ForFairShare)
}

// search makes a new search among some victims, or with nil all. If it returns assignments, its victims are selected
// and its unit is planned in the open transaction.
func (c *candidate) search(only map[*state.Task]bool) (*search, []state.Assignment) {
	c.lacks, c.evictsEquals = c.findLacks(), c.mayEvictEquals()
	start := c.state.Txn.Savepoint()
	run := func(only map[*state.Task]bool, overshoots bool) (*search, []state.Assignment) {
		c.overshoots = overshoots
		s := newSearch(c, only)
		return s, s.run(c.entry)
	}
	s, assignments := run(only, false)
	if assignments == nil && s.hasMetProtection && c.mayOvershoot() {
		return run(only, true)
	}
	if assignments == nil || !s.mayEndJobNeedlessly() {
		return s, assignments
	}
	tasks, ended := s.selectedTasks(), s.jobsEnded()
	s.giveUp(start)
	s, assignments = run(tasks, true)
	partWouldDo := assignments != nil && s.jobsEnded() < ended
	s.giveUp(start)
	return run(only, partWouldDo)
}

// mayEndJobNeedlessly reports whether an overshoot might do with the workers of a job that is selected whole. The
// whole job would take at least as much from its queue.
func (s *search) mayEndJobNeedlessly() bool {
	hasWorkers := func(v *victim) bool { return v.isWhole && v.job().Essential < len(v.job().PlacedTasks) }
	return s.hasMetProtection && s.mayOvershoot() && slices.ContainsFunc(s.selected, hasWorkers)
}

func (s *search) selectedTasks() map[*state.Task]bool {
	tasks := map[*state.Task]bool{}
	for _, v := range s.selected {
		for t := range v.tasks {
			tasks[t] = true
		}
	}
	return tasks
}

func (s *search) jobsEnded() (count int) {
	for _, v := range s.selected {
		if v.isWhole {
			count++
		}
	}
	return count
}
