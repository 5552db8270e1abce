package preempt

import (
	"iter"
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/fit"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/pending"
	"github.com/allot-scheduler/allot/internal/engine/state"
)

// Devices are counted as any resource is, so a search first frees enough of them. If the claims still refuse the node,
// it goes on with the holders of the devices that would do. Sparing then gives back the victims with the wrong ones.

// meetsClaimsWithout reports whether a node would meet a shape's claims, once some further tasks have gone.
func (s *search) meetsClaimsWithout(shape *fit.Shape, n *state.Node, goes func(*state.Task) bool) bool {
	gone := s.state.Tasks.GoneIf(func(t *state.Task) bool { return t.IsReleasing() || goes(t) })
	meets := !shape.CheckClaims(n, gone).Refuses()
	s.hasUnmetClaim = s.hasUnmetClaim || !meets
	return meets
}

// couldMeetClaims reports whether a node would meet a shape's claims if all victims went.
func (s *search) couldMeetClaims(shape *fit.Shape, n *state.Node) bool {
	isVictim := func(t *state.Task) bool { return len(s.victims.taking(t)) > 0 }
	return !shape.HasClaims() || s.meetsClaimsWithout(shape, n, isVictim)
}

// helpersWithDevices returns the victims that have devices for a goal, unless all of them together have too few.
func (s *search) helpersWithDevices(g goal) (helpers []*victim) {
	holders, mayGo := g.shape.Holders(g.node), map[*state.Task]bool{}
	s.work += len(holders)
	s.deviceSearches++
	for _, t := range holders {
		for _, v := range s.victims.taking(t) {
			if v.isRuledOut || s.isExcluded(v) || !s.isAvailable(v) {
				continue
			}
			mayGo[t] = true
			if !slices.Contains(helpers, v) {
				helpers = append(helpers, v)
			}
		}
	}
	if !s.meetsClaimsWithout(g.shape, g.node, func(t *state.Task) bool { return mayGo[t] }) {
		return nil
	}
	return helpers
}

// maxOtherDevices bounds the further sets of victims that are compared on one node.
const maxOtherDevices = 7

// tryOtherDevices repeats an attempt without the victims that have been found so far. Where tasks share devices, the
// cheapest tasks may be many on one device, while a single task has another.
func tryOtherDevices(found []*victim, attempt func() ([]*victim, bool)) {
	var ruledOut []*victim
	for left, isMet := maxOtherDevices, true; left > 0 && isMet; left-- {
		for _, v := range found {
			v.isRuledOut = true
		}
		ruledOut = append(ruledOut, found...)
		found, isMet = attempt()
	}
	for _, v := range ruledOut {
		v.isRuledOut = false
	}
}

// differInDevices reports whether the devices of two tasks may matter to a goal. Their counts do not tell them apart.
func differInDevices(g goal, x, y *state.Task) bool {
	if len(x.Spec.SharedClaims)+len(y.Spec.SharedClaims) > 0 {
		return true
	}
	return g.node != nil && slices.ContainsFunc(g.shape.Holders(g.node), func(t *state.Task) bool {
		return t == x || t == y
	})
}

// awaitsRecount reports whether an entry is charged for a shared claim that another task has just started or been
// planned with. Its host has yet to hear of that, and until then it would evict for devices that it does not need.
func (p *Planner) awaitsRecount(e *pending.Entry) bool {
	if len(p.payers)+len(p.state.Tasks.Sharers) == 0 {
		return false
	}
	stays := func(t *state.Task) bool { return !t.IsEnding() }
	for name := range chargedClaims(e) {
		payer := p.payers[name]
		if payer != nil && payer.IsPlanned() || slices.ContainsFunc(p.state.Tasks.Sharers[name], stays) {
			return true
		}
	}
	return false
}

// chargedClaims yields the shared claims that an entry is charged for, each with the member that is.
func chargedClaims(e *pending.Entry) iter.Seq2[string, *state.Task] {
	return func(yield func(string, *state.Task) bool) {
		for _, t := range e.Tasks {
			for _, claim := range t.Spec.SharedClaims {
				if claim.IsCharged && !yield(claim.Name, t) {
					return
				}
			}
		}
	}
}

// stillShared is the obstacle that [selection.remainingSharer] finds. Detail is the task.
const stillShared = model.TakenOver + 1

// remainingSharer returns a running task that would keep devices which the selected victims seem to free, or nil. Only
// one user of a shared claim is charged for it, and the charge passes on when that user goes.
func (s *selection) remainingSharer() *state.Task {
	if len(s.state.Tasks.Sharers) == 0 {
		return nil
	}
	for _, v := range s.selected {
		for t := range v.tasks {
			for _, claim := range t.Spec.SharedClaims {
				if !claim.IsCharged || !s.ChargeForClaim(claim, t.Pool).Shares(s.asks) {
					continue
				}
				sharers := s.state.Tasks.Sharers[claim.Name]
				if i := slices.IndexFunc(sharers, func(t *state.Task) bool { return !t.IsReleasing() }); i >= 0 {
					return sharers[i]
				}
			}
		}
	}
	return nil
}

// addSharers selects the victims that must go with the selected ones, and reports whether that is allowed.
func (s *selection) addSharers(vs *victims) bool {
	for t := s.remainingSharer(); t != nil; t = s.remainingSharer() {
		taking := vs.taking(t)
		i := slices.IndexFunc(taking, func(v *victim) bool { return !v.isStale() && !s.isProtected(v) })
		if i < 0 {
			return false
		}
		s.add(taking[i])
	}
	return true
}
