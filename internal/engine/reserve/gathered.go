package reserve

import (
	"github.com/allot-scheduler/allot/internal/engine/fit"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/resource"
)

// Gathered returns, as firm amounts, the part of the reservation that a plan could have without any victim.
func (r *Reservation) Gathered() (amounts []state.ReservedAmount) {
	for _, a := range r.Amounts {
		a.Kept, a.IsFirm = gatheredPart(&a), true
		if a.Kept.Largest() > 0 || a.Job || a.Drivers.Largest() > 0 {
			amounts = append(amounts, a)
		}
	}
	return amounts
}

func gatheredPart(a *state.ReservedAmount) resource.Vector {
	if a.Node == nil {
		return fit.HeadroomIn(a.Account, a.Account.Load(state.Projected)).Clamp(a.Kept)
	}
	// Kept leaves out what the tasks that must end will free, and some of those may be terminating.
	return a.Asked.Max(a.Kept).Min(a.Node.FreeProjected)
}

// GatheredCharge returns what a reservation has gathered on its nodes, or else in the account that it waits for, as
// accounts would count it.
func (rs *Reservations) GatheredCharge(r *Reservation) (charge resource.Vector) {
	if len(r.Assignments) == 0 {
		return gatheredPart(&r.Amounts[len(r.Amounts)-1])
	}
	for _, a := range r.Amounts {
		if a.Node != nil {
			charge = charge.Add(rs.state.InAccounts(gatheredPart(&a), a.Node.Assignment()))
		}
	}
	return charge
}
