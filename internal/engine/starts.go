package engine

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/fit"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/pending"
	"github.com/allot-scheduler/allot/internal/engine/state"
)

// triesPerStep bounds a step, so that events are never kept waiting for long.
const triesPerStep = 1024

// startTasks starts units in policy order, and reports whether it has had to stop early.
func (e *Engine) startTasks(limit int) (more bool) {
	blocked := e.pending.Blocked
	blocked.RequeueHelped()
	for tries := 0; tries < triesPerStep && len(e.decided.Starts) < limit; tries++ {
		if blocked.ProbeNext() {
			continue
		}
		class := blocked.Next()
		if class == nil {
			e.reservations.Resume()
			return false
		}
		entry := class.BestEntry()
		// If the start would overtake a unit that can reserve, that unit does so first.
		if e.reservations.ReserveAhead(entry) {
			continue
		}
		refusal := e.pending.RefusalAtTurn(entry)
		if !refusal.Refuses() {
			refusal = e.start(entry, fit.Terms{})
		}
		if refusal.Refuses() {
			blocked.Block(entry.Class(), refusal)
		}
	}
	return true
}

// start starts an entry, unless the check refuses it.
func (e *Engine) start(entry *pending.Entry, terms fit.Terms) fit.Refusal {
	savepoint := e.state.Txn.Savepoint()
	refusal := e.judge.Try(entry.Tasks, entry.Need, terms)
	if !refusal.Refuses() {
		e.commitStart(entry, savepoint)
	}
	return refusal
}

// startOutOfTurn starts a unit by the first of its entries that the check allows, and reports whether it has.
func (e *Engine) startOutOfTurn(u *pending.Unit, terms fit.Terms) bool {
	return slices.ContainsFunc(u.Entries, func(entry *pending.Entry) bool { return !e.start(entry, terms).Refuses() })
}

// commitStart makes final the start of an entry that has been tried since a savepoint.
func (e *Engine) commitStart(entry *pending.Entry, since state.Savepoint) {
	j := entry.Job()
	for t := range e.state.Txn.Placed(since) {
		e.decided.Starts = append(e.decided.Starts, model.Start{Task: t.ID, Node: t.Node.Name, Queue: j.Queue.Path})
	}
	e.state.Txn.Commit(since)
	e.demand.Granted(entry)
	e.dissolve(entry.Unit)
	e.state.Jobs.SetAdmitted(j, true)
	e.state.Changes.Reclassified = append(e.state.Changes.Reclassified, e.pending.FollowAnchors(j)...)
	e.passOnChanges()
	e.pending.Blocked.RequeueLimited(j.Queue)
}

// offerSplits queues each first gang that would fit if it were split over flavors for that split too, and reports
// whether any split is new. It is for when nothing else can start.
func (p *parts) offerSplits() (hasOffered bool) {
	for _, class := range p.pending.SplittableGangs() {
		u := class.Head().Unit
		own, savepoint := p.reservations.Of(u), p.state.Txn.Savepoint()
		if own != nil {
			p.state.Txn.Lift(&own.Reservation)
		}
		split := p.pending.NewSplit(u)
		p.state.Txn.Rollback(savepoint)
		if split == nil {
			continue
		}
		if own != nil && own.Entry == u.Offered() {
			p.reservations.Drop(own)
		}
		p.pending.Offer(u, split)
		p.reservations.ServeAgain()
		hasOffered = true
	}
	return hasOffered
}

// startBackfill starts units in reserved resources, and reports whether it has had to stop early.
func (e *Engine) startBackfill(limit int) (more bool) {
	if !e.backfill.IsDue() {
		return false
	}
	txn := e.state.Txn
	start := txn.Savepoint()
	defer txn.Rollback(start)
	for _, batch := range e.backfill.LendToDrivers() {
		for len(batch.Entries) > 0 {
			if len(e.decided.Starts) >= limit {
				return true
			}
			if !e.startBorrower(batch.Head()) {
				break
			}
		}
	}
	for {
		txn.Rollback(start)
		entry := e.backfill.LendToNext()
		if entry == nil {
			e.backfill.Done()
			return false
		}
		if len(e.decided.Starts) >= limit {
			return true
		}
		e.startBorrower(entry)
	}
}

func (e *Engine) startBorrower(entry *pending.Entry) bool {
	savepoint := e.state.Txn.Savepoint()
	if !e.backfill.Try(entry) {
		e.state.Txn.Rollback(savepoint)
		return false
	}
	e.commitStart(entry, savepoint)
	return true
}
