package fit

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/resource"
)

// maxRearrangements bounds the search for a gang whose rules between tasks fail every arrangement.
const maxRearrangements = 256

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
		refusal.Reason = f.tryAssigned(need, &terms)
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

func (f *Judge) tryAssigned(need *Need, terms *Terms) model.Reason {
	for _, a := range terms.On {
		s := need.Shapes[a.Member]
		reason := CheckNode(s, a.Node, terms.When)
		// Whether a plan's start breaks another plan shows only when all its members are there.
		if reason.Refuses() && (reason.Kind != model.BreaksReservation || !terms.HasPlan) {
			return reason
		}
		if !s.Topology.Allows(terms.On[0].Node, a.Node) {
			return filtered("not in its gang's domain")
		}
		if terms.When == state.Projected {
			f.state.Txn.Plan(a, s.Billing)
		} else {
			f.state.Txn.Place(a.Task, s.Billing, a.Node)
		}
	}
	return model.Reason{}
}

// tryBestNodes puts each task on a node, unless it returns a refusal.
func (f *Judge) tryBestNodes(tasks []*state.Task, need *Need) Refusal {
	refusal := Refusal{Reason: model.Reason{Kind: model.NoNode}}
	for _, in := range f.StartDomains(need) {
		fits, placedAny := f.tryArrangement(tasks, need, in, Arrangement{})
		if !fits && placedAny && need.IsOrderSensitive() {
			var hasGivenUp bool
			fits, hasGivenUp = f.rearrange(tasks, need, in)
			refusal.HasGivenUp = refusal.HasGivenUp || hasGivenUp
		}
		if fits {
			return Refusal{}
		}
	}
	return refusal
}

// tryArrangement leaves all as it was unless every task fits.
func (f *Judge) tryArrangement(tasks []*state.Task, need *Need, in Domain, a Arrangement) (fits, placedAny bool) {
	txn := f.state.Txn
	start := txn.Savepoint()
	fits = need.PlaceEach(a, func(i int) bool { return f.placeOnBestNode(tasks[i], need.Shapes[i], a.DomainOf(i, in)) })
	placedAny = txn.Savepoint() != start
	if !fits {
		txn.Rollback(start)
	}
	return fits, placedAny
}

// rearrange is for a gang that does not fit in the usual way.
func (f *Judge) rearrange(tasks []*state.Task, need *Need, in Domain) (fits, hasGivenUp bool) {
	arranger := f.NewArranger(tasks, need, Offer{
		In:   in,
		Free: func(n *state.Node) resource.Vector { return n.Free },
		Accepts: func(s *Shape, n *state.Node) bool {
			// Another member's start may yet satisfy these rules.
			kind := CheckNode(s, n, state.Current).Kind
			return kind == 0 || kind == model.Affinity || kind == model.Spread || kind == model.BreaksReservation
		},
	})
	for a := range arranger.Arrangements {
		if fits, _ := f.tryArrangement(tasks, need, in, a); fits {
			return true, false
		}
	}
	if arranger.IsImpossible {
		return false, false
	}
	r := rearrangement{f.state.Txn, tasks, need.Shapes, f.NodesIn(in), maxRearrangements}
	fits = r.placeFrom(0, 0)
	return fits, r.tries == 0
}

func (f *Judge) placeOnBestNode(t *state.Task, s *Shape, in Domain) bool {
	n := f.BestNodeIn(s, in, state.Current)
	if n != nil {
		f.state.Txn.Place(t, s.Billing, n)
	}
	return n != nil
}

// rearrangement tries each node for each member of a gang, while its tries last.
type rearrangement struct {
	txn    *state.Txn
	tasks  []*state.Task
	shapes []*Shape
	nodes  []*state.Node
	tries  int
}

// placeFrom places the members from a given one on. Alike members take nodes in order.
func (r *rearrangement) placeFrom(member, firstNode int) bool {
	if member == len(r.shapes) {
		return true
	}
	s, start := r.shapes[member], r.txn.Savepoint()
	if member == 0 || s != r.shapes[member-1] || len(s.Checks) > 0 {
		firstNode = 0
	}
	for i := firstNode; i < len(r.nodes) && r.tries > 0; i++ {
		if r.nodes[i] == nil || CheckNode(s, r.nodes[i], state.Current).Refuses() {
			continue
		}
		r.txn.Place(r.tasks[member], s.Billing, r.nodes[i])
		r.tries--
		if r.placeFrom(member+1, i) {
			return true
		}
		r.txn.Rollback(start)
	}
	return false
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
	for _, in := range f.StartDomains(need) {
		start := txn.Savepoint()
		fits := need.PlaceEach(Arrangement{}, func(i int) bool {
			for _, s := range optionsOf(i) {
				if !exceedsMaximum(s) && f.placeOnBestNode(tasks[i], s, in) {
					chosen[i] = s
					return true
				}
			}
			return false
		})
		txn.Rollback(start)
		if fits {
			return chosen
		}
	}
	return nil
}
