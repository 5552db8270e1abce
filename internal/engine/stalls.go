package engine

import (
	"slices"
	"time"

	. "github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/resource"
)

// A hold may wait for tasks that will not end: a service, or a driver whose workers the hold itself keeps out.

// turnoverPatience is the same for moving to a node whose tasks have all come since, which shows that they do end there.
const turnoverPatience = 2 * time.Minute

// hasTurnedOver reports whether a hold should leave for a node, although that is no nearer.
func (e *Engine) hasTurnedOver(h *hold, n *node) bool {
	return h.expected.IsZero() && !h.nearerAt.IsZero() && e.now.Sub(h.nearerAt) >= turnoverPatience<<min(h.turnovers, 16) &&
		!slices.ContainsFunc(n.tasks, func(t *task) bool { return h.waitsOut(t) && t.Started.Before(h.nearerAt) })
}

// abandon follows a hold's leaving some spots for nodes that have turned over.
func (h *hold) abandon(spots ...spot) {
	for _, s := range spots {
		h.abandoned = append(h.abandoned, s.node)
	}
	h.turnovers, h.stallsAt = h.turnovers+1, time.Time{}
}

func (c *class) patience() time.Duration { return ReservationTimeout << min(c.stalls, 16) }

// noteProgress follows a hold's taking of room, by how much must still end.
func (e *Engine) noteProgress(h *hold, left float64) {
	if left < h.left || h.stallsAt.IsZero() || !h.expected.IsZero() {
		h.nearerAt, h.stallsAt = e.now, latest(e.now, h.expected).Add(h.class.patience())
	}
	h.left = left
}

func (e *Engine) nextStall() (at time.Time) {
	for _, h := range e.holds.list {
		at = sooner(at, h.stallsAt)
	}
	return at
}

// hasStalled is for a hold that has just taken room.
func (e *Engine) hasStalled(h *hold) bool {
	if h.stallsAt.After(e.now) {
		return false
	}
	until := e.now.Add(h.class.patience())
	for _, s := range h.spots {
		s.node.openUntil = until
	}
	if len(h.spots) == 0 {
		h.stakes[len(h.stakes)-1].account.openUntil = until
	}
	h.class.stalls++
	e.holds.amnesty = true
	return true
}

// feedDrivers starts, in held room, the tasks of the jobs whose drivers some hold cannot do without ending.
func (e *Engine) feedDrivers(limit int) (more bool) {
	holds := slices.DeleteFunc(slices.Clone(e.holds.list), func(h *hold) bool { return !h.expected.IsZero() })
	var batches []*batch
	for _, h := range holds {
		for _, t := range e.driversInTheWay(h) {
			for _, b := range t.job.batches {
				batches = append(batches, b)
			}
		}
	}
	if len(batches) == 0 {
		return false
	}
	slices.SortFunc(batches, func(a, b *batch) int { return a.seat.rank.compare(&b.seat.rank) })
	e.setAside(holds...)
	defer func() { e.putBack(e.holds.list...) }()
	for _, b := range slices.Compact(batches) {
		for len(b.units) > 0 {
			if len(e.decided.Starts) >= limit {
				return true
			} else if u := b.head(); e.tryAside(u) {
				e.commit(u)
			} else {
				break
			}
		}
	}
	return false
}

func (e *Engine) driversInTheWay(h *hold) (drivers []*task) {
	isDriver := func(t *task) bool { return t.Spec.Driver && t.state == staying && h.waitsOut(t) }
	for _, s := range h.stakes {
		var tasks []*task
		if s.node != nil {
			var lasting resource.Vector
			for _, t := range s.node.tasks {
				shift(&lasting, &t.Spec.Request, index(isDriver(t) || !h.waitsOut(t)))
			}
			if !s.node.Capacity.Sub(lasting).Covers(s.asked) || len(h.class.shapes[0].checks) > 0 {
				tasks = s.node.tasks
			}
		} else if _, stops := s.account.maximum.Stops(s.account.driversUse, s.asked); stops {
			tasks = s.account.queue.appendTasks(nil, s.account)
		}
		for _, t := range tasks {
			if isDriver(t) {
				drivers = append(drivers, t)
			}
		}
	}
	return drivers
}
