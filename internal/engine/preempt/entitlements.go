package preempt

import (
	"math"
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/reserve"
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

	shares        map[*state.Queue]*leafShare
	ideals        map[model.Rule]map[*state.Queue]ideal
	usable        map[*state.Queue]*entitlement.Usable       // nil until the max-min shares are needed
	useByPriority map[*state.Queue]map[int32]resource.Vector // of a leaf's running tasks
	gathered      map[*reserve.Reservation]resource.Vector
}

func newEntitlements(e env) *entitlements {
	return &entitlements{
		env: e, shares: map[*state.Queue]*leafShare{}, ideals: map[model.Rule]map[*state.Queue]ideal{},
		useByPriority: map[*state.Queue]map[int32]resource.Vector{},
		gathered:      map[*reserve.Reservation]resource.Vector{},
	}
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

// leafShare is a leaf's instantaneous fair share, and how its runnable jobs divide that.
type leafShare struct {
	whole resource.Limit
	// In an order by size or by share the jobs have weights. In any other order the oldest job is due all.
	bySize, byShare bool
	weights         float64
	oldest          *state.Job
}

func (en *entitlements) shareOf(leaf *state.Queue) *leafShare {
	if s := en.shares[leaf]; s != nil {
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
		share := en.fairShareOf(leaf)
		for id := range en.Names.Limit(en.FairShare(leaf)).Only(isCounted).All() {
			s.whole = s.whole.With(id, share.Get(id))
		}
	}
	en.shares[leaf] = s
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
