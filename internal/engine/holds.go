package engine

import (
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/resource"
)

// hold is a unit in line that keeps room from others as it comes free, so that smaller ones do not overtake it for ever.
//
// It gathers from the leaf up: quota as far as the first account that is short of it, and nodes only when no account is.
// So it never idles room that it could not use yet. All but its choice of nodes is worked out afresh after each event,
// behind the plans and the older holds, and to those it thus yields.
type hold struct {
	berth
	seq                int64
	class              *class
	expected           time.Time // when its room will be enough, or zero if that is not known
	left               float64   // how much must still end
	abandoned          []*node   // for others that have turned over
	turnovers          int
	nearerAt, stallsAt time.Time
	looksAt            time.Time // at other pools and domains, at the earliest
	// honourable is the version of the nodes in which they were last found able to take it.
	honourable uint64
}

type holds struct {
	list          []*hold // the oldest first
	stale         bool    // something has happened since holds and plans were last tended
	epoch, grants uint64  // count events, and starts and plans
	// amnesty is set from a stall until all that can start has, since another hold would else take its place at once.
	amnesty     bool
	mayBackfill bool
	eased       []*node // those that may be nearer than the ones that are held
}

func (h *holds) noteEased(n *node) {
	if len(h.list) > 0 && len(h.eased) < mostNodesToTest && !slices.Contains(h.eased, n) {
		h.eased = append(h.eased, n)
	}
}

func (e *Engine) holdsNeedTending() bool {
	return e.holds.stale && len(e.holds.list)+len(e.plans.list) > 0 || len(e.promised) > 0
}

// tendHolds serves the units that hold room, before any other has its turn.
func (e *Engine) tendHolds(limit int) {
	if !e.holdsNeedTending() {
		return
	}
	e.holds.stale = false
	e.setAside(e.holds.list...)
	e.reviewPlans()
	e.startPromised(limit)
	e.startPlans(limit)

	eased, urgent := e.holds.eased, e.urgentClasses()
	e.holds.eased = nil
	for _, h := range slices.Clone(e.holds.list) {
		if h.unit.hold != h {
			continue // another's start has put its job in line anew
		}
		if len(e.decided.Starts) >= limit {
			e.holds.stale = true
		} else if e.startAny(h.unit.unit, terms{waive: waiveCrowding}) {
			continue
		}
		if e.isOutranked(h, urgent) {
			for _, entry := range h.unit.entries {
				entry.batch.class.outrankedAt = e.holds.grants
			}
			e.dropHold(h)
		} else if !e.takeNearestRoom(h, eased, len(eased) > 0) || e.hasStalled(h) {
			e.dropHold(h)
		}
	}
}

func (e *Engine) liftHold(h *hold) {
	e.countStakes(&h.berth, false)
	for _, s := range h.spots {
		if t := h.unit.tasks[s.member]; !t.pin.lodged {
			e.unpin(t)
		}
		if s.node.hold == h {
			s.node.hold = nil
		}
	}
}

// restoreHolds has the lifted holds take room anew, as far as the plans that were made meanwhile allow.
func (e *Engine) restoreHolds() {
	for _, h := range slices.Clone(e.holds.list) {
		if !h.staked && !e.takeRoom(h, nil) {
			e.dropHold(h)
		}
	}
}

// addHold reports whether a unit in line has found room to hold.
func (e *Engine) addHold(u *entry) bool {
	h := &hold{berth: berth{unit: u}, seq: e.nextSeq(), class: u.batch.class}
	if h.class.holds++; !e.takeNearestRoom(h, nil, len(u.entries) > 1) {
		h.class.holds--
		return false
	}
	u.hold, e.holds.list = h, append(e.holds.list, h)
	e.holds.stale = e.holds.stale || len(u.entries) > 1 // another pool may take it now
	if len(h.spots) > 0 {
		e.startTimeout(u.unit)
	}
	return true
}

