// Package reserve decides what is kept for whom.
//
// A [Plan] keeps what its victims free for the preemptor. A [Reservation] keeps resources as they come free for a unit
// that smaller units would overtake for ever. [Backfill] lends those resources to tasks that will be gone in time.
package reserve

import (
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/fit"
	"github.com/allot-scheduler/allot/internal/engine/pending"
	"github.com/allot-scheduler/allot/internal/engine/side"
	"github.com/allot-scheduler/allot/internal/engine/state"
)

// Reservation is a queued unit that keeps resources from others as they come free.
//
// It gathers from the leaf up: quota as far as the first account that is short of it, and nodes only when no account
// is. So it never idles what it could not use yet. All but its choice of nodes is worked out afresh after each event,
// behind the plans and the reservations before it, to which it thus yields.
type Reservation struct {
	state.Reservation
	Entry *pending.Entry
	Seq   int64
	// Expected is when the reservation will be enough, or zero if that is not known.
	Expected time.Time

	progress
	steady  steadiness
	looksAt time.Time // at other pools and domains, at the earliest
	// feasibleIn is the generation of the nodes in which they were last found able to take the unit.
	feasibleIn uint64
	// These are the last renewals that have served it, and that have moved it past a reservation with some nodes.
	servedIn, movedIn uint64
	waitedAtGrant     uint64 // the count of grants when it last let others start first
	passed            []*state.Node
}

// Reservations is the reservations that have no plan.
type Reservations struct {
	// List has the oldest first, except that a reservation goes ahead of those that it outranks.
	List []*Reservation
	// Departures counts the times that a reservation has ended, or has left some of its nodes.
	Departures uint64

	state   *state.State
	judge   *fit.Judge
	pending *pending.Pending
	byUnit  side.Table[*Reservation]
	classes side.Table[classRecord]
	// These are the nodes and the accounts where reservations have timed out.
	openNodes, openAccounts side.Table[opening]

	isStale        bool   // something has happened since reservations and plans were last served
	events, grants uint64 // count events, and starts and plans
	changes        uint64 // counts both, but not the dropping of reservations
	renewals       uint64
	freed          []*state.Node // which may be nearer than the nodes that are reserved
	mayBackfill    bool
	lastScan       rivalScan
	rivals         []*pending.Entry // scratch
	// isPaused is set from a timeout until all that can start has, or another reservation would follow at once.
	isPaused bool
}

// classRecord is how the reservations of one class have fared.
type classRecord struct {
	reservations, timeouts int
	// The class reserves nothing from finding no resources until the next event.
	failedAtEvent uint64
	displacedAt   uint64 // the count of changes when it last tried to displace a reservation
	lacksPlace    bool
	looksAt       time.Time // for nodes that would earn it an extra place, at the earliest
}

// New returns a set without reservations.
func New(s *state.State, judge *fit.Judge, p *pending.Pending) *Reservations {
	return &Reservations{state: s, judge: judge, pending: p, grants: 1}
}

// Notice follows some changes.
func (rs *Reservations) Notice(changes *state.Changes) {
	for _, n := range changes.Nodes {
		rs.noteFreed(n)
	}
	if changes.Has(state.Event | state.Granted) {
		rs.changes++
	}
	if changes.Has(state.Event) {
		rs.isStale = true
		rs.events++
	}
	if changes.Has(state.Granted) {
		rs.isStale = true
		rs.grants++
	}
}

func (rs *Reservations) noteFreed(n *state.Node) {
	if len(rs.List) > 0 && len(rs.freed) < pending.MaxNodesToTest && !slices.Contains(rs.freed, n) {
		rs.freed = append(rs.freed, n)
	}
}

// Of returns a unit's reservation, or nil.
func (rs *Reservations) Of(u *pending.Unit) *Reservation { return rs.byUnit.Get(u.ID) }

func (rs *Reservations) record(c *pending.Class) *classRecord { return rs.classes.Of(c.ID) }

// IsStale reports whether something has happened since reservations and plans were last served.
func (rs *Reservations) IsStale() bool { return rs.isStale }

// ServeAgain has the next step serve reservations and plans, whether or not anything happens.
func (rs *Reservations) ServeAgain() { rs.isStale = true }

// Resume allows new reservations after a timeout. It is for when nothing more can start.
func (rs *Reservations) Resume() { rs.isPaused = false }

// BeginServing suspends all reservations, so that plans are served first, and each reservation in its turn.
func (rs *Reservations) BeginServing() {
	rs.isStale = false
	rs.SuspendAll()
}

// SuspendAll lifts all reservations until they are renewed.
func (rs *Reservations) SuspendAll() {
	for _, r := range rs.List {
		rs.state.Txn.Suspend(&r.Reservation)
	}
}

// RenewSuspended has the suspended reservations gather anew, as far as the plans that were made meanwhile allow.
func (rs *Reservations) RenewSuspended() {
	for _, r := range slices.Clone(rs.List) {
		if r.IsLifted() && !rs.gather(r, nil) {
			rs.Drop(r)
		}
	}
}

// add has a queued unit reserve, and returns nil if it finds nothing to reserve.
func (rs *Reservations) add(e *pending.Entry, start progress) *Reservation {
	r, hasChoice := &Reservation{Entry: e, Seq: rs.state.NextSeq(), progress: start}, len(e.Entries) > 1
	rs.record(e.Class()).reservations++
	if !rs.gatherNearest(r, nil, hasChoice) {
		rs.record(r.Entry.Class()).reservations--
		rs.record(e.Class()).failedAtEvent = rs.events
		return nil
	}
	rs.enter(r)
	rs.record(e.Class()).lacksPlace = false
	if hasChoice {
		rs.isStale = true // Another pool may take it now.
	}
	rs.startTimeout(r)
	return r
}

func (rs *Reservations) startTimeout(r *Reservation) {
	if len(r.Assignments) > 0 {
		rs.pending.Timeouts.Start(r.Entry.Unit)
	}
}

func (rs *Reservations) enter(r *Reservation) {
	*rs.byUnit.Of(r.Entry.ID) = r
	rs.List = append(rs.List, r)
	rs.state.NoteUse(r.Entry.Class().Path)
}

// Drop ends a reservation, which may be nil. Its unit is still queued.
func (rs *Reservations) Drop(r *Reservation) {
	if r == nil {
		return
	}
	rs.release(&r.Reservation, r.Entry)
	*rs.byUnit.Of(r.Entry.ID) = nil
	rs.List = state.Without(rs.List, r)
	rs.Departures++
	rs.record(r.Entry.Class()).reservations--
	// The later reservations may gather more, and the unit's classes may have been blocked by its own reservation.
	rs.isStale = true
	rs.events++
	for _, e := range r.Entry.Entries {
		rs.pending.Blocked.Requeue(e.Class())
	}
}
