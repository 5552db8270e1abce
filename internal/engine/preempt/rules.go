package preempt

import (
	"math/bits"
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/pending"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/policy"
)

// rule is one right to evict. Its functions are asked in the order in which they stand here.
type rule struct {
	model.Rule
	// isMixed is set for a reclaim that evicts by priority in the candidate's own leaf besides.
	isMixed bool
	// moves is set for a reclaim that may move the tasks which it cannot evict.
	moves bool
	// isEnabled reports whether the policy has the rule at all.
	isEnabled func(*env) bool
	// isOfferedIn, unless it is nil, reports whether a leaf has the rule.
	isOfferedIn func(e *env, leaf *state.Queue) bool
	// outlook is a quick answer for a whole class, which must agree with qualify.
	outlook func(*entitlements, *pending.Class) outlook
	// qualify returns what a candidate has to wait for, or else why it is not eligible.
	qualify func(*candidate) (conditions, model.IneligibilityKind)
	// reach reports whether the candidate may evict in a leaf, and up to which priority.
	reach func(c *candidate, leaf *state.Queue) (highest int64, reaches bool)
	// protects reports whether a victim, with the victims that are selected already, would take a protected share.
	// If it refuses a set of victims it must refuse every larger set, since a search adds them one by one.
	protects func(*selection, *victim) bool
}

// rules has the rules in the order in which a unit tries them. No two rules may undo each other's evictions.
var rules = slices.Concat(plainRules, mixedWithPriority(plainRules), []*rule{moveRule})

var plainRules = []*rule{
	{
		Rule:      model.ForDaemon,
		isEnabled: func(e *env) bool { return e.Policy.Preemption.Daemons && e.judge.HasDaemons() },
		outlook:   (*entitlements).outlookAsDaemon,
		qualify:   (*candidate).qualifyAsDaemon,
		reach:     (*candidate).reachOfDaemon,
		protects:  (*selection).protectsOthersGuarantees,
	},
	{
		Rule:      model.ForFairShare,
		isEnabled: func(e *env) bool { return e.reclaims(policy.ReclaimFairShare) },
		isOfferedIn: func(e *env, leaf *state.Queue) bool {
			return leaf.Settings.Preemption.FairShareDelay != policy.Never && e.mayReclaimSurplus(leaf)
		},
		outlook:  (*entitlements).outlookForFairShare,
		qualify:  (*candidate).qualifyForFairShare,
		reach:    (*candidate).reachWithinFence,
		protects: (*selection).protectsFairShare,
	},
	{
		Rule:      model.ForGuarantee,
		isEnabled: (*env).reclaimsGuarantees,
		outlook:   (*entitlements).outlookForGuarantee,
		qualify:   (*candidate).qualifyForGuarantee,
		reach:     (*candidate).reachForGuarantee,
		protects:  (*selection).protectsGuarantee,
	},
	{
		Rule:      model.ForCapacity,
		isEnabled: func(e *env) bool { return e.reclaims(policy.ReclaimCapacity) },
		outlook:   (*entitlements).outlookForCapacity,
		qualify:   (*candidate).qualifyForIdeal,
		reach:     (*candidate).reachWithinFence,
		protects:  (*selection).protectsIdeal,
	},
	{
		Rule:        model.ForBalance,
		isEnabled:   func(e *env) bool { return e.reclaims(policy.ReclaimCapacity) && e.Policy.Preemption.Balance },
		isOfferedIn: (*env).mayReclaimSurplus,
		outlook:     (*entitlements).outlookForBalance,
		qualify:     (*candidate).qualifyForIdeal,
		reach:       (*candidate).reachWithinFence,
		protects:    (*selection).protectsIdeal,
	},
	{
		Rule:      model.ForPriority,
		isEnabled: func(e *env) bool { return e.Policy.Preemption.Within == policy.PriorityFirst },
		outlook:   (*entitlements).outlookWithin,
		qualify:   (*candidate).qualifyByPriority,
		reach:     (*candidate).reachOwnLeaf,
		protects:  func(*selection, *victim) bool { return false },
	},
	{
		Rule:        model.ForUserLimit,
		isEnabled:   func(e *env) bool { return e.Policy.Preemption.Within != "" },
		isOfferedIn: func(_ *env, leaf *state.Queue) bool { return leaf.Settings.UserLimit != nil },
		outlook:     (*entitlements).outlookWithin,
		qualify:     (*candidate).qualifyByUserShare,
		reach:       (*candidate).reachOwnLeaf,
		protects:    (*selection).protectsUserShare,
	},
}

