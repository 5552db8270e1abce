package audit

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/model"
)

// locality is how far the locality delays let a waiting task go from the nodes that it prefers.
type locality uint8

const (
	anyNode locality = iota
	preferredRacks
	preferredNodes
)

func localityOf(l *ledger, t *task) locality {
	if len(t.Spec.Prefer) == 0 {
		return anyNode
	}
	delays := l.policy.Nodes
	waited := l.now.Sub(t.unit.created())
	inNodeDelay := delays.NodeDelay > 0 && waited < delays.NodeDelay
	switch {
	case inNodeDelay && slices.ContainsFunc(t.Spec.Prefer, func(p model.Preference) bool { return !p.Rack }):
		return preferredNodes
	case inNodeDelay, delays.RackDelay > 0 && waited-delays.NodeDelay < delays.RackDelay:
		return preferredRacks
	}
	return anyNode
}

func (loc locality) admits(t *task, n *node) bool {
	return loc == anyNode || slices.ContainsFunc(t.Spec.Prefer, func(p model.Preference) bool {
		return (loc == preferredRacks || !p.Rack) && p.Filter.Refuses(*n.traits) == ""
	})
}
