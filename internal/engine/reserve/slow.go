package reserve

import (
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/fit"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/state"
)

// A plan is slow if a new node would let it start much sooner than its own nodes will. Its tasks then trigger a
// scale-up, until their nodes are nearly free.

// IsSlow reports whether a new node is worth having for the plan.
func (p *Plan) IsSlow(now time.Time) bool { return p.slowUntil.After(now) }

// NextTimer returns when the first plan will stop being slow, or zero.
func (ps *Plans) NextTimer() (first time.Time) {
	for _, p := range ps.List {
		if p.IsSlow(ps.rs.state.Now) {
			first = state.Sooner(first, p.slowUntil)
		}
	}
	return first
}

// findSlowUntil is for the newest plan. It returns zero if the plan is not slow.
func (p *Plan) findSlowUntil(now time.Time) time.Time {
	if slices.ContainsFunc(p.Entry.Shapes, func(s *fit.Shape) bool { return s.Daemon }) {
		return time.Time{}
	}
	freeAt := now
	for _, a := range p.Amounts {
		if a.Node != nil {
			freeAt = state.Later(freeAt, drainedAt(a))
		} else if !fit.HeadroomIn(a.Account, a.Account.Used.Sub(a.Asked)).Admits(a.Asked) {
			return time.Time{} // It waits for quota, which no node brings.
		}
	}
	if freeAt.Sub(now) <= model.SlowWait {
		return time.Time{}
	}
	return freeAt.Add(-model.SlowWait / 2)
}

// drainedAt returns when enough of a node's releasing tasks should be gone for the newest plan there.
func drainedAt(a state.ReservedAmount) (at time.Time) {
	missing := fit.HeadroomOn(a.Node, a.Node.Used.Sub(a.Asked)).Missing(a.Asked)
	releasing := slices.DeleteFunc(slices.Clone(a.Node.Tasks), func(t *state.Task) bool {
		return t.Phase != state.Releasing
	})
	slices.SortFunc(releasing, func(a, b *state.Task) int { return a.GoneAt.Compare(b.GoneAt) })
	for _, t := range releasing {
		if missing.Largest() == 0 {
			break
		}
		missing, at = missing.Sub(t.Spec.Request), t.GoneAt
	}
	return at
}
