package demand

import (
	"cmp"
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/fit"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/pending"
	"github.com/allot-scheduler/allot/internal/engine/state"
)

// Reason returns why a unit waits, without a pass over the other units, and changes nothing. Only whether its quota is
// committed to other requests is from the last update.
func (d *Demand) Reason(u *pending.Unit) model.Reason {
	txn := d.state.Txn
	defer txn.Rollback(txn.Savepoint())
	if own := d.reservations.Of(u); own != nil {
		for _, r := range d.reservations.List[slices.Index(d.reservations.List, own):] {
			txn.LiftAmounts(&r.Reservation)
		}
	}
	reason, _ := d.reasonAlone(u)
	if committed := d.units.Get(u.ID).committed; reason.NeedsNode() && committed != nil {
		return *committed
	}
	return reason
}

// reasonAlone returns what stops a unit, leaving other waiting units aside, and which of its entries lack only nodes.
func (d *Demand) reasonAlone(u *pending.Unit) (reason model.Reason, lacksNodes []bool) {
	switch {
	case u.Refusal != nil:
		return model.Reason{Kind: model.NoQueue, Detail: u.Refusal.Message}, nil
	case u.Job().IsExpired:
		return model.Reason{Kind: model.LifetimeOver}, nil
	case u.IsBackingOff:
		return model.Reason{Kind: model.BackingOff}, nil
	case u.Suspension != nil:
		return u.Suspension.Reason, nil
	case u.Tasks[0].IsPlanned():
		return model.Reason{Kind: model.AwaitingVictims}, nil
	}
	// The most hopeful entry speaks for the unit: one that is about to start, or else one that lacks only nodes, or
	// else one that could start some day.
	lacksNodes = make([]bool, len(u.Entries))
	for i, e := range u.Entries {
		its := d.reasonOfEntry(e)
		if its.Kind != model.Queued && !d.couldUseNewNode(e) {
			continue
		}
		lacksNodes[i] = its.NeedsNode()
		isMoreHopeful := its.Kind == model.Queued || its.NeedsNode() || reason.IsLasting() && !its.IsLasting()
		if reason.Kind != model.Queued && (!reason.Refuses() || isMoreHopeful) {
			reason = its
		}
	}
	return cmp.Or(reason, model.Reason{Kind: model.NoPool, Detail: u.Job().Queue.Path}), lacksNodes
}

func (d *Demand) reasonOfEntry(e *pending.Entry) model.Reason {
	c, first, reserves := e.Class(), e.Shapes[0], d.reservations.Of(e.Unit) != nil
	var waive fit.Waiver
	if reserves {
		waive = fit.WaiveBusyCluster
	}
	refusal := c.CheckLimits(waive)
	lacksNodes := reserves || d.pending.Blocked.IsOnNodes(c) || !d.judge.TakesAny(c.Need)
	// The drivers' share may depend on free nodes.
	if refusal.Kind == model.DriversFull && d.judge.BestNode(first) == nil {
		refusal, lacksNodes = c.CheckLimits(fit.WaiveNodes), true
	}
	switch outgrown := d.units.Get(e.ID).outgrown; {
	case refusal.Refuses():
		return refusal.Reason
	case outgrown != nil && d.state.Capacity.Get(outgrown.Resource) == 0 && e.Ask.DriversUse.Get(outgrown.Resource) > 0:
		return *outgrown
	// A class is active for a moment whenever one of its units can start. The other units keep their requests.
	case !lacksNodes && !HasRequest(e.Unit):
		return model.Reason{Kind: model.Queued}
	case e.AwaitsLocality():
		return model.Reason{Kind: model.AwaitingLocality}
	case first.Daemon:
		return model.Reason{Kind: model.OwnNodeBusy}
	case !d.PausedUntil(e.Unit).IsZero():
		return model.Reason{Kind: model.ScaleUpPaused}
	case c.Required != "" || len(c.Shapes) > 1:
		return model.Reason{Kind: model.NoNodesForGang, Detail: c.Required}
	}
	return model.Reason{Kind: model.NoNode}
}

// noteDriversShare remembers that a unit is too large for the drivers' share. Without nodes that share admits one
// driver, so the node that has been removed as unused would be bought again.
func (d *Demand) noteDriversShare(u *pending.Unit, reason *model.Reason) {
	isOutgrown := d.isAutoscaled && reason.Kind == model.DriversFull && !reason.QuotaCommitted && !reason.Reserved &&
		u.Job().Queue.DriversUse.Get(reason.Resource) == 0
	if isOutgrown {
		d.units.Of(u.ID).outgrown = new(*reason)
	} else if d.units.Get(u.ID).outgrown != nil {
		d.units.Of(u.ID).outgrown = nil
	}
}

// couldUseNewNode reports whether a new node would serve an entry. An entry that is not the unit's only choice needs a
// pool whose nodes would take it, or quota in a pool that it cannot use would give it a request.
func (d *Demand) couldUseNewNode(e *pending.Entry) bool {
	if e.Borrows || e.Spans {
		return false
	}
	return len(e.Entries) == 1 || d.poolsSuit(e) || !slices.ContainsFunc(e.Entries, d.poolsSuit)
}

func (d *Demand) poolsSuit(e *pending.Entry) bool {
	isUnsuited := func(s *fit.Shape) bool { return d.judge.Places(s) == 0 && !d.awaitsFirstNode(e, s) }
	return !e.Borrows && !e.Spans && !slices.ContainsFunc(e.Shapes, isUnsuited)
}

// awaitsFirstNode reports whether a shape's pool has no node to judge by, and seems to be meant for it: the task names
// the pool, or asks for something there that its leaf is guaranteed or that one of its maximums names.
func (d *Demand) awaitsFirstNode(e *pending.Entry, s *fit.Shape) bool {
	leaf := e.Job().Queue
	namesPools := !slices.ContainsFunc(e.Entries[0].Flavors, func(f state.Flavor) bool { return f.Pool.Name == "" })
	quota := leaf.Guarantee.Vector()
	for _, a := range e.Job().AccountPath.Accounts {
		quota = quota.Max(a.Maximum.Vector())
	}
	for id := range s.Charge.All() {
		isEmptyPool := d.state.Names.Pool(id) != "" && !d.state.UsesPoolOf(d.state.Capacity, id)
		if isEmptyPool && (namesPools || quota.Get(id) > 0) {
			return true
		}
	}
	return false
}
