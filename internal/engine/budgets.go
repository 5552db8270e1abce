package engine

import (
	"slices"

	. "github.com/allot-scheduler/allot/internal/engine/model"
)

type budget struct {
	Budget
	name    string
	isSet   bool
	users   int // tasks
	healthy int // tasks that are placed, ready and staying
	// evicted is the tasks that have been evicted since the state was set. They count even when they have gone.
	evicted        map[*task]struct{}
	evictedUnready int
}

// SetBudget adds a budget that tasks may name, or replaces it.
func (e *Engine) SetBudget(name string, state Budget) {
	b := e.budgetNamed(name)
	b.Budget, b.isSet = state, true
	b.evictedUnready = 0
	clear(b.evicted)
}

// RemoveBudget has a budget cover nothing.
func (e *Engine) RemoveBudget(name string) {
	b := e.budgetNamed(name)
	b.isSet = false
	e.forgetBudgetIfUnused(b)
}

// overdraft returns by how many tasks the budget would be exceeded after some more evictions. Its state trails the
// cluster, so a task that was healthy when the state was set, and no longer is, counts as disrupted too.
func (b *budget) overdraft(more int) int {
	if !b.isSet {
		return 0
	}
	disrupted := max(len(b.evicted), b.Healthy-b.healthy+b.evictedUnready)
	return max(disrupted+more-b.Allowed, 0)
}

func (e *Engine) budgetNamed(name string) *budget {
	if e.budgets[name] == nil {
		e.budgets[name] = &budget{name: name, evicted: map[*task]struct{}{}}
	}
	return e.budgets[name]
}

func (e *Engine) forgetBudgetIfUnused(b *budget) {
	if b.users == 0 && !b.isSet {
		delete(e.budgets, b.name)
	}
}

func (e *Engine) useBudgets(t *task) {
	for _, name := range t.Spec.Budgets {
		b := e.budgetNamed(name)
		b.users++
		t.budgets = append(t.budgets, b)
	}
}

func (e *Engine) dropBudgets(t *task) {
	for _, b := range t.budgets {
		b.users--
		e.forgetBudgetIfUnused(b)
	}
}

// countInBudgets adds a placed task to the healthy ones if it is one, or with a delta of -1 takes it out.
func (t *task) countInBudgets(delta int) {
	for _, b := range t.budgets {
		if !t.Spec.Unready && !t.isTerminating() {
			b.healthy += delta
		}
	}
}

// spendBudgets notes that a task is evicted. That disrupts nothing if the task is terminating already.
func (t *task) spendBudgets() {
	if t.lingers() {
		return
	}
	for _, b := range t.budgets {
		b.evicted[t] = struct{}{}
		if t.Spec.Unready {
			b.evictedUnready++
		}
	}
}

// refundBudgets undoes spendBudgets, in the budgets whose state has not been set since.
func (t *task) refundBudgets() {
	for _, b := range t.budgets {
		if _, spent := b.evicted[t]; spent && t.Spec.Unready {
			b.evictedUnready--
		}
		delete(b.evicted, t)
	}
}

// overrun is how many tasks would be evicted beyond disruption budgets, and beyond their jobs' retries.
type overrun struct{ disruptions, retries int }

// overrunOf returns what a victim would add to that of the tasks which are leaving already.
func (s *search) overrunOf(v *victim) (x overrun) {
	if len(s.budgets) == 0 {
		return x
	}
	var spent []*budget
	for t := range v.tasks {
		if t.isTerminating() {
			continue
		}
		for _, b := range t.budgets {
			before := 0
			for _, other := range spent {
				if other == b {
					before++
				}
			}
			spent = append(spent, b)
			beyond := b.overdraft(before+1) - b.overdraft(before)
			if b.IsRetries {
				x.retries += beyond
			} else {
				x.disruptions += beyond
			}
		}
	}
	return x
}

func (t *task) overdrawsAny() bool {
	return slices.ContainsFunc(t.budgets, func(b *budget) bool { return !b.IsRetries && b.overdraft(0) > 0 })
}
