package audit

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/model"
)

// budget is a disruption budget's last state, and the tasks that have been evicted since.
type budget struct {
	model.Budget
	evicted []*task
}

// SetBudget implements [Engine].
func (a *Auditor) SetBudget(name string, state model.Budget) {
	a.Engine.SetBudget(name, state)
	a.budgets[name] = &budget{Budget: state}
}

// RemoveBudget implements [Engine].
func (a *Auditor) RemoveBudget(name string) {
	a.Engine.RemoveBudget(name)
	delete(a.budgets, name)
}

func (l *ledger) spendBudgets(t *task) {
	for _, name := range t.Spec.Budgets {
		if b := l.budgets[name]; b != nil {
			b.evicted = append(b.evicted, t)
		}
	}
}

func (l *ledger) refundBudgets(t *task) {
	for _, b := range l.budgets {
		b.evicted = slices.DeleteFunc(b.evicted, func(other *task) bool { return other == t })
	}
}

// breaksBudget reports whether some disruption budget has fewer disruptions left than it has tasks among the victims.
func (l *ledger) breaksBudget(victims []victim) bool { return l.overruns(victims, false) }

// exhaustsRetries is the same for the losses that a job survives.
func (l *ledger) exhaustsRetries(victims []victim) bool { return l.overruns(victims, true) }

func (l *ledger) overruns(victims []victim, ofRetries bool) bool {
	taken := map[string]int{}
	for _, t := range tasksOf(victims) {
		for _, name := range t.Spec.Budgets {
			if !t.lingers() {
				taken[name]++
			}
		}
	}
	for name, count := range taken {
		if b := l.budgets[name]; b != nil && b.IsRetries == ofRetries && count > l.disruptionsLeft(name) {
			return true
		}
	}
	return false
}

// disruptionsLeft takes off those that the budget's state does not know of yet: the evictions since, or the healthy tasks
// that it has lost if those are more. The eviction of a task that was not ready is no such loss, and counts besides.
func (l *ledger) disruptionsLeft(name string) int {
	b := l.budgets[name]
	lost := b.Healthy
	for t := range l.placed {
		if slices.Contains(t.Spec.Budgets, name) && !t.Spec.Unready && !t.leaving && !t.lingers() {
			lost--
		}
	}
	for _, t := range b.evicted {
		if t.Spec.Unready {
			lost++
		}
	}
	return b.Allowed - max(lost, len(b.evicted))
}
