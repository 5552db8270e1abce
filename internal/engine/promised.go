package engine

import (
	"slices"
)

// startPromised gives each promised unit its one try ahead of all others. Those that name their nodes go first, so
// that none takes the room that was kept for another.
func (e *Engine) startPromised(limit int) {
	for _, onNamedNodes := range []bool{true, false} {
		e.promised = slices.DeleteFunc(e.promised, func(u *unit) bool {
			if !u.isInLine() {
				return true
			} else if len(e.decided.Starts) >= limit {
				return false
			}
			terms := terms{waive: waiveGates}
			for i, t := range u.tasks {
				if n := e.nodes[t.ReplacementNode]; onNamedNodes && n != nil {
					terms.on = append(terms.on, spot{member: i, node: n})
				}
			}
			if onNamedNodes && len(terms.on) < len(u.tasks) {
				return false
			}
			return e.startAny(u, terms) || !onNamedNodes
		})
	}
}

// startAny starts a unit out of turn, by the first of its entries that the check allows.
func (e *Engine) startAny(u *unit, terms terms) bool {
	for _, entry := range u.entries {
		if reason, _ := e.try(entry, terms); !reason.Refuses() {
			e.commit(entry)
			return true
		}
	}
	return false
}
