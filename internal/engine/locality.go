package engine

import (
	"slices"
	"time"

	. "github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
)

// reach is how far from its preferred nodes a task is willing to go, which grows as it waits.
type reach uint8

const (
	anywhere reach = iota
	preferredRacks
	preferredNodes
)

// setReach gives a unit that gets in line its reach, and has it looked at again when that ends.
func (e *Engine) setReach(u *unit) {
	u.reach = anywhere
	delays := e.policy.Nodes
	if delays.NodeDelay == 0 && delays.RackDelay == 0 || !slices.ContainsFunc(u.tasks, func(t *task) bool { return len(t.Spec.Prefer) > 0 }) {
		return
	}
	until := time.UnixMicro(u.arrival.at)
	for i, delay := range []time.Duration{delays.NodeDelay, delays.RackDelay} {
		if until = until.Add(delay); delay == 0 || !until.After(e.now) {
			continue
		}
		if u.reach = preferredNodes - reach(i); delay != policy.Never {
			e.setAlarm(u, until)
		}
		return
	}
}

// reachOf returns how far a member of a unit goes. One that prefers only racks goes to those from the first.
func reachOf(t *task) reach {
	switch r := t.unit.reach; {
	case len(t.Spec.Prefer) == 0:
		return anywhere
	case r == preferredNodes && !slices.ContainsFunc(t.Spec.Prefer, func(p Preference) bool { return !p.Rack }):
		return preferredRacks
	default:
		return r
	}
}

func (s *shape) reaches(n *node) bool {
	return s.reach == anywhere || slices.ContainsFunc(s.prefer, func(p preference) bool {
		return (s.reach == preferredRacks || !p.rack) && p.filter.refuses(n) == ""
	})
}
