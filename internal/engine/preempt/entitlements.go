package preempt

import (
	"math"
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/reserve"
	"github.com/allot-scheduler/allot/internal/engine/share"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/entitlement"
	"github.com/allot-scheduler/allot/internal/resource"
)

// entitlements works out what leaves and jobs are entitled to, once for a step.
type entitlements struct {
	env
	isResuming  bool // the candidates have been below their entitlements for long enough
	waivesDelay bool // the candidates take over plans
	isQuery     bool // nothing is to be remembered
	hasRound    bool // a round has begun in this step

	// These are set once the shares have been brought up to date. Plans change nobody's wants, so they then hold.
	hasMaxMin, hasCapacity, hasBalance bool

	enabled       ruleSet
	leafShares    map[*state.Queue]*leafShare
	useByPriority map[*state.Queue]state.PlacedByPriority
	gathered      map[*reserve.Reservation]resource.Vector
}

func newEntitlements(e env) *entitlements {
	e.surpluses.epoch++
	return &entitlements{
		env: e, leafShares: map[*state.Queue]*leafShare{}, useByPriority: map[*state.Queue]state.PlacedByPriority{},
		gathered: map[*reserve.Reservation]resource.Vector{}, enabled: e.enabledRules(),
	}
}

// forgetShares follows a change in which jobs are runnable.
func (en *entitlements) forgetShares() {
	clear(en.leafShares)
	en.surpluses.epoch++
}

func scale(amount int64, fraction float64) int64 {
	if fraction == 1 {
		return amount
	}
	return entitlement.Part(amount, fraction)
}

// guaranteeOf returns the part of a queue's guarantee that evictions go by. Beside fair shares, that is in the
// resources that it shares on and of which it is guaranteed anything.
func (en *entitlements) guaranteeOf(q *state.Queue) resource.Limit {
	if !en.reclaims(policy.ReclaimFairShare) {
		return q.Guarantee
	}
	return q.Guarantee.Only(func(id resource.ID, amount int64) bool { return amount > 0 && q.ShareOn.Has(id) })
}

// isMaxMin reports whether a queue's fair share depends on what other queues can use. Where queues share by weight,
// what a queue does not or cannot use is divided among the others. Otherwise it would stay with whoever came first.
func isMaxMin(q *state.Queue) bool {
	return q.Parent != nil && (q.Parent.Settings.ShareBy == policy.ShareByWeight || isMaxMin(q.Parent))
}

// fairShareOf is for a queue with a runnable job. It is never less than if all queues could use their shares, so a
// queue that wants little now is told what it may grow to.
func (en *entitlements) fairShareOf(q *state.Queue) resource.Limit {
	if isMaxMin(q) {
		return en.FairShare(q).Raised(en.maxMin().Of(q))
	}
	return en.FairShare(q)
}

// countedShareIn is fairShareOf for one resource. It also reports whether evictions go by a leaf's share of that.
func (en *entitlements) countedShareIn(leaf *state.Queue, id resource.ID) (share int64, isCounted bool) {
	if id == resource.Pods || !leaf.ShareOn.Has(id) {
		return 0, false
	}
	share, isCounted = en.FairShareIn(leaf, id)
	if isMaxMin(leaf) {
		share = max(share, en.maxMin().In(leaf, id))
	}
	return share, isCounted
}

func (en *entitlements) maxMin() *share.MaxMin {
	if !en.hasMaxMin {
		en.hasMaxMin = true
		en.work += en.shares.MaxMin.Update()
	}
	return en.shares.MaxMin
}

// idealsOf is for a rule that goes by the ideal allocation.
func (en *entitlements) idealsOf(rule model.Rule) *share.Ideals {
	ideals, isUpdated := en.shares.Capacity, &en.hasCapacity
	if rule == model.ForBalance {
		ideals, isUpdated = en.shares.Balance, &en.hasBalance
	}
	if !*isUpdated {
		*isUpdated = true
		en.work += ideals.Update()
	}
	return ideals
}

// whereGuaranteed leaves out of a leaf's ideal the resources that its guarantee does not name, if that names any of a
// task's. The ideal has all, so a guarantee of GPUs alone would else be void for every task that asks for CPU too.
func whereGuaranteed(leaf *state.Queue, ideal resource.Limit, among resource.Vector) resource.Limit {
	named := ideal.Only(func(id resource.ID, _ int64) bool {
		guarantee, _ := leaf.Guarantee.Get(id)
		return guarantee > 0
	})
	if named.NamesAny(among) {
		return named
	}
	return ideal
}

// leafShare is a leaf's instantaneous fair share, and how its runnable jobs divide that.
type leafShare struct {
	whole resource.Limit
	// In an order by size or by share the jobs have weights. In any other order the oldest job is due all.
	bySize, byShare bool
	weights         float64
	oldest          *state.Job
}

func (en *entitlements) shareOf(leaf *state.Queue) *leafShare {
	if s := en.leafShares[leaf]; s != nil {
		return s
	}
	order, counted := leaf.Settings.Order, leaf.ShareOn
	s := &leafShare{bySize: slices.Contains(order, policy.BySize), byShare: slices.Contains(order, policy.ByShare)}
	if en.Policy.Preemption.PerJob {
		counted = leaf.JobsShareOn
		en.work += len(leaf.Jobs)
		for j := range leaf.Jobs {
			s.addIfRunnable(j)
		}
	}
	if leaf.HasRunnableJob() {
		isCounted := func(id resource.ID, _ int64) bool { return id != resource.Pods && counted.Has(id) }
		s.whole = en.fairShareOf(leaf).Only(isCounted)
	}
	en.leafShares[leaf] = s
	return s
}

func (s *leafShare) addIfRunnable(j *state.Job) {
	if !j.IsRunnable() {
		return
	}
	s.weights += s.weightOf(j)
	if s.oldest == nil || j.Seq < s.oldest.Seq {
		s.oldest = j
	}
}

// weightOf is a whole number, so that the order of adding does not matter.
func (s *leafShare) weightOf(j *state.Job) float64 {
	if s.bySize {
		return math.Round(j.SizeWeight() * 1e3)
	}
	return 1
}

func (s *leafShare) partOf(j *state.Job) float64 {
	switch {
	case s.bySize || s.byShare:
		return s.weightOf(j) / max(s.weights, 1)
	case j == s.oldest:
		return 1
	}
	return 0
}
