package engine

import (
	"slices"
	"time"
)

// lookAroundEvery bounds how often a hold compares all of its pools and domains, which visits every node.
const lookAroundEvery = time.Minute

// place is some nodes that a unit could hold, by one of its entries.
type place struct {
	entry *entry
	spots []spot
	distance
}

// takeNearestRoom is takeRoom for a hold that may look around, if it is time to.
func (e *Engine) takeNearestRoom(h *hold, eased []*node, mayLook bool) bool {
	if !e.takeRoom(h, eased) {
		return false
	} else if !mayLook || !h.hasElsewhere() || e.now.Before(h.looksAt) {
		return true
	}
	if e.setAside(h); e.lookAround(h) {
		return e.takeRoom(h, nil)
	}
	e.putBack(h)
	return true
}

// lookAround moves a lifted hold to another pool or domain if that is nearer or, failing progress, has turned over.
// It reports whether it has, and then the hold must take room anew.
func (e *Engine) lookAround(h *hold) bool {
	h.looksAt = e.now.Add(lookAroundEvery)
	best := e.nearestElsewhere(h, func(*node) bool { return true })
	if !best.isBelow(distance{h.expected, h.left}) {
		if best = e.nearestElsewhere(h, func(n *node) bool { return e.hasTurnedOver(h, n) }); best.entry == nil {
			return false
		}
		h.abandon(h.spots...)
	}
	e.abandon(&h.berth)
	h.class.holds--
	h.unit, h.class, h.spots, h.stakes = best.entry, best.entry.batch.class, best.spots, nil
	h.class.holds++
	return true
}

func (h *hold) hasElsewhere() bool {
	return len(h.unit.entries) > 1 || h.class.shapes[0].together.isNeeded()
}

// nearestElsewhere returns the nearest place but a hold's own, among some of the nodes. No limit stops the unit there.
func (e *Engine) nearestElsewhere(h *hold, among func(*node) bool) place {
	best := place{distance: outOfReach}
	for _, u := range h.unit.entries {
		c := u.batch.class
		if reason, _ := e.checkLimits(c.id.payer, &c.ask, c.id.opensJob, terms{waive: waiveCrowding}); reason.Refuses() || c != h.class && !e.mayHold(c) {
			continue
		}
		for _, in := range e.scopesFor(&c.need, false) {
			if u == h.unit && (in == nil || len(h.spots) == 0 || slices.Contains(in, h.spots[0].node)) {
				continue
			}
			trial := &hold{berth: berth{unit: u}, class: c}
			d, found := e.pinMembers(trial, nil, nil, in, func(n *node) bool { return among(n) && !slices.Contains(h.abandoned, n) })
			if e.liftHold(trial); found && d.isBelow(best.distance) {
				best = place{u, trial.spots, d}
			}
		}
	}
	return best
}
