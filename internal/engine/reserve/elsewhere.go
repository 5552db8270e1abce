package reserve

import (
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/fit"
	"github.com/allot-scheduler/allot/internal/engine/pending"
	"github.com/allot-scheduler/allot/internal/engine/state"
)

// lookAroundEvery bounds how often a reservation compares all of its pools and domains, which visits every node.
const lookAroundEvery = time.Minute

// gatherNearest is gather for a reservation that may move to another pool or domain, if it is time to look at those.
func (rs *Reservations) gatherNearest(r *Reservation, freed []*state.Node, mayLook bool) bool {
	defer rs.countDeparture(r, r.Assignments)
	if !rs.gather(r, freed) {
		return false
	}
	hasChoice := len(r.Entry.Entries) > 1 || r.Entry.Required != ""
	if !mayLook || !hasChoice || rs.state.Now.Before(r.looksAt) {
		return true
	}
	r.looksAt = rs.state.Now.Add(lookAroundEvery)
	txn := rs.state.Txn
	start := txn.Savepoint()
	txn.Lift(&r.Reservation)
	entry, assignments := rs.betterPlace(r)
	if entry == nil {
		txn.Rollback(start)
		return true
	}
	txn.Commit(start)
	rs.release(&r.Reservation, r.Entry)
	rs.record(r.Entry.Class()).reservations--
	rs.record(entry.Class()).reservations++
	r.Entry, r.Assignments, r.Amounts, r.steady = entry, assignments, nil, steadiness{}
	return rs.gather(r, nil)
}

func (rs *Reservations) countDeparture(r *Reservation, had []state.Assignment) {
	if len(had) > 0 && !slices.EqualFunc(had, r.Assignments, isSamePlace) {
		rs.Departures++
	}
}

// betterPlace returns another pool or domain for a lifted reservation that is nearer or, failing progress, has turned
// over. It returns nil if there is none.
func (rs *Reservations) betterPlace(r *Reservation) (*pending.Entry, []state.Assignment) {
	entry, place := rs.nearestElsewhere(r, distance{r.Expected, r.left}, r.trusts)
	if entry != nil || !r.isOverdue(rs.state.Now) {
		return entry, place.assignments
	}
	entry, place = rs.nearestElsewhere(r, outOfReach, func(s *fit.Shape, n *state.Node) bool {
		return r.hasTurnedOver(s, n, rs.state.Now)
	})
	if entry != nil {
		r.abandon()
	}
	return entry, place.assignments
}

// nearestElsewhere returns the nearest place below a bound but a reservation's own, among some nodes. No limit stops
// the unit there.
func (rs *Reservations) nearestElsewhere(
	r *Reservation, bound distance, accepts func(*fit.Shape, *state.Node) bool,
) (entry *pending.Entry, nearest placement) {
	txn := rs.state.Txn
	for _, e := range r.Entry.Entries {
		if e.Class().CheckLimits(fit.WaiveBusyCluster).Refuses() || e != r.Entry && !rs.isBelowBound(e.Class()) {
			continue
		}
		group := rs.judge.GroupOf(e.Tasks, e.Need)
		search := nodeSearch{rs: rs, r: &Reservation{Entry: e}, group: group, accepts: accepts}
		domains := slices.DeleteFunc(group.RequiredDomains(nil), func(in fit.Domain) bool {
			return e == r.Entry && !r.couldMoveTo(in, group)
		})
		_, p := nearestAmong(domains, bound, search.leastDistanceIn, func(in fit.Domain) placement {
			defer txn.Rollback(txn.Savepoint())
			search.in = in
			return search.run()
		})
		if p.isComplete {
			entry, nearest, bound = e, p, p.distance
		}
	}
	return entry, nearest
}

// couldMoveTo reports whether a domain has another place for a reservation than its own. The parts of a gang may find
// better domains within the same.
func (r *Reservation) couldMoveTo(in fit.Domain, group *fit.Group) bool {
	if len(r.Assignments) == 0 {
		return false
	}
	return group.HasRequiredParts() || in != nil && !slices.Contains(in, r.Assignments[0].Node)
}
