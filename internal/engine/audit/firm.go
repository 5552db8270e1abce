package audit

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/model"
)

// mayBeFirm reports whether a reservation of another unit might not yield to the preemptor. It errs toward yes, since
// the auditor does not know in full who outranks whom.
func (p *preemptor) mayBeFirm(other *unit) bool {
	if other == p.unit || p.rule == model.ForDaemon || highestPriority(other.members) < p.priority {
		return false
	}
	leaf := p.tree.leafOf(other.job())
	return p.isWithinLeaf() || leaf == p.leaf || p.entitled != nil && p.entitled.contains(leaf)
}

// checkFirm takes the engine's word for what was kept from a plan, if it may have been kept for some unit.
func (a *Auditor) checkFirm(p *preemptor) {
	if len(p.firm.Amounts) == 0 {
		return
	}
	for other := range a.backlog.all() {
		if a.isQueued(other) && p.mayBeFirm(other) {
			return
		}
	}
	a.failf(noNeedlessVictim, "resources are kept from %s, though all reservations yield to it", p.unit.first().ID)
}

// newHinderedPreemptor is newPreemptor, with all that reservations could keep from the unit.
func (a *Auditor) newHinderedPreemptor(u *unit, r right, ideals ideals) (*preemptor, error) {
	p, ineligible := newPreemptor(a.ledger, u, r, ideals)
	if ineligible != nil {
		return nil, ineligible
	}
	for _, reservation := range a.reservations {
		other := a.tasks[reservation.Tasks[0]].unit
		if reservation.Planned || !p.mayBeFirm(other) {
			continue
		}
		r.reserved = r.reserved.plus(p.greatestCharge(other), 1)
		isOnNode := func(amount model.ReservedAmount) bool { return amount.Node != "" }
		r.firm.Amounts = append(r.firm.Amounts, slices.DeleteFunc(slices.Clone(reservation.Amounts), isOnNode)...)
		for _, assigned := range reservation.Assignments {
			asked := model.ReservedAmount{Node: assigned.Node, Amount: a.tasks[assigned.Task].Spec.Request}
			r.firm.Amounts = append(r.firm.Amounts, asked)
		}
	}
	return newPreemptor(a.ledger, u, r, ideals)
}

// greatestCharge returns what another unit would be charged, in its own pools or in the preemptor's.
func (p *preemptor) greatestCharge(other *unit) amounts {
	var request amounts
	for _, t := range other.members {
		request = request.plus(t.request, 1)
	}
	charge := slices.Clone(other.charge())
	for _, t := range p.unit.members {
		charge = charge.max(p.pools.charge(request, t.poolAssignment))
	}
	return charge
}
