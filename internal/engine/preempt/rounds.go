package preempt

import (
	"cmp"
	"math"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/side"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// roundBudget is what a leaf may still lose in this round, as fractions of the cluster: to other leaves under each of
// two rules, and to its own jobs. A plan may begin while any is left, and may then take more than there is.
type roundBudget struct{ capacity, balance, within float64 }

// budgetOf is for a rule that is limited per round.
func (e *env) budgetOf(leaf *state.Queue, rule model.Rule) *float64 {
	budget := e.budgets.Of(leaf.ID)
	switch {
	case rule.IsWithin():
		return &budget.within
	case rule == model.ForBalance:
		return &budget.balance
	}
	return &budget.capacity
}

// beginRound gives each leaf its budget, unless a round is under way. Without rounds it does so for every step.
func (en *entitlements) beginRound() {
	settings := &en.Policy.Preemption
	if en.hasRound || en.Now.Before(en.roundEnds) {
		return
	}
	en.hasRound = true
	en.roundEnds = en.Now.Add(settings.Round)
	en.budgets = side.Table[roundBudget]{}
	leaves := en.leavesWithJobs()
	for _, rule := range en.idealRules() {
		en.budgetReclaims(leaves, rule)
	}
	for _, leaf := range leaves {
		guaranteed := cmp.Or(en.OfCluster(leaf.ShareOn).Share(leaf.Guarantee.Vector()), 1)
		en.setBudget(leaf, model.ForPriority, min(guaranteed*settings.WithinMaxPerRound, settings.MaxPerRound))
	}
}

// idealRules returns the policy's rules that go by the ideal allocation.
func (e *env) idealRules() []model.Rule {
	switch {
	case !e.reclaims(policy.ReclaimCapacity):
		return nil
	case e.Policy.Preemption.Balance:
		return []model.Rule{model.ForCapacity, model.ForBalance}
	}
	return []model.Rule{model.ForCapacity}
}

// budgetReclaims divides what a round may take among the leaves that are above their protected shares.
func (en *entitlements) budgetReclaims(leaves []*state.Queue, rule model.Rule) {
	settings := &en.Policy.Preemption
	excess, sum := make([]float64, len(leaves)), 0.0
	for i, leaf := range leaves {
		remaining := leaf.Remaining()
		for id, amount := range en.idealsOf(rule).Protected(leaf).All() {
			guarantee, _ := leaf.Guarantee.Get(id)
			if used := remaining.Get(id); used > amount && used > scale(guarantee, 1+settings.DeadZone) {
				excess[i] = max(excess[i], float64(used-amount)/float64(en.Capacity.Get(id)))
			}
		}
		sum += excess[i]
	}
	for i, leaf := range leaves {
		if excess[i] > 0 {
			en.setBudget(leaf, rule, excess[i]*min(1, settings.MaxPerRound/sum)*settings.Pace)
		}
	}
}

func (e *env) setBudget(leaf *state.Queue, rule model.Rule, fraction float64) {
	if e.Policy.Preemption.Round == 0 && fraction > 0 {
		fraction = math.Inf(1)
	}
	*e.budgetOf(leaf, rule) = fraction
}

// spendBudgets counts a proposal's victims against their leaves' rounds, or with a delta of -1 takes them off.
func (e *env) spendBudgets(p *Proposal, delta float64) {
	const rounding = 1e-12
	if e.Policy.Preemption.DryRun {
		return
	}
	for _, t := range p.Victims {
		leaf, rule := t.Job.Queue, p.rule.Rule
		if p.rule.isMixed && leaf == p.Entry.Job().Queue {
			rule = model.ForPriority
		}
		if rule.IsLimitedPerRound() && !t.Pool.Borrowed {
			share := e.OfCluster(leaf.ShareOn).Share(t.Charge.With(resource.Pods, 0))
			*e.budgetOf(leaf, rule) -= delta * (share + rounding)
		}
	}
}
