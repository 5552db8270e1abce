package audit

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/model"
)

// patience is which of a waiting task's preferences confine it just now.
type patience struct{ toNodes, toRacks bool }

func (l *ledger) patienceOf(t *task) patience {
	delays := l.policy.Nodes
	if len(t.Spec.Prefer) == 0 {
		return patience{}
	}
	waited := l.now.Sub(slices.MinFunc(t.unit.members, func(a, b *task) int { return a.Created.Compare(b.Created) }).Created)
	early := delays.NodeDelay > 0 && waited < delays.NodeDelay
	return patience{
		toNodes: early && slices.ContainsFunc(t.Spec.Prefer, func(p model.Preference) bool { return !p.Rack }),
		toRacks: early || delays.RackDelay > 0 && waited-delays.NodeDelay < delays.RackDelay,
	}
}

func (p patience) admits(t *task, n *node) bool {
	return !p.toRacks || slices.ContainsFunc(t.Spec.Prefer, func(preference model.Preference) bool {
		return (!p.toNodes || !preference.Rack) && preference.Filter.Refuses(*n.traits) == ""
	})
}
