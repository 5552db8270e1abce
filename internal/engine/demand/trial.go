package demand

import (
	"cmp"
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/fit"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/pending"
	"github.com/allot-scheduler/allot/internal/engine/reserve"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/resource"
)

// trial finds demand by trying units with nodes waived, each charged to its accounts in one transaction.
type trial struct {
	*Demand
	units []*pending.Unit
	// These are by unit. Alike units share them.
	verdicts []*verdict
	reasons  []*model.Reason
	// anyHasYielded is set if the requests of some unit's shape have timed out before.
	anyHasYielded bool
	// largest is the most of any resource that one unit asks for.
	largest int64
	// skipsUnlimited is set if no sum can pass its bound, so that only the units under limits need to be charged.
	skipsUnlimited bool
}

// The turns in which the units without reservations are tried. The units that have requests go first, so that requests
// do not flap, unless their shapes have timed out.
const (
	requested = iota
	unrequested
	timedOutRequested
	timedOutUnrequested
	turns
)

// judgeAll returns why some units wait, with the others' requests met. The units with reservations go first, since
// their quota is theirs already. The requests of any units besides are given as their sums, and go next.
func (d *Demand) judgeAll(units []*pending.Unit, besides map[*state.Account]resource.Vector) []Run {
	txn := d.state.Txn
	defer txn.Rollback(txn.Savepoint())
	t := trial{Demand: d, units: units}
	t.verdicts, t.reasons = make([]*verdict, len(units)), make([]*model.Reason, len(units))
	reserving, byTurn := t.judgeAlone()
	t.chargeReserving(reserving)
	for a, asks := range besides {
		txn.ChargeAccount(a, asks, 1)
	}
	room := resource.MaxTotal - d.state.Queues.Root.Used.Largest()
	t.skipsUnlimited = t.largest < room/int64(len(units)+1)
	if t.anyHasYielded {
		slices.SortStableFunc(byTurn[unrequested], func(a, b int) int { return t.yieldedAt(a).Compare(t.yieldedAt(b)) })
	}
	for _, candidates := range byTurn {
		t.charge(candidates)
	}
	return t.runs()
}

// judgeAlone gives each unit without a reservation its reason, leaving the other units aside. It returns the indexes of
// the units with reservations, and of the units that lack only nodes.
func (t *trial) judgeAlone() (reserving []int, byTurn [turns][]int) {
	var last *verdict
	latest := map[*pending.Class]*verdict{}
	for i, u := range t.units {
		if t.reservations.Of(u) != nil {
			reserving = append(reserving, i)
			continue
		}
		if its := t.likenessOf(u); !last.holdsFor(u, its) {
			last = latest[its.class]
			if !last.holdsFor(u, its) {
				last = t.newVerdict(i, its)
				latest[its.class] = last
			}
		}
		t.verdicts[i], t.reasons[i] = last, &last.reason
		if last.reason.NeedsNode() {
			byTurn[last.turn] = append(byTurn[last.turn], i)
		}
	}
	return reserving, byTurn
}

func (t *trial) newVerdict(i int, its likeness) *verdict {
	u := t.units[i]
	v := &verdict{sample: u, likeness: its}
	v.reason, v.lacksNodes = t.reasonAlone(u)
	if v.reason.NeedsNode() {
		v.turn = t.turnOf(u)
		t.noteLargest(u)
		t.anyHasYielded = t.anyHasYielded || !t.yieldedAt(i).IsZero()
	}
	return v
}

func (t *trial) noteLargest(u *pending.Unit) {
	for _, e := range u.Entries {
		t.largest = max(t.largest, e.Ask.Used.Largest())
	}
}

func (t *trial) yieldedAt(i int) time.Time {
	return t.shapes.Get(t.EntryOf(t.units[i]).Shapes[0].ID).yieldedAt
}

func (t *trial) turnOf(u *pending.Unit) int {
	switch isTimedOut, has := t.isTimedOut(t.EntryOf(u).Shapes[0]), HasRequest(u); {
	case isTimedOut && has:
		return timedOutRequested
	case isTimedOut:
		return timedOutUnrequested
	case has:
		return requested
	}
	return unrequested
}

// chargeReserving judges each unit with a reservation behind the reservations before it. The unit keeps its reserved
// amounts, unless it is charged in their place.
func (t *trial) chargeReserving(reserving []int) {
	txn := t.state.Txn
	reservationOf := func(i int) *reserve.Reservation { return t.reservations.Of(t.units[i]) }
	liftAll := func() {
		for _, i := range reserving {
			txn.LiftAmounts(&reservationOf(i).Reservation)
		}
	}
	placeOf := func(i int) int { return slices.Index(t.reservations.List, reservationOf(i)) }
	slices.SortFunc(reserving, func(a, b int) int { return cmp.Compare(placeOf(a), placeOf(b)) })
	liftAll()
	for _, i := range reserving {
		v := &verdict{sample: t.units[i]}
		v.reason, v.lacksNodes = t.reasonAlone(t.units[i])
		t.verdicts[i], t.reasons[i] = v, &v.reason
		txn.RestoreAmounts(&reservationOf(i).Reservation)
	}
	liftAll()
	for _, i := range reserving {
		if t.reasons[i].NeedsNode() {
			t.refuse(i, t.try(i))
		}
		if !t.reasons[i].NeedsNode() {
			txn.RestoreAmounts(&reservationOf(i).Reservation)
		}
	}
}

