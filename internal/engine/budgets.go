package engine

import "slices"

// Budget is the state of a disruption budget: how many of its tasks may be evicted, of how many that were healthy
// when that was worked out. Plans break one only as a last resort.
type Budget struct{ Allowed, Healthy int }

type budget struct {
	Budget
	name    string
	isSet   bool
	users   int // tasks
	staying int
	spent   int // tasks that have begun to leave since it was set
}

// SetBudget adds a budget that tasks may name, or replaces it.
func (e *Engine) SetBudget(name string, state Budget) {
	b := e.budgetNamed(name)
	b.Budget, b.isSet, b.spent = state, true, 0
}

// RemoveBudget has a budget cover nothing.
func (e *Engine) RemoveBudget(name string) {
	b := e.budgetNamed(name)
	b.isSet = false
	e.forgetBudgetIfUnused(b)
}

// overdraft returns how many tasks too many are leaving. A budget's state trails the evictions, so the tasks that it
// still takes for healthy count as spent too.
func (b *budget) overdraft(more int) int {
	if !b.isSet {
		return 0
	}
	return max(max(b.spent, b.Healthy-b.staying)+more-b.Allowed, 0)
}

func (e *Engine) budgetNamed(name string) *budget {
	if e.budgets[name] == nil {
		e.budgets[name] = &budget{name: name}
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

func (t *task) countInBudgets(delta int) {
	for _, b := range t.budgets {
		b.staying += delta
	}
}

func (t *task) spendBudgets(delta int) {
	for _, b := range t.budgets {
		b.staying, b.spent = b.staying-delta, b.spent+delta
	}
}

func (t *task) overdrawsAny() bool {
	return slices.ContainsFunc(t.budgets, func(b *budget) bool { return b.overdraft(0) > 0 })
}
