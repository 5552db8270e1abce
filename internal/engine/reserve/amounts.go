package reserve

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/pending"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/resource"
)

// This file has what reservations and plans have in common.

// blankAmounts returns an amount of nothing on each of a unit's nodes, and then in each account that has a limit.
func blankAmounts(e *pending.Entry, assignments []state.Assignment) (amounts []state.ReservedAmount) {
	indexOf := map[*state.Node]int{}
	amounts = make([]state.ReservedAmount, 0, min(len(assignments), 64))
	for _, a := range assignments {
		if _, known := indexOf[a.Node]; !known {
			indexOf[a.Node] = len(amounts)
			amounts = append(amounts, state.ReservedAmount{Node: a.Node})
		}
		resource.Shift(&amounts[indexOf[a.Node]].Asked, &e.Shapes[a.Member].Request, 1)
	}
	for _, a := range e.Job().AccountPath.Accounts {
		if a.HasLimits() {
			amounts = append(amounts, state.ReservedAmount{Account: a, Asked: e.Ask.Used})
		}
	}
	return amounts
}

// setAmounts gives a lifted reservation its amounts, and frees the former amounts if they differ.
func (rs *Reservations) setAmounts(r *state.Reservation, amounts []state.ReservedAmount) {
	if !slices.EqualFunc(r.Amounts, amounts, state.ReservedAmount.Equal) {
		rs.free(r.Amounts)
	}
	rs.state.Reservations.SetAmounts(r, amounts)
}

// free tells the blocked classes and the other reservations of amounts that are no longer kept.
func (rs *Reservations) free(amounts []state.ReservedAmount) {
	for _, a := range amounts {
		switch {
		case a.Node != nil:
			rs.noteFreed(a.Node)
			rs.pending.Blocked.NodeFreed(a.Node)
		case a.Drivers.Largest() > 0:
			rs.pending.Blocked.LimitsMoved()
		default:
			rs.pending.Blocked.AccountFreed(a.Account)
		}
	}
}

// assignmentsChanged follows a unit's coming to nodes, leaving them or moving between them.
func (rs *Reservations) assignmentsChanged(e *pending.Entry) {
	if e.HasClaims() || slices.ContainsFunc(e.Tasks, func(t *state.Task) bool { return t.Member.Concerned() }) {
		rs.pending.Blocked.AnswersChanged()
	}
}

// release gives up a reservation's nodes and amounts for good.
func (rs *Reservations) release(r *state.Reservation, e *pending.Entry) {
	rs.state.Reservations.Release(r)
	rs.free(r.Amounts)
	rs.assignmentsChanged(e)
}

// Assignments returns some assignments as hosts see them.
func Assignments(own []state.Assignment) (assignments []model.Assignment) {
	for _, a := range own {
		assignments = append(assignments, model.Assignment{Task: a.Task.ID, Node: a.Node.Name})
	}
	return assignments
}

// View returns the reservation as hosts see it.
func (r *Reservation) View() model.Reservation {
	v := view(&r.Reservation, r.Entry)
	v.ID, v.Expected, v.IsExtra = r.Seq, r.Expected, r.isExtra
	return v
}

// View returns the plan's reservation as hosts see it.
func (p *Plan) View() model.Reservation { return view(&p.Reservation, p.Entry) }

func view(r *state.Reservation, e *pending.Entry) model.Reservation {
	v := model.Reservation{Planned: r.IsPlan, Assignments: Assignments(r.Assignments), Amounts: Amounts(r)}
	for _, t := range e.Tasks {
		v.Tasks = append(v.Tasks, t.ID)
	}
	return v
}

// Amounts returns a reservation's amounts as hosts see them.
func Amounts(r *state.Reservation) (amounts []model.ReservedAmount) {
	for _, a := range r.Amounts {
		amount := model.ReservedAmount{Amount: a.Kept, Job: a.Job, Drivers: a.Drivers}
		if r.IsPlan {
			amount.Amount = a.Asked.Sub(a.Overlap)
		}
		if a.Node != nil {
			amount.Node = a.Node.Name
		} else {
			amount.Queue, amount.User, amount.Group = a.Account.Queue.Path, a.Account.User, a.Account.Group
		}
		amounts = append(amounts, amount)
	}
	return amounts
}