// moveRule is the last resort of a guarantee.
var moveRule = &rule{
	Rule:      model.ForGuarantee,
	moves:     true,
	isEnabled: func(e *env) bool { return e.Policy.Preemption.Moves && e.reclaimsGuarantees() },
	outlook:   (*entitlements).outlookForGuarantee,
	qualify:   (*candidate).qualifyForGuarantee,
	reach:     (*candidate).reachForMoves,
	protects:  (*selection).protectsGuarantee,
}

// maximumRule has no preemptor: it trims a queue that is above its maximum.
var maximumRule = &rule{
	Rule:     model.ForMaximum,
	reach:    (*candidate).reachWithinFence,
	protects: (*selection).protectsGuaranteesWithinFence,
}

func (e *env) reclaims(kind policy.Reclaim) bool { return e.Policy.Preemption.Reclaim == kind }

func (e *env) reclaimsGuarantees() bool {
	return e.reclaims(policy.ReclaimFairShare) || e.reclaims(policy.ReclaimGuarantee)
}

// mayReclaimSurplus is false for a leaf that past use orders. It would evict for the very share that it has yielded.
func (e *env) mayReclaimSurplus(leaf *state.Queue) bool { return !e.IsOrderedByPastUse(leaf) }

// ruleSet has a bit for each of [rules].
type ruleSet uint32

func setOf(r *rule) ruleSet { return 1 << slices.Index(rules, r) }

// all yields the rules in their order.
func (set ruleSet) all(yield func(*rule) bool) {
	for ; set != 0; set &= set - 1 {
		if !yield(rules[bits.TrailingZeros32(uint32(set))]) {
			return
		}
	}
}

// where returns those of the rules that pass a test.
func (set ruleSet) where(test func(*rule) bool) (kept ruleSet) {
	for ; set != 0; set &= set - 1 {
		if i := bits.TrailingZeros32(uint32(set)); test(rules[i]) {
			kept |= 1 << i
		}
	}
	return kept
}

func (e *env) enabledRules() ruleSet {
	return ruleSet(1<<len(rules) - 1).where(func(r *rule) bool { return r.isEnabled(e) })
}

// rulesOfferedIn returns the rules that the policy gives a leaf.
func (en *entitlements) rulesOfferedIn(leaf *state.Queue) ruleSet {
	return en.enabled.where(func(r *rule) bool { return r.isOfferedIn == nil || r.isOfferedIn(&en.env, leaf) })
}

// rulesToTryIn leaves out the guarantee where it is met.
func (en *entitlements) rulesToTryIn(leaf *state.Queue) ruleSet {
	offered := en.rulesOfferedIn(leaf)
	if lacksSomeGuarantee(leaf) {
		return offered
	}
	// A mixed reclaim may be within a guarantee once its own leaf's victims have gone.
	mayMix := en.state.Queues.HasGuarantees
	return offered.where(func(r *rule) bool { return r.Rule != model.ForGuarantee || r.isMixed && mayMix })
}

func lacksSomeGuarantee(q *state.Queue) bool {
	for ; q != nil; q = q.Parent {
		for id, amount := range q.Guarantee.All() {
			if q.RemainingOf(id) < amount {
				return true
			}
		}
	}
	return false
}
