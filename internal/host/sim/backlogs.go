package sim

import (
	"cmp"
	"slices"

	"github.com/allot-scheduler/allot/internal/observe/rough"
)

// Backlog is the tasks of one queue that wait for one reason at the end of a run.
type Backlog struct {
	Queue   string
	Pending int
	// Example names the job and the role of the first such task.
	Example string
	Reason  string
}

// Backlogs lists why tasks still wait, the reasons of the most tasks first.
func (r *Result) Backlogs() (backlogs []*Backlog) {
	byReason := map[[2]string]*Backlog{}
	for _, t := range r.Tasks {
		if t.Pending == 0 {
			continue
		}
		key := [2]string{t.Queue, t.Reason}
		if byReason[key] == nil {
			b := &Backlog{Queue: t.Queue, Example: t.Job + "/" + t.Task, Reason: t.Reason}
			if t.ExpectedStart != nil {
				b.Reason += "; it is expected to start at " + rough.Seconds(*t.ExpectedStart)
			}
			byReason[key] = b
			backlogs = append(backlogs, b)
		}
		byReason[key].Pending += t.Pending
	}
	slices.SortStableFunc(backlogs, func(a, b *Backlog) int { return cmp.Compare(b.Pending, a.Pending) })
	return backlogs
}
