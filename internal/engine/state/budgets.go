package state

import "github.com/allot-scheduler/allot/internal/engine/model"

// Budget is a disruption budget, and what has been spent of it.
type Budget struct {
	model.Budget
	name    string
	isSet   bool
	tasks   int
	healthy int // tasks that are placed, ready and not ending
	// evicted is the tasks that have been evicted since the budget was set. They count even when they have gone.
	evicted        map[*Task]struct{}
	evictedUnready int
}

// Overdraft returns by how many tasks the budget would be exceeded after some more evictions. The host's figures trail
// the cluster, so a task that was healthy when they were set, and no longer is, counts as disrupted too.
func (b *Budget) Overdraft(more int) int {
	if !b.isSet {
		return 0
	}
	disrupted := max(len(b.evicted), b.Healthy-b.healthy+b.evictedUnready)
	return max(disrupted+more-b.Allowed, 0)
}

// Budgets is the budgets that are set, or that some task names.
type Budgets struct {
	ByName map[string]*Budget
}

// Set adds a budget that tasks may name, or replaces it.
func (bs *Budgets) Set(name string, figures model.Budget) {
	b := bs.named(name)
	b.Budget, b.isSet = figures, true
	b.evictedUnready = 0
	clear(b.evicted)
}

// Remove has a budget cover nothing.
func (bs *Budgets) Remove(name string) {
	b := bs.named(name)
	b.isSet = false
	bs.forgetIfUnused(b)
}

func (bs *Budgets) named(name string) *Budget {
	if bs.ByName[name] == nil {
		bs.ByName[name] = &Budget{name: name, evicted: map[*Task]struct{}{}}
	}
	return bs.ByName[name]
}

func (bs *Budgets) forgetIfUnused(b *Budget) {
	if b.tasks == 0 && !b.isSet {
		delete(bs.ByName, b.name)
	}
}

func (bs *Budgets) cover(t *Task) {
	for _, name := range t.Spec.Budgets {
		b := bs.named(name)
		b.tasks++
		t.Budgets = append(t.Budgets, b)
	}
}

func (bs *Budgets) uncover(t *Task) {
	for _, b := range t.Budgets {
		b.tasks--
		bs.forgetIfUnused(b)
	}
}

// spendBudgets notes that a task is evicted. That disrupts nothing if the task lingers.
func (t *Task) spendBudgets() {
	if t.IsLingering() {
		return
	}
	for _, b := range t.Budgets {
		b.evicted[t] = struct{}{}
		if t.Spec.Unready {
			b.evictedUnready++
		}
	}
}

// refundBudgets undoes spendBudgets, in the budgets that have not been set since.
func (t *Task) refundBudgets() {
	for _, b := range t.Budgets {
		if _, spent := b.evicted[t]; spent && t.Spec.Unready {
			b.evictedUnready--
		}
		delete(b.evicted, t)
	}
}