// dropHold takes nil too.
func (e *Engine) dropHold(h *hold) {
	if h == nil {
		return
	}
	e.liftHold(h)
	e.abandon(&h.berth)
	h.unit.hold, e.holds.list = nil, without(e.holds.list, h)
	h.class.holds--
	// The younger ones may gather more, and its classes may have slept on its account.
	e.holds.stale = true
	e.holds.epoch++
	for _, entry := range h.unit.entries {
		e.rouseIfAsleep(entry.batch.class)
	}
}

// lacksOnlyRoom reports whether nothing stops a class that a hold cannot gather.
func (e *Engine) lacksOnlyRoom(c *class) bool {
	reason, _ := e.checkLimits(c.id.payer, &c.ask, c.id.opensJob, terms{waive: waiveQueueUse | waiveUserUse | waiveCrowding})
	return !reason.Refuses()
}

// takeRoom gives a lifted hold what it gathers now, and reports whether it can still be honoured.
func (e *Engine) takeRoom(h *hold, eased []*node) bool {
	if !e.lacksOnlyRoom(h.class) {
		return false
	}
	_, full := e.checkClass(h.class)
	quota := e.quotaDistance(h)
	e.holds.mayBackfill = true
	if hadNodes := len(h.spots) > 0; full == nil || hadNodes || h.honourable != e.nodesVersion {
		nodes, found := e.chooseSpots(h, eased)
		if !found {
			e.liftHold(h)
			return false
		}
		h.honourable, h.expected = e.nodesVersion, lastOf(quota.readyAt, nodes.readyAt)
		if stakes, suffices := e.stakesWithNodes(h); suffices && (full == nil || hadNodes) {
			e.setStakes(&h.berth, stakes)
			e.noteProgress(h, quota.mustEnd+nodes.mustEnd)
			return true
		}
		e.liftHold(h)
		e.abandon(&h.berth)
		h.spots = nil
	}
	if _, never := full.maximum.Stops(h.unit.job().driversUse, h.class.ask.used); never || e.now.Before(full.openUntil) {
		return false
	}
	stakes := h.blankStakes()
	stakes = stakes[:1+slices.IndexFunc(stakes, func(s stake) bool { return s.account == full })]
	for i := range stakes {
		stakes[i].held, stakes[i].job = stakes[i].asked, h.class.id.opensJob
	}
	h.expected = quota.readyAt
	e.setStakes(&h.berth, stakes)
	e.noteProgress(h, quota.mustEnd)
	return true
}

// stakesWithNodes returns the stakes of a hold that has nodes, and whether its quota will do once those have drained.
//
// It may not know which tasks will end first. So on a node it takes all that comes free, but for what those will give
// back that must end in any case. In an account it takes what it has gathered on the nodes, or else what the account's
// tasks there would not give back.
func (e *Engine) stakesWithNodes(h *hold) (stakes []stake, suffices bool) {
	stakes = h.blankStakes()
	var gathered resource.Vector
	for i := range stakes {
		s := &stakes[i]
		if s.node != nil {
			necessary, _ := h.mustEnd(s.node, s.asked)
			s.held = s.asked.Sub(necessary)
			gathered = gathered.Add(e.inAccounts(s.held.Min(s.node.free), s.node.footing()))
			continue
		}
		var givenBack resource.Vector
		for _, on := range stakes {
			if on.node == nil {
				break
			}
			for _, t := range on.node.tasks {
				if end := e.endOf(t); s.covers(t) && h.waitsOut(t) && (h.expected.IsZero() || !end.IsZero() && !end.After(h.expected)) {
					givenBack = givenBack.Add(*t.charge)
				}
			}
		}
		if _, stops := s.account.maximum.Stops(s.account.load(now).Sub(givenBack), s.asked); stops && h.expected.IsZero() {
			return nil, false
		}
		s.held, s.job = s.asked.Sub(givenBack).Max(gathered), h.class.id.opensJob
	}
	return stakes, true
}