// charge tries some units, and replaces the reasons of the units that are refused.
//
// One user's charge can raise another's share. So the units that a user's share stops are deferred, class by class.
func (t *trial) charge(candidates []int) {
	var deferred [][]int
	listOf := map[*pending.Class]int{}
	for n, i := range candidates {
		if t.verdicts[i].needsNoCharge {
			continue
		}
		if n > 0 && t.isRefusedLike(i, candidates[n-1]) {
			t.reasons[i] = t.reasons[candidates[n-1]]
			continue
		}
		c := t.units[i].Entries[0].Class()
		if t.needsNoCharge(c) && t.verdicts[i].lacksNodes[t.requestedChoice(i)] {
			t.verdicts[i].needsNoCharge = true
			continue
		}
		if list, isDeferred := listOf[c]; isDeferred {
			deferred[list] = append(deferred[list], i)
		} else if reason := t.try(i); reason.Kind == model.UserShareFull {
			listOf[c] = len(deferred)
			deferred = append(deferred, []int{i})
		} else {
			t.refuse(i, reason)
		}
	}
	t.chargeDeferred(deferred)
}

// refuse replaces a unit's reason, unless the refusal is zero.
func (t *trial) refuse(i int, refusal model.Reason) {
	if refusal.Refuses() {
		t.reasons[i] = new(refusal)
	}
}

// isRefusedLike reports whether a unit is sure to be refused as the last unit was.
func (t *trial) isRefusedLike(i, last int) bool {
	// An earlier charge may have admitted the job of one of two alike units, and not the other's.
	return t.reasons[last].QuotaCommitted && t.verdicts[i] == t.verdicts[last] &&
		t.units[i].Job().IsRunning() == t.units[last].Job().IsRunning()
}

// chargeDeferred tries the heads of some lists of units, for as long as any gets past its user's share.
func (t *trial) chargeDeferred(lists [][]int) {
	stops := make([]model.Reason, len(lists))
	for progress := true; progress; {
		progress = false
		for n := range lists {
			for len(lists[n]) > 0 {
				i := lists[n][0]
				stops[n] = t.try(i)
				if stops[n].Kind == model.UserShareFull {
					break
				}
				t.refuse(i, stops[n])
				lists[n], progress = lists[n][1:], true
			}
		}
	}
	for n, list := range lists {
		for _, i := range list {
			t.reasons[i] = &stops[n]
		}
	}
}

// try charges all of a unit to its accounts, in the pools that it had last time if it can, or else none of it.
func (t *trial) try(i int) (refusal model.Reason) {
	u, first := t.units[i], t.requestedChoice(i)
	for n := range u.Entries {
		choice := (first + n) % len(u.Entries)
		if !t.verdicts[i].lacksNodes[choice] {
			continue
		}
		if reason := t.tryEntry(u.Entries[choice]); reason.Refuses() {
			refusal = cmp.Or(refusal, reason)
			continue
		}
		if choice != first {
			t.moveRequest(u.Entries[choice])
			t.reasons[i] = new(*t.reasons[i]) // This ends its run.
		}
		return model.Reason{}
	}
	return refusal
}

func (t *trial) requestedChoice(i int) int {
	return slices.Index(t.units[i].Entries, t.EntryOf(t.units[i]))
}

func (d *Demand) moveRequest(to *pending.Entry) {
	d.Dequeuing(to.Unit)
	d.units.Of(to.ID).entry = to
	d.Enqueued(to.Unit)
}

// needsNoCharge reports whether a class's units are sure to be admitted, and to keep no other unit out.
func (t *trial) needsNoCharge(c *pending.Class) bool {
	return t.skipsUnlimited && t.judge.IsUnlimited(c.Path)
}

func (t *trial) tryEntry(e *pending.Entry) model.Reason {
	if t.needsNoCharge(e.Class()) {
		return model.Reason{}
	}
	// With nodes waived, nothing else keeps the sums within bounds.
	root := t.state.Queues.Root
	if total := root.Used.Add(e.Ask.Used); total.Largest() > resource.MaxTotal {
		id, _ := state.Against(&total).Dominant(e.Ask.Used)
		return model.Reason{
			Kind: model.QueueFull, QuotaCommitted: true, Resource: id, Bound: resource.MaxTotal, Detail: root.Path,
		}
	}
	reason := t.judge.Try(e.Tasks, e.Need, fit.Terms{Waive: fit.WaiveNodes}).Reason
	reason.QuotaCommitted, reason.Reserved = reason.Refuses(), false
	return reason
}
