package fit

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/resource"
)

// One user of a shared claim pays for it, and the charge passes on when that user goes. So a maximum must also have
// room for the claims that its tasks use and others pay for, or those would lead past it.

// joinedClaims returns [Ask.Joins] for some shapes.
func joinedClaims(shapes []*Shape) (joins map[string]resource.Vector) {
	for _, s := range shapes {
		for _, claim := range s.shared {
			if claim.IsCharged {
				continue
			}
			if joins == nil {
				joins = map[string]resource.Vector{}
			}
			joins[claim.Name] = s.shapes.cluster.ChargeForClaim(claim, s.Pool)
		}
	}
	for _, s := range shapes {
		for _, claim := range s.shared {
			if claim.IsCharged {
				delete(joins, claim.Name)
			}
		}
	}
	return joins
}

func (f *Judge) checkSharedClaims(path *state.AccountPath, ask *Ask, terms *Terms) model.Reason {
	if len(ask.Joins)+len(f.tasks.SharedAcross) == 0 {
		return model.Reason{}
	}
	for _, a := range path.Accounts {
		if a.Maximum.IsUnlimited() {
			continue
		}
		var load resource.Vector
		if !terms.waivesUseOf(a) {
			load = a.Load(terms.When).Add(f.PaidByOthers(a, terms.When))
		}
		if id, stops := a.Maximum.Stops(load, f.WithJoins(ask, a, terms.When)); stops {
			reason := limitReason(model.SharedClaimsFull, a)
			reason.Resource = id
			reason.Bound, _ = a.Maximum.Get(id)
			return reason
		}
	}
	return model.Reason{}
}

// WithJoins returns what an ask takes of an account's maximum, with the shared claims that are new to the account.
func (f *Judge) WithJoins(ask *Ask, a *state.Account, when state.When) resource.Vector {
	asked := ask.Used
	for name, charge := range ask.Joins {
		if !slices.ContainsFunc(f.tasks.Sharers[name], func(t *state.Task) bool { return countsIn(t, a, when) }) {
			asked = asked.Add(charge)
		}
	}
	return asked
}

// PaidByOthers returns the shared claims that an account's tasks use, and for which it is not charged.
func (f *Judge) PaidByOthers(a *state.Account, when state.When) (sum resource.Vector) {
	for name := range f.tasks.SharedAcross {
		sum = sum.Add(f.unpaidCharge(name, a, when))
	}
	return sum
}

func (f *Judge) unpaidCharge(name string, a *state.Account, when state.When) (charge resource.Vector) {
	for _, t := range f.tasks.Sharers[name] {
		if !countsIn(t, a, when) {
			continue
		}
		i := slices.IndexFunc(t.Spec.SharedClaims, func(c model.SharedClaim) bool { return c.Name == name })
		if t.Spec.SharedClaims[i].IsCharged {
			return resource.Vector{}
		}
		charge = f.cluster.ChargeForClaim(t.Spec.SharedClaims[i], t.Pool)
	}
	return charge
}

// countsIn reports whether a placed task is part of an account's load.
func countsIn(t *state.Task, a *state.Account, when state.When) bool {
	return t.Job != nil && t.Job.AccountPath.Has(a) && (when == state.Current || !t.IsReleasing())
}
