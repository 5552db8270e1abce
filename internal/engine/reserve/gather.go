package reserve

import (
	"cmp"
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/fit"
	"github.com/allot-scheduler/allot/internal/engine/pending"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/resource"
)

// lacksOnlyResources reports whether nothing stops a class that a reservation cannot gather.
func lacksOnlyResources(c *pending.Class) bool {
	return !c.CheckLimits(fit.WaiveUse | fit.WaiveDriversUse | fit.WaiveBusyCluster).Refuses()
}

// gather gives a lifted reservation what it keeps now, and reports whether it can still be honoured.
func (rs *Reservations) gather(r *Reservation, freed []*state.Node) bool {
	if rs.isSteady(r, freed) {
		rs.reinstate(r)
		return true
	}
	r.steady.nodes = r.steady.nodes[:0]
	class, txn := r.Entry.Class(), rs.state.Txn
	if !lacksOnlyResources(class) {
		return false
	}
	full, quota := class.CheckLimits(0).Account, rs.quotaDistance(r)
	rs.mayBackfill = true
	fullOfDrivers := accountFullOfDrivers(class)
	gatherWithoutNodes := func() bool {
		if fullOfDrivers != nil {
			return rs.gatherDriversShare(r, fullOfDrivers)
		}
		return rs.gatherQuota(r, full, quota)
	}
	// A reservation of quota alone still needs nodes that could take it.
	wantsNodes := fullOfDrivers == nil && (full == nil || len(r.Assignments) > 0)
	if !wantsNodes && len(r.Assignments) == 0 && r.feasibleIn == rs.state.Generation.Nodes {
		return gatherWithoutNodes()
	}
	start := txn.Savepoint()
	nodes := rs.chooseNodes(r, freed)
	if !nodes.isComplete {
		txn.Rollback(start)
		return class.IsReplacement && rs.gatherForMissingNode(r)
	}
	r.feasibleIn = rs.state.Generation.Nodes
	r.Expected = lastOf(quota.readyAt, nodes.readyAt)
	if amounts, suffices := rs.amountsWithNodes(r); suffices && wantsNodes {
		txn.Commit(start)
		rs.setAmounts(&r.Reservation, append(driversAmounts(r.Entry), amounts...))
		rs.noteProgress(r, quota.mustEnd+nodes.mustEnd)
		rs.noteSteady(r, nodes.distances)
		return true
	}
	txn.Rollback(start)
	rs.release(&r.Reservation, r.Entry)
	r.Assignments = nil
	return gatherWithoutNodes()
}

// gatherForMissingNode has a replacement keep the lost task's quota until some node could take it. Otherwise small
// tasks would use that quota on other nodes, and the gang could not be made whole on a new one.
func (rs *Reservations) gatherForMissingNode(r *Reservation) bool {
	rs.release(&r.Reservation, r.Entry)
	r.Assignments = nil
	amounts := blankAmounts(r.Entry, nil)
	if len(amounts) == 0 {
		return false
	}
	last := cmp.Or(r.Entry.Class().CheckLimits(0).Account, amounts[len(amounts)-1].Account)
	return rs.gatherQuota(r, last, distance{})
}

// gatherQuota has a reservation keep all that it asks for in each account, as far as the first that is full.
func (rs *Reservations) gatherQuota(r *Reservation, full *state.Account, quota distance) bool {
	// The drivers of its own job outlast it.
	if !fit.HeadroomIn(full, r.Entry.Job().DriversUse).Admits(r.Entry.Ask.Used) {
		return false
	}
	before := r.distrustIn(rs.openAccounts.Get(full.ID), rs.state.Now)
	if !before.IsZero() && !r.quotaSufficesBeside(full, before) {
		return false
	}
	amounts := blankAmounts(r.Entry, nil)
	amounts = amounts[:1+slices.IndexFunc(amounts, func(a state.ReservedAmount) bool { return a.Account == full })]
	for i := range amounts {
		amounts[i].Kept, amounts[i].Job = amounts[i].Asked, r.Entry.Class().NeedsAdmission
	}
	r.Expected = quota.readyAt
	rs.setAmounts(&r.Reservation, append(driversAmounts(r.Entry), amounts...))
	rs.noteProgress(r, quota.mustEnd)
	return true
}

