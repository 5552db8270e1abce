package fit

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/state"
)

// Try starts or plans some tasks in the open transaction if the check allows it, and otherwise leaves all as it was.
// With nodes waived the tasks take quota alone.
func (f *Judge) Try(tasks []*state.Task, need *Need, terms Terms) Refusal {
	refusal := f.CheckJobLimits(tasks[0].Job, &need.Ask, terms)
	if refusal.Refuses() {
		return refusal
	}
	txn := f.state.Txn
	start := txn.Savepoint()
	switch {
	case terms.waives(WaiveNodes):
		for i, t := range tasks {
			txn.Charge(t, need.Shapes[i].Billing)
		}
	case terms.On != nil:
		refusal.Reason = f.tryAssigned(tasks, need, &terms)
	// Tasks that have reserved nodes are tried when their reservation is lifted.
	case tasks[0].NominatedNode() != nil:
		refusal.Kind = model.NoNode
	default:
		refusal = f.tryBestNodes(tasks, need)
	}
	// Other plans may count on these tasks, or on their victims.
	if !refusal.Refuses() && (terms.HasPlan || terms.On != nil) && f.state.Affinity.Broken() > 0 {
		refusal.Kind = model.BreaksReservation
	}
	if refusal.Refuses() {
		txn.Rollback(start)
	}
	return refusal
}

// Probe is Try without any effect.
func (f *Judge) Probe(tasks []*state.Task, need *Need, terms Terms) Refusal {
	defer f.state.Txn.Rollback(f.state.Txn.Savepoint())
	return f.Try(tasks, need, terms)
}

func (f *Judge) tryAssigned(tasks []*state.Task, need *Need, terms *Terms) model.Reason {
	if need.Required != "" && !f.GroupOf(tasks, need).Allows(NodesOf(terms.On, len(tasks))) {
		return filtered("not in its gang's domain")
	}
	for _, a := range terms.On {
		s := need.Shapes[a.Member]
		reason := CheckNode(s, a.Node, terms.When)
		// Whether a plan's start breaks another plan shows only when all its members are there.
		if reason.Refuses() && (reason.Kind != model.BreaksReservation || !terms.HasPlan) {
			return reason
		}
		if terms.When == state.Projected {
			f.state.Txn.Plan(a, s.Billing)
		} else {
			f.state.Txn.Place(a.Task, s.Billing, a.Node)
		}
	}
	return model.Reason{}
}

// ChooseShapes returns a shape for each member of a gang by which the nodes and the maximums take it now, or nil. Each
// member has the first of its options that fits. Nothing is changed.
func (f *Judge) ChooseShapes(tasks []*state.Task, need *Need, optionsOf func(member int) []*Shape) []*Shape {
	txn, chosen := f.state.Txn, make([]*Shape, len(tasks))
	exceedsMaximum := func(s *Shape) bool {
		return slices.ContainsFunc(tasks[0].Job.AccountPath.Accounts, func(a *state.Account) bool {
			return CheckMaximum(a, s.Charge, &Terms{}).Refuses()
		})
	}
	place := func(i int, in Domain) bool {
		for _, s := range optionsOf(i) {
			if !exceedsMaximum(s) && f.placeOnBestNode(tasks[i], s, in) {
				chosen[i] = s
				return true
			}
		}
		return false
	}
	defer txn.Rollback(txn.Savepoint())
	if !f.GroupOf(tasks, need).start(Arrangement{}, nil, place) {
		return nil
	}
	return chosen
}