// amountsWithNodes returns the amounts of a reservation that has nodes, and whether its quota will do once the nodes
// have drained.
//
// It may not know which tasks will end first. So on a node it keeps all that comes free, except for what the tasks that
// must end in any case will free. In an account it keeps what it has gathered on the nodes, or else what the account's
// tasks there would not give back.
func (rs *Reservations) amountsWithNodes(r *Reservation) (amounts []state.ReservedAmount, suffices bool) {
	amounts = blankAmounts(r.Entry, r.Assignments)
	var gathered resource.Vector
	var nodes []*state.Node
	for i := range amounts {
		a := &amounts[i]
		if n := a.Node; n != nil {
			necessary, _ := r.mustEnd(n, a.Asked)
			a.Kept = a.Asked.Sub(necessary)
			gathered = gathered.Add(rs.state.InAccounts(a.Kept.Min(n.Free), n.Assignment()))
			a.Kept = a.Kept.Max(r.devicesToKeep(n))
			nodes = append(nodes, n)
			continue
		}
		givenBack := r.givenBack(a, nodes, rs.state.Now)
		headroom := fit.HeadroomIn(a.Account, a.Account.Load(state.Current).Sub(givenBack))
		if r.Expected.IsZero() && !headroom.Admits(a.Asked) {
			return nil, false
		}
		a.Kept, a.Job = a.Asked.Sub(givenBack).Max(gathered), r.Entry.Class().NeedsAdmission
	}
	return amounts, true
}

// devicesToKeep returns all of a node's devices of the kinds that a member asks for, if the free ones will not do. To
// keep a count would then keep the wrong ones, while other tasks took the right ones as they came free.
func (r *Reservation) devicesToKeep(n *state.Node) (kept resource.Vector) {
	if !r.Entry.HasClaims() {
		return kept
	}
	for _, a := range r.Assignments {
		if s := r.Entry.Shapes[a.Member]; a.Node == n && s.HasWrongDevices(n) {
			for id := range fit.Devices(s.Request).All() {
				kept = kept.With(id, n.Capacity.Get(id))
			}
		}
	}
	return kept
}

// givenBack returns what the tasks on some nodes will have given back to an account when the unit starts.
func (r *Reservation) givenBack(a *state.ReservedAmount, nodes []*state.Node, now time.Time) (sum resource.Vector) {
	for _, n := range nodes {
		for _, t := range n.Tasks {
			end := endOf(t, now)
			endsInTime := r.Expected.IsZero() || !end.IsZero() && !end.After(r.Expected)
			if endsInTime && a.Covers(t) && r.waitsFor(t) {
				resource.Shift(&sum, t.Charge, 1)
			}
		}
	}
	return sum
}

// mustEnd returns what the tasks of a node have that cannot stay beside a request, whichever others end, and whether
// the node will then take the request.
func (r *Reservation) mustEnd(n *state.Node, request resource.Vector) (necessary resource.Vector, possible bool) {
	free := r.freeInTheEnd(n)
	if !resource.Fits(&request, &free) {
		return necessary, false
	}
	spare := free.Sub(request)
	for _, t := range n.Tasks {
		// A task that a plan waits for gives its resources to that plan.
		if r.waitsFor(t) && t.AwaitedBy == nil && t.Spec.Request.Sub(spare).Shares(request) {
			resource.Shift(&necessary, &t.Spec.Request, 1)
		}
	}
	return necessary, true
}

// freeInTheEnd returns what a node will have free once all the tasks that the reservation waits for have ended.
func (r *Reservation) freeInTheEnd(n *state.Node) resource.Vector {
	free := n.Capacity
	for _, t := range n.Tasks {
		if !r.waitsFor(t) {
			free = free.Sub(t.Spec.Request)
		}
	}
	return free
}

// waitsFor reports whether a placed task can be expected to end before the reservation's unit starts.
func (r *Reservation) waitsFor(t *state.Task) bool {
	switch {
	case t.IsTerminating():
		return t.Phase == state.Releasing
	// Other schedulers' tasks, and daemons that name no end, are taken to stay for good.
	case t.Job == nil, t.Spec.Daemon && t.GoneBy(t.Started).IsZero():
		return false
	}
	return !outlastsOwnJob(t) || t.Job != r.Entry.Job()
}

// outlastsOwnJob reports whether a task ends only with the rest of its job, as a driver or a gang does.
func outlastsOwnJob(t *state.Task) bool { return t.Spec.Driver || t.Gang }
